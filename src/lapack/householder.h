/* QR, and products with its Q, for matrices that are on the device. Like the matrix layer's verbs
 * these only queue steps, and take any views: the LQ of A is the QR of adjoint(A), and a product
 * from the right is one from the left with adjoint(C). */
#ifndef GPUBLAS_HOUSEHOLDER_H
#define GPUBLAS_HOUSEHOLDER_H

#include "src/matrix/matrix.h"

/* Q = H1 * H2 * ..., where H = I - tau * v * v^H, as LAPACK stores it. Of `v`, which has no more
 * columns than rows, only what lies under the diagonal is read. */
struct reflectors {
    struct matrix v;
    device_address tau; /* an element for each column */
};

/* Some of the reflectors. They act on the rows from cols.begin down. */
static inline struct reflectors reflectors_in(struct reflectors q, struct range cols) {
    return (struct reflectors){block_of(q.v, (struct range){cols.begin, q.v.rows}, cols),
                               q.tau + (uint64_t)(cols.begin * element_bytes(q.v.type))};
}

/* Memory that one stream works in. */
struct householder_work {
    int64_t width;                /* reflectors are applied this many at a time */
    struct matrix gram, triangle; /* width x width */
    struct matrix products[2];    /* width x the columns that are updated at a time */
    device_address exchange;
    struct scratch scratch; /* the stream's must be this, or one that is as large */
};

/* For reflectors of up to `rows` elements that meet up to `cols` columns. A width of 256 suits
 * most, and QR_MOST_BLOCK is the limit. More columns are taken in turns, and a small capacity makes
 * the scratch smaller. */
struct householder_work arena_householder(struct arena *arena, const struct gpu_capacity *capacity,
                                          enum element_type type, int64_t rows, int64_t cols,
                                          int64_t width);

/* Room for the T of `count` reflectors, in blocks of up to `width` that lie side by side. Each T
 * keeps notes in one more row under it. */
static inline struct matrix arena_triangles(struct arena *arena, enum element_type type,
                                            int64_t width, int64_t count) {
    return rows_of(arena_matrix(arena, type, width + 1, count), (struct range){0, width});
}

/* A = Q * R in place, as geqrf. A may be wide; `tau` takes min(rows, cols) elements. */
void householder_factor(struct matrix_stream *stream, const struct householder_work *work,
                        struct matrix a, device_address tau);

enum reflection { BY_Q, BY_Q_ADJOINT };

/* C = Q * C or Q^H * C, as ormqr. C has as many rows as V. */
void householder_apply(struct matrix_stream *stream, const struct householder_work *work,
                       struct reflectors q, enum reflection how, struct matrix c);

/* C = the first columns of Q, as orgqr, but C must not overlap V. */
void householder_form(struct matrix_stream *stream, const struct householder_work *work,
                      struct reflectors q, struct matrix c);

/* The steps of those, for up to `width` reflectors: Q = I - V * T * V^H. All of the square T is
 * written, with zeros under its diagonal. It lies in arena_triangles' room, as `triangle` does. It
 * is most accurate in products with the same `how`. */
void householder_triangle(struct matrix_stream *stream, const struct householder_work *work,
                          struct reflectors q, enum reflection how, struct matrix t);
void householder_apply_block(struct matrix_stream *stream, const struct householder_work *work,
                             struct matrix v, struct matrix t, enum reflection how,
                             struct matrix c);

#endif
