/* Writes single steps: addresses, kernel arguments, and what each step must wait for. */
#ifndef GPUBLAS_STEPS_H
#define GPUBLAS_STEPS_H

#include "schedule.h"

enum { RING_ENTRIES = 64 };

/* Device memory that one stream writes and another reads, reused in the order it was taken. */
struct ring {
    struct {
        int64_t position, free_after;
    } entries[RING_ENTRIES];
    int64_t oldest, released, taken;
    int64_t head;
    int64_t free_after; /* the reader's steps that the newest entry had to wait for */
};

struct writer {
    const struct product *product;
    const struct plan *plan;
    const struct gpu_capacity *capacity;
    const struct layout *layout;
    struct sink sink;
    device_address base[REGION_COUNT], counters;
    struct ring raw, strips;
    int64_t written[STREAM_COUNT], uploaded; /* steps, and bytes */
    int64_t inputs_after; /* downloads that uploads wait for, because they read them back */
    struct range block[2], slab;
};

/* A part of C's block in device memory. */
struct device_matrix {
    device_address data;
    int64_t ld, element_size;
    struct range extent[2];
};

struct device_matrix matrix_part(const struct device_matrix *matrix, const struct range part[2]);

/* The raw matrix stays valid until release_raw. */
struct raw_matrix upload(struct writer *writer, const struct operand *x, struct range rows,
                         struct range depth);
void release_raw(struct writer *writer);

/* Packs a raw matrix whose corner is at (row, depth) of one side's operand. */
void pack(struct writer *writer, struct raw_matrix source, int side, int term, int64_t row,
          int64_t depth);

/* The block's sums so far. */
struct device_matrix sums_part(const struct writer *writer, const struct range part[2]);

/* Room for a finished part of C, valid until it is downloaded. */
struct device_matrix take_strip(struct writer *writer, const struct range part[2]);
void download(struct writer *writer, const struct device_matrix *strip);

/* d = packed left * packed right over `depth`, plus the block's sums if `accumulate`.
 * Once the `last` slab is in, d holds alpha times the whole product. */
void multiply(struct writer *writer, const struct device_matrix *d, struct range depth,
              bool accumulate, bool last);

/* x = inverse(triangle) * (alpha * b - x). */
void solve(struct writer *writer, struct raw_matrix triangle, const struct device_matrix *b,
           const struct device_matrix *x);

#endif
