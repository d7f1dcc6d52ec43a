#include "task.h"

#include <math.h>

#include "src/lapack/on_cpu.h"

bool schur_plan(struct schur_task *task) {
    task->word = arena_bytes(&task->head.arena, sizeof task->host_word);
    return max64(task->head.call->m, task->head.call->n) <= MOST_SCHUR_ORDER;
}

/* The upper Hessenberg part of a square is its first row, and a triangle. */
static struct matrix hessenberg_part(struct matrix a, int part) {
    return part == 0 ? rows_of(a, up_to(1)) : upper_of(rows_of(a, between(1, a.rows)));
}

void clear_under(struct lapack_task *task, struct matrix a, int64_t first_row) {
    matrix_follow(&task->run, &task->up);
    matrix_fill(&task->run, 0, 0, lower_of(rows_of(a, between(first_row, a.rows))));
}

bool upload_hessenberg(struct lapack_task *task, struct matrix host, struct matrix device,
                       struct matrix copy) {
    for (int part = 0; part < 2; part++) {
        struct matrix from = hessenberg_part(host, part);
        struct matrix kept = copy.address ? hessenberg_part(copy, part) : copy;
        matrix_upload_and_keep(&task->up, from, hessenberg_part(device, part), kept);
        if (copy.address && !backup_commit(task, from, kept))
            return false;
    }
    clear_under(task, device, 2);
    return true;
}

void upload_schur_form(struct lapack_task *task, struct matrix host, struct matrix device) {
    if (is_real(host.type)) {
        upload_hessenberg(task, host, device, (struct matrix){0});
    } else {
        matrix_upload(&task->up, upper_of(host), device);
        clear_under(task, device, 1);
    }
}

bool blocks_overlap(struct matrix host) {
    for (int64_t i = 2; i < host.rows && is_real(host.type); i++)
        if (cpu_element(host, i, i - 1) != 0 && cpu_element(host, i - 1, i - 2) != 0)
            return true;
    return false;
}

double schur_largest(struct schur_task *task, struct matrix a) {
    matrix_follow(&task->head.run, &task->head.up);
    numbers_find_largest(&task->head.run, a, task->word);
    if (!task_fetch(&task->head, task->word, &task->host_word, sizeof task->host_word))
        return INFINITY;
    uint64_t bits = (uint64_t)task->host_word << 32;
    double largest;
    memcpy(&largest, &bits, sizeof largest);
    return isfinite(largest) ? largest : INFINITY;
}

bool is_moderate(enum element_type type, double largest) {
    return largest == 0 || (largest > (real_type(type) == TYPE_D ? 0x1p-800 : 0x1p-60) &&
                            sums_are_safe(type, largest));
}
