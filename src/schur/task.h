/* What the tasks of this folder share: Hessenberg inputs, and the range that kernels can take. */
#ifndef GPUBLAS_SCHUR_TASK_H
#define GPUBLAS_SCHUR_TASK_H

#include "schur.h"
#include "src/eigen/numbers.h"
#include "src/lapack/backup.h"

/* Beyond this, a grid would have too many rows. */
enum { MOST_SCHUR_ORDER = 1 << 19 };

/* Each of those tasks puts this first. */
struct schur_task {
    struct lapack_task head;
    device_address word;
    uint32_t host_word;
};

static inline bool is_real(enum element_type type) {
    return type_form(type) == IN_REAL;
}

/* LAPACK's ulp, and its safe minimum over that. */
static inline double ulp_of(enum element_type type) {
    return real_type(type) == TYPE_D ? 0x1p-52 : 0x1p-23;
}

static inline double small_number(enum element_type type) {
    return real_type(type) == TYPE_D ? 0x1p-970 : 0x1p-103;
}

/* The rows and columns that balancing has left, ilo to ihi. */
static inline struct range active_rows(const struct lapack_call *call) {
    return between(call->schur.ilo - 1, call->schur.ihi);
}

static inline struct matrix host_values(const struct lapack_call *call) {
    return host_matrix(call->type, call->spectrum.values, call->n, 1, call->n);
}

/* Empty if the matrix is complex. */
static inline struct matrix host_imaginary(const struct lapack_call *call) {
    return host_matrix(call->type, call->schur.imaginary, is_real(call->type) ? call->n : 0, 1,
                       call->n);
}

static inline struct matrix host_vectors_of(const struct lapack_call *call, int side) {
    return host_matrix(call->type, call->spectrum.vectors[side], call->n, call->n,
                       call->spectrum.ld[side]);
}

/* False if the call is too large. */
bool schur_plan(struct schur_task *task);

/* After the uploads so far, zeros the triangle whose corner is in the first column at this row. */
void clear_under(struct lapack_task *task, struct matrix a, int64_t first_row);

/* Whatever lies under the subdiagonal becomes zeros on the device, by the run stream. The parts
 * that were read are backed up in `copy`, unless that is at 0. False if memory is short. */
bool upload_hessenberg(struct lapack_task *task, struct matrix host, struct matrix device,
                       struct matrix copy);

/* The same for a Schur form, which has no subdiagonal if it is complex. */
void upload_schur_form(struct lapack_task *task, struct matrix host, struct matrix device);

/* Whether a real matrix has 2 x 2 blocks that overlap. */
bool blocks_overlap(struct matrix host);

/* Waits for about the largest magnitude in A. It is infinite for a NaN too, or if the GPU has
 * failed. */
double schur_largest(struct schur_task *task, struct matrix a);

/* Whether later steps can sum such magnitudes without overflow. */
static inline bool sums_are_safe(enum element_type type, double largest) {
    return largest < (real_type(type) == TYPE_D ? 0x1p960 : 0x1p100);
}

/* Whether an input with that largest magnitude is well clear of both ends of the range. LAPACK's
 * drivers scale theirs to be. */
bool is_moderate(enum element_type type, double largest);

#endif
