#include "lapack_call.h"

#include "range.h"

#define LAPACK(NAME, name, ...) {#name, #name, __VA_ARGS__},
#define LAPACK_PAIR(NAME, name, COMPLEX_NAME, complex_name, ...)                                   \
    {#name, #complex_name, __VA_ARGS__},
#define CPU_LAPACK LAPACK
const struct lapack_signature lapack_signatures[LAPACK_OPERATION_COUNT] = {
#include "lapack.def"
};

bool lapack_sizes_agree(const struct lapack_call *call) {
    switch (call->operation) {
    case LAPACK_ORGQR:
        return call->k <= call->n && call->n <= call->m;
    case LAPACK_ORGLQ:
        return call->k <= call->m && call->m <= call->n;
    default:
        return call->k <= lapack_q_order(call);
    }
}

int64_t lapack_least_lda(const struct lapack_call *call) {
    return call->operation == LAPACK_ORMLQ ? call->k : lapack_q_order(call);
}

int64_t lapack_least_work(const struct lapack_call *call) {
    int64_t shorter = min64(call->m, call->n);
    switch (call->operation) {
    case LAPACK_GELQF:
    case LAPACK_ORGLQ:
        return call->m;
    case LAPACK_GELS:
        return shorter + max64(shorter, call->nrhs);
    default:
        return lapack_has(call, 'v') ? 1 : call->right ? call->m : call->n;
    }
}

static double real_flops(const struct lapack_call *call) {
    const struct lapack_signature *signature = &lapack_signatures[call->operation];
    double m = (double)call->m, n = (double)call->n, k = (double)call->k;
    double shorter = m < n ? m : n, longer = m + n - shorter, nrhs = (double)call->nrhs;
    double factor = signature->factor * shorter * shorter * (3 * longer - shorter) / 6;
    switch (call->operation) {
    case LAPACK_ORGQR:
    case LAPACK_ORGLQ:
        return k * (4 * m * n - 2 * (m + n) * k + 4 * k * k / 3);
    case LAPACK_ORMQR:
    case LAPACK_ORMLQ:
        return k * (4 * m * n - 2 * k * (call->right ? m : n));
    case LAPACK_GELS:
        return factor + shorter * (4 * longer - shorter) * nrhs;
    default:
        for (int side = 0; side < 2; side++)
            factor +=
                call->spectrum.jobs[side] ? 4 * shorter * shorter * (longer - shorter / 6) : 0;
        return factor + signature->solve * shorter * shorter * nrhs;
    }
}

double lapack_flops(const struct lapack_call *call) {
    return real_flops(call) * (type_sizes[call->type].parts == 2 ? 4 : 1);
}
