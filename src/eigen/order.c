#include "order.h"

#include "sort.h"
#include "src/base/call_memory.h"

/* Before its sort, LAPACK has each block's values in order in that block's rows. */
static void find_first_places(const struct survey *survey, int64_t count, bool is_reversed,
                              int32_t *places) {
    for (int64_t end = count, first; end > 0; end = first) {
        first = survey->firsts[end - 1];
        places[first] = (int32_t)(is_reversed ? count - end : first);
    }
}

enum reason order_values(struct eigen_task *task, struct tree *tree, bool is_reversed) {
    const struct survey *survey = tree->survey;
    if (survey->blocks == 1)
        return REASON_NONE;
    int64_t count = tree->values.rows,
            pair_bytes = tree->merge.order * (int64_t)sizeof(struct eigenpair);
    int64_t value_bytes = count * (int64_t)sizeof(double),
            list_bytes = count * (int64_t)sizeof(int32_t);
    struct eigenpair *pairs = call_allocate(pair_bytes + value_bytes + list_bytes);
    struct sort_item *items = sort_allocate(count);
    if (!pairs || !items)
        return REASON_MEMORY;
    double *values = (double *)(pairs + tree->merge.order);
    int32_t *list = (int32_t *)(values + count);
    task_request(&task->head, tree->merge.pairs, pairs, pair_bytes);
    if (!task_fetch(&task->head, tree->values.address, values, value_bytes))
        return REASON_FAILED;

    bool singular = tree->merge.singular;
    double sign = singular ? -1 : 1;
    find_first_places(survey, count, is_reversed, list);
    for (int64_t i = 0; i < count; i++) {
        int32_t first = survey->firsts[pairs[singular ? count - i : i].home];
        double value = values[i] * (survey->divisors[first] * survey->factor);
        int32_t place = list[first]++;
        items[place] = (struct sort_item){sign * value, place, (int32_t)i};
    }
    selection_sort(items, count);
    for (int64_t i = 0; i < count; i++) {
        values[i] = sign * items[i].key;
        list[i] = items[i].label;
    }

    tree->values = tree->ordered_values;
    task_supply(&task->head, values, tree->values.address, value_bytes);
    task_supply(&task->head, list, tree->columns, list_bytes);
    return REASON_NONE;
}
