#include "lapack_call.h"

#include "range.h"

#define LAPACK(NAME, name, letters, factor, solve) {#name, letters, factor, solve},
#define CPU_LAPACK LAPACK
const struct lapack_signature lapack_signatures[LAPACK_OPERATION_COUNT] = {
#include "lapack.def"
};

double lapack_flops(const struct lapack_call *call) {
    const struct lapack_signature *signature = &lapack_signatures[call->operation];
    double shorter = (double)min64(call->m, call->n), longer = (double)max64(call->m, call->n);
    double factor = signature->factor * (3 * longer - shorter) / 6;
    return shorter * shorter * (factor + signature->solve * (double)call->nrhs) *
           (type_sizes[call->type].parts == 2 ? 4 : 1);
}
