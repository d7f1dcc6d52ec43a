/* What host code and the kernels of the Schur form share: sizes and arguments. */
#ifndef GPUBLAS_SCHUR_ARGS_H
#define GPUBLAS_SCHUR_ARGS_H

#include "../kernels.h"

enum {
    HESSENBERG_THREADS = 512,
    HESSENBERG_WIDTH = 32,     /* columns of a panel: one for each lane */
    HESSENBERG_ROW_UNIT = 8,   /* a block's rows start at a multiple of this */
    HESSENBERG_SUM_BYTES = 32, /* of one lane's sums */
    HESSENBERG_SHARED_BYTES = 60 * 1024,

    MOST_WINDOW = 96,  /* the order of a diagonal block that is worked on in shared memory */
    CHAIN_BULGES = 15, /* with more, a thread would have too few registers */
    CHAIN_THREADS = 32 * (CHAIN_BULGES + 5), /* bulges.cuh shares them out */
    MOST_CHAINS = 3,
    WINDOW_STRIP = 32, /* rows or columns outside a window that one block updates */
    WINDOW_RUN = 6,    /* results of one thread in each of its lines */
    WINDOW_PITCH_UNIT = 2 * WINDOW_RUN,
    STRIP_THREADS = 128,

    SYLVESTER_TILE = 31, /* one more, where that would cut a 2 x 2 block */
    SCHUR_THREADS = 256,
};

/* The largest windows whose two matrices fit in shared memory. */
#define PORTABLE_WINDOW(size) ((size) == 4 ? 84 : (size) == 8 ? 60 : 42)
#define HOPPER_WINDOW(size) ((size) == 16 ? 80 : MOST_WINDOW)

/* A window's unitary matrix is kept by rows, with this pitch. */
#define WINDOW_PITCH(order)                                                                        \
    (((order) + WINDOW_PITCH_UNIT - 1) / WINDOW_PITCH_UNIT * WINDOW_PITCH_UNIT)

/* Two sets of reflectors, and H and U with a spare row and column each. `order` is even. */
#define WINDOW_BYTES(order, size)                                                                  \
    ((2 * CHAIN_BULGES * 3 + 2 * ((order) + 1) * ((order) + 1)) * (size))
#define STRIP_PITCH(size) (WINDOW_STRIP + 16 / (size))
#define STRIP_BYTES(order, size) ((WINDOW_PITCH(order) + STRIP_PITCH(size)) * (order) * (size))
#define SYLVESTER_BYTES(size) (3 * 32 * 33 * (size) + 1024)

/* Reduces `count` columns from `first` on, in the rows after `first` and before `end`. The rest of
 * A is not changed. V and Y = A * V * T are stored by rows, which are numbered as A's are. */
struct hessenberg_args {
    device_address a, v, y, t, tau;
    device_address column; /* scratch: an element for each row */
    device_address sums;   /* scratch: two sets of sums for each lane and block */
    device_address counters;
    int32_t ld, first, count, end;
    int32_t block_rows;
};
#define hessenberg_args_ADDRESSES                                                                  \
    .a = 1, .v = 1, .y = 1, .t = 1, .tau = 1, .column = 1, .sums = 1, .counters = 1

/* Diagonal blocks of H that do not overlap. Each has room for MOST_WINDOW squared elements in U. */
struct windows {
    device_address h, u;
    int32_t ld;
    int32_t first[MOST_CHAINS], order[MOST_CHAINS];
};
#define windows_ADDRESSES .h = 1, .u = 1

/* Moves each chain of bulges `steps` rows down its window. Bulges are three rows apart, enter at
 * `top` and leave at `end`. */
struct bulges_args {
    struct windows at;
    device_address shifts;
    int32_t top, end, steps;
    int32_t lead[MOST_CHAINS];        /* the row of a chain's first bulge, which may be outside */
    int32_t first_bulge[MOST_CHAINS]; /* among the shifts */
    int32_t bulges[MOST_CHAINS];
};
#define bulges_args_ADDRESSES .at = {windows_ADDRESSES}, .shifts = 1

/* Applies each window's U to H's columns after it up to `cols_end`, to H's rows before it from
 * `rows_begin`, and to some rows of Z, which has H's ld. */
struct outside_args {
    struct windows at;
    device_address z;
    int32_t cols_end, rows_begin, z_begin, z_end;
};
#define outside_args_ADDRESSES .at = {windows_ADDRESSES}, .z = 1

/* Element (i, j) is at i * row_step + j * col_step. */
struct strided {
    device_address data;
    int32_t row_step, col_step, conjugate;
};

/* One antidiagonal of tiles of A * X + sign * X * B = C, where A and B are upper quasi-triangular
 * and X replaces C. For eigenvectors, B is A and stands for its eigenvalues, and X starts as zero.
 */
struct sylvester_args {
    struct strided a, b, x;
    device_address perturbed; /* a word that is set if a pivot was too small */
    double least_pivot;
    int32_t rows, cols, step, sign, for_vectors;
};
#define sylvester_args_ADDRESSES .a = {1}, .b = {1}, .x = {1}, .perturbed = 1

/* Scales each eigenvector of T, so that its largest |re| + |im| is 1. Both have the same ld. */
struct unit_vectors_args {
    device_address t, x;
    int32_t ld, order;
};
#define unit_vectors_args_ADDRESSES .t = 1, .x = 1

#endif
