/* What the verbs share. */
#ifndef GPUBLAS_STREAM_H
#define GPUBLAS_STREAM_H

#include "matrix.h"

/* Sets the step's stream and what it waits for. */
void stream_submit(struct matrix_stream *stream, struct step *step);

static inline struct raw_matrix raw_of(struct matrix a) {
    return (struct raw_matrix){a.address,    (int32_t)a.ld, (int32_t)a.rows, (int32_t)a.cols,
                               a.transposed, a.conjugate,   (uint8_t)a.fill, a.lower};
}

static inline double _Complex conjugate_of(double _Complex x) {
    return __builtin_conj(x);
}

/* A scalar as the initialiser of a kernel's argument. */
#define PARTS(x)                                                                                   \
    { __real__(x), __imag__(x) }

#endif
