#include "operations.h"

#include <math.h>

#include "src/eigen/eigen.h"
#include "src/lapack/factor.h"
#include "src/lapack/qr.h"
#include "src/lapack/solve.h"

/* An operation without a row stays on the CPU. */
static const struct lapack_kind *const kinds[LAPACK_OPERATION_COUNT] = {
    [LAPACK_GETRF] = &factor_kind,
    [LAPACK_POTRF] = &factor_kind,
    [LAPACK_GESV] = &factor_and_solve_kind,
    [LAPACK_POSV] = &factor_and_solve_kind,
    [LAPACK_GETRS] = &solve_kind,
    [LAPACK_POTRS] = &solve_kind,
    [LAPACK_TRTRS] = &solve_kind,
    [LAPACK_GETRI] = &invert_kind,
    [LAPACK_POTRI] = &invert_kind,
    [LAPACK_TRTRI] = &invert_kind,
    [LAPACK_GEQRF] = &qr_kind,
    [LAPACK_GELQF] = &qr_kind,
    [LAPACK_ORGQR] = &q_product_kind,
    [LAPACK_ORGLQ] = &q_product_kind,
    [LAPACK_ORMQR] = &q_product_kind,
    [LAPACK_ORMLQ] = &q_product_kind,
    [LAPACK_GELS] = &least_squares_kind,
    [LAPACK_QRDC2] = &linpack_qr_kind,
    [LAPACK_SYEV] = &spectral_kind,
    [LAPACK_SYEVD] = &spectral_kind,
    [LAPACK_SYEVR] = &spectral_kind,
    [LAPACK_SYGV] = &spectral_kind,
    [LAPACK_SYGVD] = &spectral_kind,
    [LAPACK_GESVD] = &spectral_kind,
    [LAPACK_GESDD] = &spectral_kind,
    [LAPACK_GELSD] = &spectral_kind,
};

struct outcome route_lapack(const char *name, struct lapack_call *call, struct blas *blas) {
    const struct lapack_kind *row = kinds[call->operation];
    return row ? route_as(row, name, call, blas) : (struct outcome){REASON_SMALL, false};
}

double lapack_seconds_saved(const struct lapack_call *call, const struct cpu_speed *cpu,
                            const struct gpu_speed *gpu, int64_t memory) {
    const struct lapack_kind *row = kinds[call->operation];
    struct lapack_task task = {.call = (struct lapack_call *)call};
    return row ? row->kind.cpu_seconds(&task.task, cpu) -
                     row->kind.gpu_seconds(&task.task, cpu, gpu, memory)
               : -INFINITY;
}
