/* One description for every LAPACK call, with the element type known at run time. Its arguments
 * are valid, and it is no workspace query. */
#ifndef GPUBLAS_BASE_LAPACK_CALL_H
#define GPUBLAS_BASE_LAPACK_CALL_H

#include <stdbool.h>
#include <stdint.h>

#include "element.h"

#define LAPACK(NAME, name, letters, factor, solve) LAPACK_##NAME,
#define CPU_LAPACK LAPACK
enum lapack_operation {
#include "lapack.def"
    LAPACK_OPERATION_COUNT
};

/* A row of lapack.def. */
struct lapack_signature {
    char name[8], letters[14];
    uint8_t factor, solve;
};

extern const struct lapack_signature lapack_signatures[LAPACK_OPERATION_COUNT];

static inline int lapack_flag_count(const struct lapack_signature *signature) {
    int count = 0;
    while (signature->letters[count] != 'm' && signature->letters[count] != 'n')
        count++;
    return count;
}

/* An array of the caller's integers. */
struct integers {
    void *data;
    int bytes; /* of each: 4 or 8 */
};

static inline int64_t integer_at(struct integers list, int64_t i) {
    return list.bytes == 8 ? ((const int64_t *)list.data)[i] : ((const int32_t *)list.data)[i];
}

static inline void set_integer(struct integers list, int64_t i, int64_t value) {
    if (list.bytes == 8)
        ((int64_t *)list.data)[i] = value;
    else
        ((int32_t *)list.data)[i] = (int32_t)value;
}

/* A is m x n and B is n x nrhs, both column-major. What an operation lacks is zero. */
struct lapack_call {
    enum lapack_operation operation;
    enum element_type type;
    int64_t m, n, nrhs; /* m = n, except in getrf */
    void *a, *b;
    int64_t lda, ldb;
    bool lower, unit;           /* uplo = L, diag = U */
    bool transposed, conjugate; /* trans = T sets the first, and C both */
    struct integers pivots;     /* from 1; `bytes` is set even if there are none */
    void *work;                 /* the caller's, of `work_count` elements */
    int64_t work_count;
    int64_t info; /* the result, if the call was computed */
};

double lapack_flops(const struct lapack_call *call);

#endif
