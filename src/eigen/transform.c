#include "transform.h"

struct transform arena_transform(struct arena *arena, const struct eigen_task *task,
                                 int64_t count) {
    enum element_type type = task->head.call->type;
    return (struct transform){.triangles =
                                  arena_triangles(arena, type, task->applying.width, count)};
}

static struct matrix triangle_of(const struct transform *transform, struct range block) {
    return block_of(transform->triangles, up_to(length(block)), block);
}

void transform_extend(struct eigen_task *task, struct transform *transform, struct reflectors q,
                      enum reflection how) {
    struct range left = {transform->q.v.cols, q.v.cols}, block;
    transform->q = q;
    while (next_piece(&left, task->applying.width, false, &block))
        householder_triangle(&task->head.urgent, &task->preparing, reflectors_in(q, block), how,
                             triangle_of(transform, block));
    transform->prepared = matrix_mark(&task->head.urgent);
}

void transform_prepare(struct eigen_task *task, struct transform *transform, struct reflectors q,
                       enum reflection how) {
    transform->q = reflectors_in(q, up_to(0));
    matrix_follow(&task->head.urgent, &task->head.run);
    transform_extend(task, transform, q, how);
}

void transform_apply(struct eigen_task *task, const struct transform *transform,
                     enum reflection how, struct matrix c) {
    struct range left = up_to(transform->q.v.cols), block;
    matrix_wait(&task->head.run, transform->prepared);
    while (next_piece(&left, task->applying.width, how == BY_Q, &block)) {
        struct matrix v = reflectors_in(transform->q, block).v;
        householder_apply_block(&task->head.run, &task->applying, v, triangle_of(transform, block),
                                how, rows_of(c, between(c.rows - v.rows, c.rows)));
    }
}
