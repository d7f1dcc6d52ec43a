/* Streams and events. Work runs only when the host polls, and one stream is often starved for a
 * long while, so a missing wait reorders something that matters. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

enum { MOST_STREAMS = 64, MOST_EVENTS = 8192 };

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
    _Alignas(16) char args[256];
};

struct stream {
    struct operation *first, *last;
    int64_t queued, done;
};

struct event {
    struct point point;
};

static struct stream streams[MOST_STREAMS];
static struct event events[MOST_EVENTS];
static int stream_count, event_count, first_live_stream;

struct stream *stream_create(void) {
    if (stream_count == MOST_STREAMS)
        standin_misuse("streams leak");
    return &streams[stream_count++];
}

struct event *event_create(void) {
    if (event_count == MOST_EVENTS)
        standin_misuse("events leak");
    return &events[event_count++];
}

static struct operation *append(struct stream *stream) {
    if (stream < &streams[first_live_stream])
        standin_misuse("a stream was used after its context was reset");
    struct operation *operation = calloc(1, sizeof *operation);
    *(stream->first ? &stream->last->next : &stream->first) = operation;
    stream->queued++;
    return stream->last = operation;
}

void stream_copy(struct stream *stream, struct copy_2d copy) {
    *append(stream) = (struct operation){.copy = copy};
}

void stream_launch(struct stream *stream, const struct kernel *kernel, const void *args,
                   struct grid grid) {
    struct operation *operation = append(stream);
    *operation = (struct operation){.kernel = kernel, .grid = grid};
    memcpy(operation->args, args, kernel->args_bytes);
}

void stream_record(struct stream *stream, struct event *event) {
    event->point = (struct point){stream, stream->queued};
}

void stream_wait(struct stream *stream, const struct event *event) {
    append(stream)->after = event->point;
}

static int is_past(struct point point) {
    return !point.stream || point.stream->done >= point.count;
}

static void pop(struct stream *stream) {
    struct operation *operation = stream->first;
    stream->first = operation->next;
    stream->done++;
    free(operation);
}

static void step(struct stream *stream) {
    struct operation *operation = stream->first;
    if (!operation || !is_past(operation->after))
        return;
    if (operation->kernel)
        fibers_launch(operation->kernel, operation->args, operation->grid);
    const struct copy_2d *copy = &operation->copy;
    for (size_t j = 0; j < copy->columns; j++) {
        if (copy->from)
            memcpy(copy->to + j * copy->to_pitch, copy->from + j * copy->from_pitch, copy->width);
        else
            memset(copy->to, 0, copy->width);
    }
    pop(stream);
}

static void make_progress(void) {
    static int starved;
    int live = stream_count - first_live_stream;
    if (standin_random() % 24 == 0)
        starved = (int)(standin_random() % (uint64_t)(live + 1));
    for (uint64_t steps = standin_random() % 12; steps > 0; steps--) {
        int chosen = (int)(standin_random() % (uint64_t)live);
        if (chosen != starved)
            step(&streams[first_live_stream + chosen]);
    }
}

int event_poll(const struct event *event) {
    if (!is_past(event->point))
        make_progress();
    return is_past(event->point);
}

void stream_drain(struct stream *stream) {
    while (stream->first)
        make_progress();
}

int streams_are_idle(void) {
    for (int i = 0; i < stream_count; i++)
        if (streams[i].first)
            return 0;
    return 1;
}

void streams_abandon(int destroy) {
    for (int i = 0; i < stream_count; i++)
        while (streams[i].first)
            pop(&streams[i]);
    if (destroy)
        first_live_stream = stream_count;
}
