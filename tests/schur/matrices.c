#include <float.h>
#include <math.h>

#include "schur.h"

/* clang-format off */
enum { PLAIN, BALANCED, GRADED, COMPANION, JORDAN, GRCAR, FRANK, CYCLIC, STOCHASTIC, NILPOTENT,
       SYMMETRIC, SKEW, CLUSTERED, ONES, ZERO, TRIANGULAR, BLOCKS, HUGE_NORM, TINY_NORM, EXTREME,
       MINUTE, SUBNORMAL, SCALED, REDUCIBLE, LOW_RANK };

const struct kind_name matrix_kinds[] = {
    {"plain", PLAIN}, {"balanced", BALANCED}, {"graded", GRADED}, {"companion", COMPANION},
    {"jordan", JORDAN}, {"grcar", GRCAR}, {"frank", FRANK}, {"cyclic", CYCLIC},
    {"stochastic", STOCHASTIC}, {"nilpotent", NILPOTENT}, {"symmetric", SYMMETRIC}, {"skew", SKEW},
    {"clustered", CLUSTERED}, {"ones", ONES}, {"zero", ZERO}, {"triangular", TRIANGULAR},
    {"blocks", BLOCKS}, {"huge", HUGE_NORM}, {"tiny", TINY_NORM}, {"extreme", EXTREME},
    {"minute", MINUTE}, {"subnormal", SUBNORMAL}, {"scaled", SCALED}, {"reducible", REDUCIBLE},
    {"low-rank", LOW_RANK}, {NULL}};
/* clang-format on */

static double complex noise(const struct problem *p, int i, int j) {
    struct random random = {p->seed + (uint64_t)(i + j * (int64_t)p->n) * 0x1234567};
    double re = random_real(&random);
    return complex_of(re, is_real(p) ? 0 : random_real(&random));
}

/* A prime step visits every row. */
static int shuffled(const struct problem *p, int i) {
    return (i + 1) * 10007 % p->n;
}

static double complex element(const struct problem *p, int kind, int i, int j) {
    double complex x = noise(p, i, j);
    int n = p->n;
    switch (kind) {
    case BALANCED:
        return i > j && (j + 1 < p->ilo || i >= p->ihi) ? 0 : x;
    case GRADED:
        return x * pow(is_single(p) ? 1e-6 : 1e-20, (double)(i + j) / n);
    case COMPANION:
        return i == 0 ? x : i == j + 1;
    case JORDAN:
        return 2 * (i == j) + (i == j + 1);
    case GRCAR:
        return i == j + 1 ? -1 : j >= i && j <= i + 3;
    case FRANK:
        return i > j + 1 ? 0 : n - (i > j ? i : j);
    case CYCLIC:
        return i == (j + 1) % n;
    case STOCHASTIC:
        return cabs(x) / n;
    case NILPOTENT:
        return i > j ? x : 0;
    case SYMMETRIC:
        return x + conj(noise(p, j, i));
    case SKEW:
        return x - conj(noise(p, j, i));
    case CLUSTERED:
        return (i == j) * (1 + i % 3) + x * (is_single(p) ? 1e-6 : 1e-14);
    case ONES:
        return 1;
    case LOW_RANK:
        return noise(p, i, 0) * noise(p, j, 1) + noise(p, i, 2) * noise(p, j, 3);
    case ZERO:
        return 0;
    case TRIANGULAR:
        return i > j ? 0 : i == j ? x + i : x;
    case BLOCKS:
        return 3 * i / n > 3 * j / n ? 0 : x;
    case HUGE_NORM:
        return x * (is_single(p) ? 1e22 : 1e250);
    case TINY_NORM:
        return x * (is_single(p) ? 1e-17 : 1e-230);
    case EXTREME:
        return x * (is_single(p) ? 1e33 : 1e300);
    case MINUTE:
        return x * (is_single(p) ? 1e-35 : 1e-304);
    case SUBNORMAL:
        return x * (i > j ? 4 : 1) * (is_single(p) ? FLT_TRUE_MIN : DBL_TRUE_MIN);
    case SCALED:
        return x * pow(is_single(p) ? 1e-9 : 1e-60, cabs(noise(p, i, i)) - cabs(noise(p, j, j)));
    case REDUCIBLE:
        return element(p, BALANCED, shuffled(p, i), shuffled(p, j)) * pow(9, i % 4 - j % 4);
    default:
        return x;
    }
}

void make_matrix(struct problem *p, int kind) {
    struct random random = {p->seed};
    bool has_triangles = kind == BALANCED || kind == REDUCIBLE;
    p->ilo = has_triangles ? random_between(&random, 1, (p->n + 2) / 3) : 1;
    p->ihi = has_triangles ? random_between(&random, (p->ilo + p->n) / 2, p->n) : p->n;
    p->a = values_new(p->n, p->n);
    for (int j = 0; j < p->n; j++)
        for (int i = 0; i < p->n; i++) {
            double complex rounded;
            element_store(p->type, &rounded, element(p, kind, i, j));
            AT(p->a, i, j) = element_load(p->type, &rounded);
        }
}
