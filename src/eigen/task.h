/* What the tasks of eigenproblems and the SVD share: streams, scaling, and keeping inputs safe. */
#ifndef GPUBLAS_EIGEN_TASK_H
#define GPUBLAS_EIGEN_TASK_H

#include "eigen.h"
#include "numbers.h"
#include "src/lapack/householder.h"
#include "src/lapack/task.h"
#include "work.h"

/* Each of those tasks puts this first. */
struct eigen_task {
    struct lapack_task head;
    struct householder_work applying, preparing; /* of `run` and of `urgent` */
    struct matrix values;                        /* in the caller's precision */
    device_address word;
    uint32_t host_word;
};

/* LAPACK's divide and conquer mostly loses them, and its other drivers do not. */
static inline bool keeps_small_components(const struct lapack_call *call) {
    return call->operation != LAPACK_SYEVD && call->operation != LAPACK_SYGVD &&
           call->operation != LAPACK_GESDD && call->operation != LAPACK_GELSD;
}

/* For reflectors of `rows` elements, `count` of them, that meet `cols` columns. */
void eigen_allocate(struct eigen_task *task, struct arena *arena, int64_t rows, int64_t count,
                    int64_t cols);

/* Whether the kernels can count the call's rows and columns. */
bool eigen_is_countable(const struct lapack_call *call);

/* Gives the kernel streams the scratch of `applying` and `preparing`. */
void eigen_start(struct eigen_task *task);

/* After all uploads so far, scales A by a power of two to where squares are safe, and returns that
 * factor. The host waits for it. Zero if numbers_factor is, or if the GPU failed. */
double eigen_normalise(struct eigen_task *task, struct matrix a);

/* Copies an input aside before any later step. That takes a device matrix of its shape, whose last
 * use is marked. False if the host has no room. */
bool eigen_keep(struct eigen_task *task, struct matrix host, struct matrix unused,
                struct mark last_use);

/* Sends factor * values to the start of the call's array. */
void eigen_send_values(struct eigen_task *task, double factor, struct matrix values);

/* The call's value at an index, once it has arrived. */
double eigen_value(const struct eigen_task *task, int64_t index);

/* How many columns of vectors to finish at a time, so that each part leaves beside the next. */
int64_t eigen_piece_cols(struct matrix vectors);

bool eigen_finish(struct lapack_task *task, const struct progress *progress);

#endif
