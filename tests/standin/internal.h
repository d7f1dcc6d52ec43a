/* What the stand-in's files share. */
#ifndef STANDIN_INTERNAL_H
#define STANDIN_INTERNAL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct index3 {
    unsigned x, y, z;
};

struct kernel {
    const char *name;
    void (*run)(const void *args);
    size_t args_bytes;
};

extern const struct kernel standin_kernels[];
extern struct index3 threadIdx, blockIdx, blockDim, gridDim;

struct grid {
    unsigned x, y, threads, shared_bytes;
    int together; /* the blocks may wait for each other */
};

/* Runs a grid, with one fiber for each thread. Blocks take turns if they are together or have
 * dynamic shared memory, and otherwise run one after another. */
void fibers_launch(const struct kernel *kernel, const void *args, struct grid grid);
void fibers_sync_block(void);
void fibers_sync_warp(void);
const uint64_t *fibers_share_in_warp(uint64_t value); /* returns every lane's */
void fibers_wait_for_count(const unsigned *counter, unsigned count);
void *fibers_dynamic_shared(void);
void fibers_use_static_shared(void);

uint64_t standin_random(void);
__attribute__((noreturn)) void standin_misuse(const char *what);

struct stream;
struct event;

struct stream *stream_create(void);
struct event *event_create(void);
/* Without a source, it writes zeros. */
struct copy_2d {
    char *to;
    const char *from;
    size_t width, columns, to_pitch, from_pitch;
};

void stream_copy(struct stream *stream, struct copy_2d copy);
void stream_launch(struct stream *stream, const struct kernel *kernel, const void *args,
                   struct grid grid);
void stream_record(struct stream *stream, struct event *event);
void stream_wait(struct stream *stream, const struct event *event);
void stream_drain(struct stream *stream);
int event_poll(const struct event *event);
int streams_are_idle(void);

/* Drops all pending work. With `destroy`, streams and events made so far become invalid. */
void streams_abandon(int destroy);

#ifdef __cplusplus
}
#endif

#endif
