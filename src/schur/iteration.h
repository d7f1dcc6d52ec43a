/* The multishift QR iteration with aggressive early deflation, for a matrix on the device. */
#ifndef GPUBLAS_SCHUR_ITERATION_H
#define GPUBLAS_SCHUR_ITERATION_H

#include "task.h"

struct iteration {
    struct matrix h, z;  /* Z is empty if it is not wanted, and else has H's ld */
    struct range active; /* the rest of H is triangular, and the rest of Z is not changed */
    bool wants_form;     /* if not, only H's diagonal is of use afterwards */

    int64_t window;
    struct matrix band;
    device_address shifts, unitary; /* the second follows the first, so one upload fills both */
};

/* Our sweeps can cost a graded block's small eigenvalues many more digits than LAPACK's do. */
#define MOST_GRADING 1e6

/* Why the CPU should iterate on a matrix on the host, or REASON_NONE. It reads three diagonals. */
enum reason screen_hessenberg(struct matrix h, struct range rows, double most_grading);

struct iteration arena_iteration(struct arena *arena, const struct gpu_capacity *capacity,
                                 const struct lapack_call *call);

/* Waits for the three middle diagonals of some of H's rows and columns. They arrive in band
 * storage, which from its second element on is a matrix with an ld of 2. False after a failure. */
bool fetch_band(struct lapack_task *task, const struct iteration *iteration, struct range rows,
                void *band);

/* H becomes its Schur form U^H * H * U, Z becomes Z * U, and the eigenvalues are sent to the call's
 * arrays. The host does each deflation. Returns why the CPU should start again, or REASON_NONE. */
enum reason iterate(struct lapack_task *task, const struct iteration *iteration);

#endif
