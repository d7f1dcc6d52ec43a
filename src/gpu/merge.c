#include "merge.h"

#include <string.h>

#include "src/base/half.h"

/* The caller's C may have any alignment. */
typedef float loose_float __attribute__((aligned(1), may_alias));
typedef double loose_double __attribute__((aligned(1), may_alias));

/* A real beta scales the two parts of a complex number separately, as if they were unrelated. */
#define DEFINE_UPDATE(name, real)                                                                  \
    static void name(void *restrict to, const void *restrict from, int64_t count,                  \
                     const double beta[2]) {                                                       \
        loose_##real *c = to;                                                                      \
        const real *p = from, re = (real)beta[0], im = (real)beta[1];                              \
        if (im == 0) {                                                                             \
            for (int64_t i = 0; i < count; i++)                                                    \
                c[i] = p[i] + re * c[i];                                                           \
            return;                                                                                \
        }                                                                                          \
        for (int64_t i = 0; i < count; i += 2) {                                                   \
            real x = c[i], y = c[i + 1];                                                           \
            c[i] = p[i] + (re * x - im * y);                                                       \
            c[i + 1] = p[i + 1] + (re * y + im * x);                                               \
        }                                                                                          \
    }

DEFINE_UPDATE(update_floats, float)
DEFINE_UPDATE(update_doubles, double)

static void update_halves(char *to, const float *product, int64_t count, const double beta[2]) {
    enum { BATCH = 512 };
    float sums[BATCH];
    if (is_zero(beta)) {
        half_narrow(to, product, count);
        return;
    }
    for (int64_t done = 0; done < count; done += BATCH) {
        int64_t batch = min64(BATCH, count - done);
        half_widen(sums, to + 2 * done, batch);
        update_floats(sums, product + done, batch, beta);
        half_narrow(to + 2 * done, sums, batch);
    }
}

static void update(const struct output *c, char *to, const char *from, int64_t count,
                   int64_t element_size) {
    const struct type_sizes *sizes = &type_sizes[c->type];
    if (element_size != sizes->output)
        update_halves(to, (const float *)from, count, c->beta);
    else if (is_zero(c->beta))
        memcpy(to, from, (size_t)(count * element_size));
    else if (sizes->output / sizes->parts == sizeof(float))
        update_floats(to, from, count * sizes->parts, c->beta);
    else
        update_doubles(to, from, count * sizes->parts, c->beta);
}

unsigned merge(const struct output *c, const struct range block[2], const char *product,
               int64_t pitch, int64_t element_size) {
    int64_t size = type_sizes[c->type].output;
    for (int64_t j = block[RIGHT].begin; j < block[RIGHT].end; j++, product += pitch) {
        struct range rows =
            intersect(block[LEFT], (struct range){c->part == PART_LOWER ? j : 0,
                                                  c->part == PART_UPPER ? j + 1 : INT64_MAX});
        if (length(rows) == 0)
            continue;
        char *column = c->data + j * c->ld * size;
        update(c, column + rows.begin * size,
               product + (rows.begin - block[LEFT].begin) * element_size, length(rows),
               element_size);
        if (c->hermitian && rows.begin <= j && j < rows.end)
            memset(column + j * size + size / 2, 0, (size_t)size / 2);
    }
    return 0;
}
