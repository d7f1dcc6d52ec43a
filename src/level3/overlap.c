#include "overlap.h"

#include <stdlib.h>

/* For each member: they cost about as much as sending it to the GPU. */
enum { MOST_COMPARISONS = 4096 };

/* A matrix's memory, in bytes. */
struct span {
    int64_t begin, end, width, pitch;
    int64_t reach; /* the greatest end of the sorted spans up to this one */
};

static struct span span_of(const char *data, int64_t size, int64_t rows, int64_t cols, int64_t ld) {
    int64_t begin = (int64_t)data;
    return (struct span){begin, begin + ((cols - 1) * ld + rows) * size, rows * size, ld * size};
}

static struct span input_span(const struct product *member, int side) {
    const struct operand *x = &member->operand[0][side];
    int64_t rows = member->size[side], depth = member->depth;
    return span_of(x->data, type_sizes[member->c.type].input, x->transposed ? depth : rows,
                   x->transposed ? rows : depth, x->ld);
}

static int by_beginning(const void *x, const void *y) {
    const struct span *a = x, *b = y;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

/* Blocks of rows of one matrix interleave without touching. */
static bool touch(const struct span *a, const struct span *b) {
    if (a->end <= b->begin || b->end <= a->begin)
        return false;
    int64_t shift = ((b->begin - a->begin) % a->pitch + a->pitch) % a->pitch;
    return a->pitch != b->pitch || shift < a->width || shift + b->width > a->pitch;
}

static bool touches_any(const struct span *x, const struct span *sorted, int64_t count) {
    int64_t low = 0;
    while (low < count) {
        int64_t middle = (low + count) / 2;
        if (sorted[middle].begin < x->end)
            low = middle + 1;
        else
            count = middle;
    }
    for (int64_t i = count - 1; i >= 0 && sorted[i].reach > x->begin; i--)
        if (touch(x, &sorted[i]) || count - i > MOST_COMPARISONS)
            return true;
    return false;
}

static int64_t list_outputs(const struct product_batch *batch, struct span *spans) {
    int64_t count = 0;
    for (const struct product_group *group = batch->groups; group < batch->groups + batch->count;
         group++) {
        const struct product *shape = &group->shape;
        for (int64_t i = 0; shape->size[LEFT] && shape->size[RIGHT] && i < group->members; i++)
            spans[count++] = span_of(member_of(group, i).c.data, type_sizes[shape->c.type].output,
                                     shape->size[LEFT], shape->size[RIGHT], shape->c.ld);
    }
    return count;
}

static bool inputs_touch(const struct product_group *group, const struct span *outputs,
                         int64_t count) {
    for (int64_t i = 0; !product_is_empty(&group->shape) && i < group->members; i++) {
        struct product member = member_of(group, i);
        for (int side = LEFT; side <= RIGHT; side++) {
            struct span input = input_span(&member, side);
            if (touches_any(&input, outputs, count))
                return true;
        }
    }
    return false;
}

bool members_overlap(const struct product_batch *batch) {
    int64_t members = 0;
    for (int64_t i = 0; i < batch->count; i++)
        members += batch->groups[i].members;
    if (members < 2)
        return false;
    struct span *outputs = calloc((size_t)members, sizeof *outputs);
    if (!outputs)
        return true;

    int64_t count = list_outputs(batch, outputs);
    qsort(outputs, (size_t)count, sizeof *outputs, by_beginning);
    bool overlap = false;
    for (int64_t i = 0; i < count && !overlap; i++) {
        outputs[i].reach = max64(outputs[i].end, i ? outputs[i - 1].reach : 0);
        overlap = touches_any(&outputs[i], outputs, i);
    }
    for (int64_t i = 0; i < batch->count && !overlap; i++)
        overlap = inputs_touch(&batch->groups[i], outputs, count);
    free(outputs);
    return overlap;
}
