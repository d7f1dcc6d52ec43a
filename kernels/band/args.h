/* What host code and the kernels of band matrices share: sizes and arguments. */
#ifndef GPUBLAS_BAND_ARGS_H
#define GPUBLAS_BAND_ARGS_H

#include "../kernels.h"

/* These sizes count real numbers, of which a complex element has two. */
enum {
    BAND_NUMBERS = 64,  /* beside the diagonal, in a column */
    GROUP_NUMBERS = 8,  /* sweeps whose reflectors are applied as one */
    PASS_NUMBERS = 128, /* sweeps that one pass over the vectors undoes */
    PASS_GROUPS = PASS_NUMBERS / GROUP_NUMBERS,
    GROUP_BYTES = 2 * (BAND_NUMBERS + GROUP_NUMBERS) * GROUP_NUMBERS * 8,
};

enum {
    STATIONS_PER_SM = 2,
    STATION_SHARED_BYTES = 12 * 1024,
    STATION_MAIL_BYTES = 3 * 2 * BAND_NUMBERS * 16, /* three lines, in two turns, with tags */

    UNDO_COLUMNS = BLOCK_THREADS / 2, /* of one block */
    UNDO_PORTABLE_GROUPS = 2,         /* that are fetched at a time */
    UNDO_HOPPER_GROUPS = 4,

    THIN_ROW_NUMBERS = BLOCK_THREADS, /* of one block */
    THIN_DEPTH_NUMBERS = 32,          /* of V that are fetched at a time */
    THIN_SHARED_BYTES = 2 * BAND_NUMBERS * (THIN_DEPTH_NUMBERS * 8 + 16),
};

#define UNDO_SHARED_BYTES(groups) (2 * (groups)*GROUP_BYTES + 32)

enum thin_form { THIN_PLAIN, THIN_ADJOINT, THIN_HERMITIAN };

/* Multiplies a form of A by V, which is as wide as a band and ends in zeros. A's columns must be
 * finite up to a multiple of four. Each row of the grid takes a slice of the depth, and writes its
 * own matrix in `slices`, which are then added up. */
struct thin_args {
    device_address a, v, slices, product;
    int32_t ld, ld_v, ld_slices, ld_product;
    int32_t rows, depth;
    int32_t slice_count, form;
};
#define thin_args_ADDRESSES .a = 1, .v = 1, .slices = 1, .product = 1

/* Sweep s leaves a reflector at each station, the first of which begins in row s + 1. They are
 * kept one under another in that column of a packed lower triangle, each with tau for its one. */
HOST_AND_DEVICE int64_t chased_column(int64_t order, int64_t sweep) {
    return (sweep + 1) * order - (sweep + 1) * (sweep + 2) / 2;
}

/* Block i is station k = first_station + i. It takes its part in the sweeps s for which 2 * s + k
 * lies in `times` and s + k in `diagonals`. Each station has two steps. */
struct chase_args {
    device_address a;     /* the band: under A's diagonal if there is no `right`, and else over */
    device_address right; /* holds the adjoint of what lies beyond A's diagonal blocks */
    device_address bands[2];      /* take the diagonal and the one beside it, in doubles */
    device_address reflectors[2]; /* of each step, if wanted */
    device_address mail;          /* zero at first */
    device_address saved;         /* two squares for each station, between launches */
    int32_t ld, ld_right, order, first_station;
    int32_t times[2], diagonals[2];
};
#define chase_args_ADDRESSES                                                                       \
    .a = 1, .right = 1, .bands = {1, 1}, .reflectors = {1, 1}, .mail = 1, .saved = 1

/* Multiplies vectors by the reflectors of a few passes, from `last_pass` down. They are first
 * gathered in `groups`: for each pass, and each of `steps` stations, PASS_GROUPS of them. */
struct undo_args {
    device_address reflectors, groups;
    device_address vectors;  /* real numbers; if `rows` is odd, a row of zeros follows */
    device_address progress; /* scratch: a word for each block, and one more */
    int64_t ld;
    int32_t order, rows, cols;
    int32_t last_pass, steps, blocks;
};
#define undo_args_ADDRESSES .reflectors = 1, .groups = 1, .vectors = 1, .progress = 1

#endif
