/* A product of reflectors whose blocks are prepared once, beside other work, and applied often. */
#ifndef GPUBLAS_EIGEN_TRANSFORM_H
#define GPUBLAS_EIGEN_TRANSFORM_H

#include "task.h"

struct transform {
    struct reflectors q;
    struct matrix triangles; /* the T of each block, side by side */
    struct mark prepared;
};

/* For up to `count` reflectors. */
struct transform arena_transform(struct arena *arena, const struct eigen_task *task, int64_t count);

/* Works on the urgent stream, once the other has made the reflectors. */
void transform_prepare(struct eigen_task *task, struct transform *transform, struct reflectors q,
                       enum reflection how);

/* For more of the same reflectors, after whole blocks. They were made together with the first. */
void transform_extend(struct eigen_task *task, struct transform *transform, struct reflectors q,
                      enum reflection how);

/* To C's last rows, as many as the reflectors have. */
void transform_apply(struct eigen_task *task, const struct transform *transform,
                     enum reflection how, struct matrix c);

#endif
