/* Divide and conquer, for the eigenvalues of a tridiagonal matrix or the singular values of a
 * bidiagonal one. The values are found in double precision, and do not depend on which vectors are
 * wanted. No launch depends on the bands, so the host never waits. */
#ifndef GPUBLAS_EIGEN_TREE_H
#define GPUBLAS_EIGEN_TREE_H

#include "survey.h"

/* Vectors are real. The root's are left as a product, so that only the wanted ones are formed. */
struct tree_side {
    struct matrix children, turn, spare; /* empty if the side is not wanted */
};

/* Eigenvectors are its right side. */
struct tree {
    struct merge_args merge;
    struct tree_side sides[2];
    const struct survey *survey;
    bool refines_tails; /* of any matrix, not only of a narrow or graded one */
    bool keeps_zeros;   /* at the bottom of a wider band's vectors */

    /* Doubles, in LAPACK's order: eigenvalues rise and singular values fall. They are the first
     * until order_values has sorted those of several blocks. */
    struct matrix values, own_values, ordered_values;
    device_address columns; /* the int32_t place of each ordered value among its own */
};

/* For numbers_convert. */
struct real_vectors {
    struct matrix from;
    struct column_lists lists;
};

struct tree arena_tree(struct arena *arena, const struct lapack_call *call, struct matrix bands,
                       const bool wanted[2]);

/* Finds the values, and all that tree_vectors needs. */
void tree_solve(struct matrix_stream *stream, struct tree *tree, const struct survey *survey);

/* Forms the vectors of some of the values. */
struct real_vectors tree_vectors(struct matrix_stream *stream, const struct tree *tree, int side,
                                 struct range which);

#endif
