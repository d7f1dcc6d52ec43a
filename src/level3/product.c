#include "product.h"

const struct type_sizes type_sizes[TYPE_COUNT] = {
    [TYPE_S] = {4, 4, 4, 1},    [TYPE_D] = {8, 8, 8, 1}, [TYPE_C] = {8, 8, 8, 2},
    [TYPE_Z] = {16, 16, 16, 2}, [TYPE_H] = {2, 2, 4, 1}, [TYPE_SH] = {2, 4, 4, 1},
    [TYPE_SB] = {2, 4, 4, 1},
};

static char *member_matrix(const struct spacing *spacing, const char *first, int64_t index) {
    return spacing->list ? spacing->list[index] : (char *)first + index * spacing->stride;
}

struct problem member_of(const struct group *group, int64_t index) {
    struct problem member = group->shape;
    member.c.data = member_matrix(&group->c, member.c.data, index);
    if (problem_is_empty(&member))
        return member;
    for (int side = LEFT; side <= RIGHT; side++) {
        struct operand *x = &member.operand[0][side];
        x->data = member_matrix(&group->operand[side], x->data, index);
    }
    return member;
}

bool problem_is_empty(const struct problem *problem) {
    return problem->size[LEFT] == 0 || problem->size[RIGHT] == 0 || problem->depth == 0 ||
           is_zero(problem->alpha);
}

double problem_flops(const struct problem *problem) {
    if (problem_is_empty(problem))
        return 0;
    int64_t parts = type_sizes[problem->c.type].parts;
    bool half = problem->c.part != PART_ALL || problem_triangle(problem) >= 0;
    return (double)problem->size[LEFT] * (double)problem->size[RIGHT] * (double)problem->depth *
           (double)(parts * parts * problem->terms * (half ? 1 : 2));
}

double job_flops(const struct job *job) {
    double flops = 0;
    for (int64_t i = 0; i < job->count; i++)
        flops += problem_flops(&job->groups[i].shape) * (double)job->groups[i].members;
    return flops;
}

int problem_triangle(const struct problem *problem) {
    for (int side = LEFT; side <= RIGHT; side++)
        if (problem->operand[0][side].fill >= FILL_TRIANGULAR)
            return side;
    return -1;
}

static bool sides_coincide(const struct problem *problem) {
    for (int term = 0; term < problem->terms; term++) {
        const struct operand *x = &problem->operand[term][LEFT];
        const struct operand *y = &problem->operand[problem->terms - 1 - term][RIGHT];
        if (!x->data || x->data != y->data || x->ld != y->ld || x->transposed != y->transposed ||
            x->fill != FILL_GENERAL || y->fill != FILL_GENERAL)
            return false;
    }
    return problem->size[LEFT] == problem->size[RIGHT];
}

bool group_is_mirrored(const struct group *group) {
    bool mirrored = !problem_is_empty(&group->shape);
    for (int64_t i = 0; mirrored && i < group->members; i++) {
        struct problem member = member_of(group, i);
        mirrored = sides_coincide(&member);
    }
    return mirrored;
}

/* Under a lower triangle, row i depends on the rows before it: a product needs them still
 * unwritten, and a solve needs them finished. */
bool problem_descends(const struct problem *problem, int side) {
    return side == problem_triangle(problem) && problem->operand[0][side].lower != problem->solve;
}

struct range problem_depth(const struct problem *problem, const struct range block[2]) {
    struct range depth = {0, problem->depth};
    int side = problem_triangle(problem);
    if (side >= 0 && problem->operand[0][side].lower)
        depth.end = problem->solve ? block[side].begin : block[side].end;
    else if (side >= 0)
        depth.begin = problem->solve ? block[side].end : block[side].begin;
    return depth;
}

bool output_clip(const struct output *c, struct range block[2]) {
    if (c->part != PART_ALL) {
        struct range *greater = &block[c->part == PART_LOWER ? LEFT : RIGHT];
        struct range *lesser = &block[c->part == PART_LOWER ? RIGHT : LEFT];
        greater->begin = max64(greater->begin, lesser->begin);
        lesser->end = min64(lesser->end, greater->end);
    }
    return length(block[LEFT]) > 0 && length(block[RIGHT]) > 0;
}

int64_t output_transfer_size(const struct output *c) {
    return is_zero(c->beta) ? type_sizes[c->type].output : type_sizes[c->type].sum;
}
