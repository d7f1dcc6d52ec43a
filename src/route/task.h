/* All that routing knows of a call. Each kind of call puts this first in a struct of its own.
 * Its work and its plan are pure functions of their arguments, so a call always gives the same
 * bits. */
#ifndef GPUBLAS_TASK_H
#define GPUBLAS_TASK_H

#include "cost.h"
#include "src/base/reason.h"
#include "src/cpu/blas.h"
#include "src/gpu/copy_threads.h"
#include "src/gpu/queue.h"

struct task {
    const struct task_kind *kind;
    const char *name;
    struct blas *blas;
    void (*work)(const struct task *task, struct cost *cost); /* states it, for both sides */
    bool empty;                                               /* there is nothing for a GPU to do */
    int exceptions;         /* of fenv.h, which `finish` may set: they are raised in the caller */
    struct copiers copiers; /* set by route */
    uintptr_t caller;       /* a BLAS call's return address; zero for other tasks */

    /* The CPU's routine changes them and puts them back, which a watch takes for a change. */
    bool cpu_rewrites_inputs;

    /* Set by route. A plan must give the same bits with any of these. */
    struct kept kept;

    /* A task that is too large for a small stack gives route only its head, which is all that its
     * work reads. Zero otherwise. */
    size_t head_bytes, whole_bytes;
};

/* The task with all of its fields, those after its head being zeros. NULL if there is no memory. */
struct task *task_made_whole(struct task *task);

/* Its times with these inputs on the device. */
struct cost task_cost(const struct task *task, struct cost empty, const struct kept *kept);

struct task_kind {
    /* Returns the device memory that `run` will use, or zero if the capacity is too small. It is
     * called again, with less, if that much cannot be had. */
    int64_t (*plan)(struct task *task, struct gpu_capacity capacity);

    /* Submits the steps. Returns REASON_NONE, or why it declines, having written nothing of the
     * caller's. It may be left by a longjmp, so it holds no lock, and takes host memory only from
     * call_allocate. It must not compute with the CPU's BLAS, whose threads may be on loan. */
    enum reason (*run)(struct task *task, struct queue *queue);

    /* Follows every `run`, when the GPU has been let go, and does on the CPU what is left. Returns
     * false if the caller's memory is untouched, and the whole call should be forwarded. */
    bool (*finish)(struct task *task, const struct progress *progress);

    /* If there is one, it comes before the plan: a quick look at the values, which returns why
     * they belong on the CPU, or REASON_NONE. REASON_SMALL does not hold if the GPU is forced. */
    enum reason (*screen)(struct task *task);

    /* If there is one, it lists the matrices that the call only reads, and that `run` looks for
     * in `kept`. Returns how many there are. */
    int (*inputs)(const struct task *task, struct matrix inputs[MOST_KEPT_INPUTS]);

    /* If there is one, it comes between `run` and `finish`, for a pass over the results that the
     * copiers share. Borrowed threads are still at work, so it has the same limits as `run`. */
    void (*inspect)(struct task *task, const struct progress *progress);

    /* If there is one, it submits the first steps of `run`, which write nothing on the host. The
     * GPU takes them while kept inputs are checked, so it is called again if one must be sent anew.
     * If one has changed, the call is forwarded: this suits only a task that needs its copy. */
    enum reason (*begin)(struct task *task, struct queue *queue);

    bool needs_copy; /* without a kept input the call stays on the CPU, in any mode */
};

struct outcome {
    enum reason reason; /* REASON_NONE if the GPU did it all */
    bool computed;      /* if not, nothing was written and the whole call is the caller's to do */
    bool used_copy;
    double cpu_seconds; /* by the model, for the report */
};

#endif
