/* What the tasks of eigenproblems and the SVD share: streams, scaling, and keeping inputs safe. */
#ifndef GPUBLAS_EIGEN_TASK_H
#define GPUBLAS_EIGEN_TASK_H

#include "numbers.h"
#include "src/lapack/call.h"
#include "src/lapack/householder.h"

/* An input that results will replace, and its copy on the host. */
struct kept_input {
    struct matrix host, backup;
    bool is_whole; /* if not, the GPU failed before anything was replaced */
};

/* Each of those tasks puts this first. */
struct eigen_task {
    struct lapack_task head;
    struct gpu_capacity capacity;
    struct matrix_stream up, run, urgent, down;
    struct householder_work applying, preparing; /* of `run` and of `urgent` */
    struct matrix values;                        /* in the caller's precision */
    device_address word;
    uint32_t host_word;
    struct kept_input kept[2];
    int kept_count;
    bool submitted; /* every step was */
};

/* The two solvers. They have only `plan` and `run`. */
extern const struct lapack_kind symmetric_kind, svd_kind;

/* For reflectors of `rows` elements, `count` of them, that meet `cols` columns. */
void eigen_allocate(struct eigen_task *task, struct arena *arena, int64_t rows, int64_t count,
                    int64_t cols);

/* What `plan` returns for a task that has taken this. */
int64_t eigen_planned_bytes(const struct eigen_task *task, struct arena arena);

/* Opens the streams. Uploads look for values that are not finite. */
void eigen_start(struct eigen_task *task, struct queue *queue);

/* As numbers_normalise, after all uploads so far. */
double eigen_normalise(struct eigen_task *task, struct matrix a);

/* Copies an input aside before any later step. That takes a device matrix of its shape, whose last
 * use is marked. False if the host has no room. */
bool eigen_keep(struct eigen_task *task, struct matrix host, struct matrix unused,
                struct mark last_use);

/* Sends the results of `run` so far. */
void eigen_send(struct eigen_task *task, struct matrix device, struct matrix host);

/* Sends factor * values to the start of the call's array. */
void eigen_send_values(struct eigen_task *task, double factor, struct matrix values);

/* The call's value at an index, once it has arrived. */
double eigen_value(const struct eigen_task *task, int64_t index);

/* How many columns of vectors to finish at a time, so that each part leaves beside the next. */
int64_t eigen_slab(struct matrix vectors);

/* Unless the task is complete, puts its inputs back, for the call to be forwarded. */
bool eigen_finish(struct task *task, const struct progress *progress);

#endif
