/* Verbs that treat a matrix as real numbers: scaling, and changes of type. */
#ifndef GPUBLAS_EIGEN_NUMBERS_H
#define GPUBLAS_EIGEN_NUMBERS_H

#include "src/matrix/matrix.h"

static inline enum element_type real_type(enum element_type type) {
    return type_precision(type) == PRECISION_DOUBLE ? TYPE_D : TYPE_S;
}

static inline struct range up_to(int64_t end) {
    return (struct range){0, end};
}

static inline struct range between(int64_t begin, int64_t end) {
    return (struct range){begin, end};
}

/* For numbers_convert alone: the same columns, last first. */
static inline struct matrix reversed(struct matrix a) {
    a.address = address_of(a, 0, a.cols - 1);
    a.ld = -a.ld;
    return a;
}

/* The real parts of `to` become factor * from. If there are `divisors`, each column is also
 * divided by a double from there. */
void numbers_convert(struct matrix_stream *stream, double factor, struct matrix from,
                     device_address divisors, struct matrix to);

/* These two take a view that is not transposed. */
void numbers_scale(struct matrix_stream *stream, double factor, struct matrix a);

/* Scales A by a power of two to where squares and cubes are safe, and returns that factor. The host
 * waits for it. Zero if A is not finite or very near an end of the range, or if the GPU failed. */
double numbers_normalise(struct matrix_stream *stream, struct matrix_stream *down, struct matrix a,
                         device_address word, uint32_t *host_word);

#endif
