/* A few of the matrix layer's verbs for views on the host, by the program's own libraries. They
 * finish what the GPU left undone. An operand may be conjugated only if it ends up transposed. */
#ifndef GPUBLAS_ON_CPU_H
#define GPUBLAS_ON_CPU_H

#include "src/matrix/matrix.h"
#include "task.h"

static inline double _Complex cpu_element(struct matrix a, int64_t row, int64_t col) {
    const void *element = (const void *)address_of(a, row, col);
    switch (a.type) {
    case TYPE_S:
        return *(const float *)element;
    case TYPE_D:
        return *(const double *)element;
    case TYPE_C:
        return *(const float _Complex *)element;
    default:
        return *(const double _Complex *)element;
    }
}

/* C's own product also sorts out Infs and NaNs, which is slow. */
static inline double _Complex finite_product(double _Complex x, double _Complex y) {
    return __builtin_complex(__real__ x * __real__ y - __imag__ x * __imag__ y,
                             __real__ x * __imag__ y + __imag__ x * __real__ y);
}

static inline void cpu_set_element(struct matrix a, int64_t row, int64_t col, double _Complex x) {
    char *element = (char *)address_of(a, row, col);
    set_real(element, a.type, __real__ x);
    if (type_sizes[a.type].parts == 2)
        set_real(element + element_bytes(a.type) / 2, a.type, __imag__ x);
}

/* Whether every element is zero or near underflow. As a rule the first one settles it. */
bool cpu_is_tiny(struct matrix a);

/* The stored part of `to` is copied bit for bit from a view that is transposed alike. */
void cpu_copy(struct matrix from, struct matrix to);

/* For the first `count` of a list, which arrived as 32-bit integers at the start of its memory. */
void widen_integers(struct integers list, int64_t count);

/* C -= A * B. C is general, or a square lower triangle. */
void cpu_subtract_product(struct blas *blas, struct matrix a, struct matrix b, struct matrix c);

/* B = inverse(T) * B. */
void cpu_solve_left(struct blas *blas, struct matrix triangle, struct matrix b);

/* Row i trades places with row pivots[i] - 1, for each i of `rows`. A is not transposed. */
void cpu_swap_rows(struct matrix a, struct integers pivots, struct range rows,
                   enum direction direction);

#endif
