/* Streams and events, run by a thread that stands for the GPU. */
#ifndef GPUBLAS_STREAMS_H
#define GPUBLAS_STREAMS_H

#include <stdbool.h>

#include "internal.h"

struct stream;
struct event;

/* Without a source, it writes zeros. */
struct copy_2d {
    char *to;
    const char *from;
    size_t width, columns, to_pitch, from_pitch;
};

struct stream *stream_create(void);
void stream_destroy(struct stream *stream);
struct event *event_create(void);
void event_destroy(struct event *event);

void stream_copy(struct stream *stream, struct copy_2d copy);
void stream_launch(struct stream *stream, const struct kernel *kernel, const void *args,
                   struct grid grid);
void stream_record(struct stream *stream, struct event *event);
void stream_wait(struct stream *stream, const struct event *event);
bool event_is_past(const struct event *event);
void stream_drain(struct stream *stream);
void streams_drain_all(void);

/* Whether a copy that has not run yet touches this memory. */
bool streams_use(const char *start, size_t bytes);

/* Drops all work, now and later, as a GPU does after a fault. */
void streams_halt(void);

#endif
