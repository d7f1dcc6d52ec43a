#include "checks.h"

#include <dlfcn.h>
#include <fenv.h>
#include <math.h>

#include "tests/support/probe.h"

enum { MOST_WORDS = 28, PADDING = 3 };
_Thread_local bool is_calling_thread;

struct call {
    void (*routine)(const void *, ...);
    const void *words[MOST_WORDS];
    bool overflowed;
};

static void *invoke(void *given) {
    feclearexcept(FE_OVERFLOW);
    struct call *call = given;
    const void *const *w = call->words;
    is_calling_thread = true;
    call->routine(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12],
                  w[13], w[14], w[15], w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23],
                  w[24], w[25], w[26], w[27]);
    call->overflowed = fetestexcept(FE_OVERFLOW);
    return NULL;
}

int call_listed(struct problem *p, const char *stem, const void *const *listed, int count) {
    char name[16];
    snprintf(name, sizeof name, "%c%s_", p->type, stem);
    struct call call = {p->on_cpu ? dlsym(dlopen("libopenblas.so.0", RTLD_NOW), name)
                                  : dlvsym(RTLD_DEFAULT, name, "gpublas_lapack")};
    CHECK(call.routine);
    int info = -99, words = 0;
    for (int i = 0; i < count; i++)
        if (listed[i])
            call.words[words++] = listed[i];
    call.words[words++] = &info;
    while (words < MOST_WORDS)
        call.words[words++] = (const void *)1; /* the lengths of the flags */

    /* LAPACK's own hseqr, which tells the best workspace, has a matrix of order 49 on its stack. */
    bool asks_hseqr = strcmp(stem, "hseqr") == 0 || strncmp(stem, "gee", 3) == 0;
    size_t own_stack = asks_hseqr ? (size_t)50 * 50 * element_size(p->type) : 0;
    in_thread(p->on_small_stack ? SMALL_STACK + own_stack : USUAL_STACK, invoke, &call);
    p->overflowed = call.overflowed;
    CHECK(!call.overflowed || strcmp(stem, "trsyl") == 0); /* which check_trsyl judges */
    return info;
}

struct stored room_for(const struct problem *p, int rows, int cols) {
    return stored_new(p->type, rows, cols, false, cols > 1 ? PADDING : 0, true, 0);
}

struct stored store_band(const struct problem *p, struct values x, int width) {
    struct stored stored = room_for(p, x.rows, x.cols);
    FOR_EACH_ELEMENT(x)
    if (i - j <= width)
        element_store(p->type, stored_at(&stored, i, j), AT(x, i, j));
    return stored;
}

struct stored store(const struct problem *p, struct values x) {
    return store_band(p, x, x.rows);
}

struct values take(struct problem *p, struct stored stored, int rows, int cols) {
    struct values x = values_new(rows, cols);
    FOR_EACH_ELEMENT(x) {
        uint64_t bits[2];
        AT(x, i, j) = element_load(p->type, stored_at(&stored, i, j));
        memcpy(bits, &AT(x, i, j), sizeof bits);
        p->hash = random_bits(&(struct random){p->hash ^ bits[0] ^ bits[1] * 3});
    }
    for (int j = 0; j + 1 < cols; j++)
        CHECK(isnan(creal(element_load(p->type, stored_at(&stored, rows, j)))));
    stored_free(&stored);
    return x;
}

double largest_of(struct values x) {
    double largest = 0;
    FOR_EACH_ELEMENT(x) {
        CHECK(isfinite(cabs(AT(x, i, j))));
        largest = fmax(largest, cabs(AT(x, i, j)));
    }
    return largest;
}

double norm_of(struct values x) {
    double largest = largest_of(x), sum = 0;
    FOR_EACH_ELEMENT(x)
    sum += largest > 0 ? pow(cabs(AT(x, i, j)) / largest, 2) : 0;
    return largest * sqrt(sum);
}

struct values product(struct values a, struct values b) {
    struct values sum = values_new(a.rows, b.cols);
    values_add_product(sum, NULL, 1, a, b);
    return sum;
}

void check_small(struct problem *p, struct values error, double units, double size) {
    double norm = norm_of(error);
    double ratio = norm == 0 ? 0 : norm / size / (units * ulp_of(p));
    if (!(ratio <= 1))
        printf("an error is %.3g times its bound\n", ratio);
    CHECK(ratio <= 1);
    p->worst = fmax(p->worst, ratio);
    free(error.at);
}

void check_similar(struct problem *p, struct values a, struct values q, struct values t) {
    double units = 8 + 6 * sqrt(p->n);
    struct values residual = product(a, q), adjoint = values_op(q, 'C'), gram = product(adjoint, q);
    values_add_product(residual, NULL, -1, q, t);
    check_small(p, residual, units, norm_of(a) + p->n * p->grain / ulp_of(p));
    for (int i = 0; i < p->n; i++)
        AT(gram, i, i) -= 1;
    check_small(p, gram, units, sqrt(p->n));
    free(adjoint.at);
}

bool starts_pair(struct values t, int k) {
    return k + 1 < t.rows && AT(t, k + 1, k) != 0;
}

double complex eigenvalue_at(struct values t, int k) {
    if (k > 0 && starts_pair(t, k - 1))
        return conj(eigenvalue_at(t, k - 1));
    if (!starts_pair(t, k))
        return AT(t, k, k);
    return AT(t, k, k) + I * sqrt(cabs(AT(t, k, k + 1))) * sqrt(cabs(AT(t, k + 1, k)));
}

struct workspace workspace_for(const struct problem *p) {
    int count = (200 + p->n) * p->n + 5000;
    return (struct workspace){room_for(p, count, 1), count};
}

void check_form(struct problem *p, struct values values) {
    struct values t = p->t;
    FOR_EACH_ELEMENT(t)
    CHECK(i <= j + is_real(p) || AT(t, i, j) == 0);
    for (int k = 0; k < p->n; k++) {
        double complex expected = eigenvalue_at(t, k);
        CHECK(creal(AT(values, k, 0)) == creal(expected));
        CHECK(cabs(AT(values, k, 0) - expected) <=
              4 * FLT_EPSILON * fabs(cimag(expected)) + 4 * sqrt(p->grain * p->n));
        if (starts_pair(t, k))
            CHECK(!starts_pair(t, k + 1) && AT(t, k, k) == AT(t, k + 1, k + 1) &&
                  AT(t, k, k + 1) != 0 &&
                  (creal(AT(t, k, k + 1)) < 0) != (creal(AT(t, k + 1, k)) < 0));
    }
}
