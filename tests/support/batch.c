#include "batch.h"

#include <dlfcn.h>

#include "check.h"

void batch_prepare(struct batch *batch, const char *gemm, int largest, uint64_t seed) {
    struct random random = {seed};
    batch->count = 0;
    for (int group = 0; group < BATCH_GROUPS; group++) {
        struct example shape = example_random(gemm, largest, random_bits(&random));
        shape.row_major = seed & 1;
        shape.alias = (int)(seed >> 1 & 3);
        shape.alpha = group == 3 ? 0 : shape.alpha;
        if (group % 2 == 0) {
            example_make_gram(&shape);
            shape.overlap = SAME_POINTER;
        }
        batch->sizes[group] = random_between(&random, group != 1, 3);
        for (int i = 0; i <= batch->sizes[group]; i++) {
            struct example *member = i ? &batch->members[batch->count++] : &batch->shapes[group];
            *member = shape;
            member->seed = random_bits(&random);
            if (shape.overlap != APART && group != 0) /* only some of its members coincide */
                member->overlap = (enum overlap)random_between(&random, SAME_POINTER, SHIFTED);
            example_prepare(member);
        }
        example_free(&batch->shapes[group]);
    }
}

void batch_call(const struct batch *batch) {
    const struct example *first = &batch->shapes[0];
    bool wide = first->alias & 1;
    char name[64], format = first->routine[0];
    int transposes[2][BATCH_GROUPS];
    int64_t integers[7][BATCH_GROUPS];
    double complex scalars[2][BATCH_GROUPS];
    void *matrices[3][BATCH_MOST_MEMBERS];
    for (int g = 0; g < BATCH_GROUPS; g++) {
        const struct example *e = &batch->shapes[g];
        int64_t values[] = {e->m, e->n, e->k, e->a.ld, e->b.ld, e->c.ld, batch->sizes[g]};
        for (int i = 0; i < COUNT(values); i++)
            memcpy((char *)integers[i] + (size_t)g * (wide ? 8 : 4), &values[i], wide ? 8 : 4);
        for (int i = 0; i < 2; i++) {
            transposes[i][g] =
                111 + (int)strcspn("NTC", (char[]){(char)(i ? e->transb : e->transa), 0});
            element_store(format, (char *)scalars[i] + (size_t)g * element_size(format),
                          i ? e->beta : e->alpha);
        }
    }
    for (int i = 0; i < batch->count; i++) {
        matrices[0][i] = batch->members[i].a.data;
        matrices[1][i] = batch->members[i].b.data;
        matrices[2][i] = batch->members[i].c.data;
    }
    snprintf(name, sizeof name, "%scblas_%s_batch%s", first->alias & 2 ? "scipy_" : "",
             first->routine, wide ? "64_" : "");
    typedef void *p;
    ((void (*)(int, p, p, p, p, p, p, p, p, p, p, p, p, p, int64_t, p))dlsym(RTLD_DEFAULT, name))(
        first->row_major ? 101 : 102, transposes[0], transposes[1], integers[0], integers[1],
        integers[2], scalars[0], matrices[0], integers[3], matrices[1], integers[4], scalars[1],
        matrices[2], integers[5], BATCH_GROUPS, integers[6]);
}

void batch_finish(const struct batch *batch) {
    for (int i = 0; i < batch->count; i++) {
        example_verify(&batch->members[i]);
        example_free(&batch->members[i]);
    }
}
