/* One stream is often starved for a long while, so a missing wait reorders something that matters.
 */
#include "streams.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_STREAMS = 2048, MOST_ARGS_BYTES = 512, STARVING_MICROSECONDS = 100 };

/* Counts go on when a stream's place is reused, so an old point stays in the past. */
struct point {
    struct stream *stream;
    int64_t count; /* of operations in it */
};

struct operation {
    struct operation *next;
    struct point after;
    struct copy_2d copy;
    const struct kernel *kernel;
    struct grid grid;
    _Alignas(16) char args[MOST_ARGS_BYTES];
};

struct stream {
    bool exists;
    struct operation *first, *last;
    int64_t queued, done;
};

struct event {
    struct point point;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_came = PTHREAD_COND_INITIALIZER, work_done = PTHREAD_COND_INITIALIZER;
static struct stream streams[MOST_STREAMS];
static int stream_count;
static bool halted;

static bool is_past(struct point point) {
    return !point.stream || point.stream->done >= point.count;
}

static bool can_run(const struct stream *stream) {
    return stream->first && is_past(stream->first->after);
}

static void run(const struct operation *operation) {
    const struct copy_2d *copy = &operation->copy;
    if (operation->kernel)
        fibers_launch(operation->kernel, operation->args, operation->grid);
    for (size_t j = 0; j < copy->columns; j++) {
        if (copy->from)
            memcpy(copy->to + j * copy->to_pitch, copy->from + j * copy->from_pitch, copy->width);
        else
            memset(copy->to, 0, copy->width);
    }
}

static void step(struct stream *stream) {
    struct operation *operation = stream->first;
    bool runs = !halted;
    pthread_mutex_unlock(&lock);
    if (runs)
        run(operation);
    pthread_mutex_lock(&lock);
    stream->first = operation->next;
    stream->done++;
    free(operation);
    if (!stream->first)
        pthread_cond_broadcast(&work_done);
}

static struct stream *choose(const struct stream *starved) {
    uint64_t first = standin_random();
    for (int i = 0; i < stream_count; i++) {
        struct stream *stream = &streams[(first + (uint64_t)i) % (uint64_t)stream_count];
        if (stream != starved && can_run(stream))
            return stream;
    }
    return NULL;
}

/* A starved stream runs when nothing else can, and at times only after others had time to come. */
static void *be_the_gpu(void *unused) {
    (void)unused;
    struct stream *starved = NULL;
    pthread_mutex_lock(&lock);
    for (;;) {
        if (standin_random() % 24 == 0)
            starved = &streams[standin_random() % (uint64_t)(stream_count + 1) % MOST_STREAMS];
        struct stream *chosen = choose(starved);
        if (!chosen && starved && can_run(starved) && standin_random() % 4 == 0) {
            pthread_mutex_unlock(&lock);
            usleep(STARVING_MICROSECONDS);
            pthread_mutex_lock(&lock);
        } else if (chosen || (chosen = choose(NULL))) {
            step(chosen);
        } else {
            pthread_cond_wait(&work_came, &lock);
        }
    }
    return NULL;
}

struct stream *stream_create(void) {
    pthread_mutex_lock(&lock);
    pthread_t gpu;
    if (stream_count == 0 && (pthread_create(&gpu, NULL, be_the_gpu, NULL) || pthread_detach(gpu)))
        standin_misuse("no thread for the GPU");
    struct stream *stream = streams;
    while (stream->exists)
        if (++stream == streams + MOST_STREAMS)
            standin_misuse("streams leak");
    stream->exists = true;
    stream_count += stream == streams + stream_count;
    pthread_mutex_unlock(&lock);
    return stream;
}

void stream_destroy(struct stream *stream) {
    stream_drain(stream);
    pthread_mutex_lock(&lock);
    stream->exists = false;
    pthread_mutex_unlock(&lock);
}

struct event *event_create(void) {
    return calloc(1, sizeof(struct event));
}

void event_destroy(struct event *event) {
    free(event);
}

static void append(struct stream *stream, const struct operation *given) {
    struct operation *operation = malloc(sizeof *operation);
    *operation = *given;
    pthread_mutex_lock(&lock);
    if (!stream->exists)
        standin_misuse("a stream was used after it was destroyed");
    *(stream->first ? &stream->last->next : &stream->first) = operation;
    stream->last = operation;
    stream->queued++;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&work_came);
}

void stream_copy(struct stream *stream, struct copy_2d copy) {
    append(stream, &(struct operation){.copy = copy});
}

void stream_launch(struct stream *stream, const struct kernel *kernel, const void *args,
                   struct grid grid) {
    struct operation operation = {.kernel = kernel, .grid = grid};
    memcpy(operation.args, args, kernel->args_bytes);
    append(stream, &operation);
}

void stream_record(struct stream *stream, struct event *event) {
    pthread_mutex_lock(&lock);
    event->point = (struct point){stream, stream->queued};
    pthread_mutex_unlock(&lock);
}

void stream_wait(struct stream *stream, const struct event *event) {
    append(stream, &(struct operation){.after = event->point});
}

bool event_is_past(const struct event *event) {
    pthread_mutex_lock(&lock);
    bool past = is_past(event->point);
    pthread_mutex_unlock(&lock);
    return past;
}

void stream_drain(struct stream *stream) {
    pthread_mutex_lock(&lock);
    while (stream->first)
        pthread_cond_wait(&work_done, &lock);
    pthread_mutex_unlock(&lock);
}

void streams_drain_all(void) {
    for (int i = 0; i < stream_count; i++)
        stream_drain(&streams[i]);
}

bool streams_use(const char *start, size_t bytes) {
    bool used = false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < stream_count && !halted; i++)
        for (const struct operation *at = streams[i].first; at; at = at->next)
            used |= (uintptr_t)at->copy.to - (uintptr_t)start < bytes ||
                    (uintptr_t)at->copy.from - (uintptr_t)start < bytes;
    pthread_mutex_unlock(&lock);
    return used;
}

void streams_halt(void) {
    pthread_mutex_lock(&lock);
    halted = true;
    pthread_mutex_unlock(&lock);
}
