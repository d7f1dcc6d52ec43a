/* Divide and conquer, for the eigenvalues of a tridiagonal matrix or the singular values of a
 * bidiagonal one. The values are found in double precision, and do not depend on which vectors are
 * wanted. No step depends on the data, so the host never waits. */
#ifndef GPUBLAS_EIGEN_TREE_H
#define GPUBLAS_EIGEN_TREE_H

#include "src/matrix/matrix.h"

/* Vectors are real. The root's are left as a product, so that only the wanted ones are formed. */
struct tree_side {
    struct matrix children, turn, spare; /* empty if the side is not wanted */
};

/* Eigenvectors are its right side. */
struct tree {
    struct merge_args merge;
    struct tree_side sides[2];
    struct matrix
        values; /* doubles, in LAPACK's order: eigenvalues rise and singular values fall */
};

struct tree arena_tree(struct arena *arena, enum element_type type, struct matrix bands,
                       bool singular, const bool wanted[2]);

/* Finds the values, and all that tree_vectors needs. */
void tree_solve(struct matrix_stream *stream, struct tree *tree);

/* Forms the vectors of some of the values, and returns a view of them for numbers_convert. */
struct matrix tree_vectors(struct matrix_stream *stream, const struct tree *tree, int side,
                           struct range which);

#endif
