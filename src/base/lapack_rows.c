#include "lapack_rows.h"

#include "range.h"
#include "spectral_rules.h"

#define ARGUMENT(NAME, kind, field, ...)                                                           \
    [ARG_##NAME] = {KIND_##kind, sizeof(((struct lapack_call *)NULL)->field),                      \
                    offsetof(struct lapack_call, field), __VA_ARGS__},
const struct lapack_argument lapack_arguments[ARG_COUNT] = {
#include "lapack_arguments.def"
};

/* The words of the rows. */
#define ARGUMENT(NAME, ...) NAME = ARG_##NAME,
enum {
#include "lapack_arguments.def"
};
#define ARGUMENTS(...) (__VA_ARGS__)
#define IN_BRACES(...)                                                                             \
    { __VA_ARGS__ }
#define VALID(condition) (condition)
#define WORKSPACE(...) ((struct workspace_sizes){__VA_ARGS__})
#define NO_WORKSPACE WORKSPACE(0)
#define BLOCKS_FIT(count)                                                                          \
    (call->block >= 1 && call->block <= max64(count, 1) && call->ldt >= call->block)
#define FLOPS(count) (count)
#define QR_FLOPS (2 * s * s * (3 * l - s) / 3)
#define FORMING_Q_FLOPS (k * (4 * m * n - 2 * (m + n) * k + 4 * k * k / 3))
#define SCHUR_FLOPS ((sides > 0 ? 25 : 10) * n * n * n)
#define VECTORS_FLOPS (sides * 2 * s * s * (6 * l - s) / 3)

/* In a product with Q, `order` is that of Q, and `other` is C's other size. */
#define SIZES_AS(type, call)                                                                       \
    __attribute__((unused)) const type m = (type)(call)->m, n = (type)(call)->n,                   \
                                       k = (type)(call)->k, nrhs = (type)(call)->nrhs,             \
                                       s = m < n ? m : n, l = m < n ? n : m,                       \
                                       order = (type)lapack_q_order(call),                         \
                                       other = (call)->right ? m : n

#define LAPACK(NAME, name, ...) LAPACK_PAIR(NAME, name, NAME, name, __VA_ARGS__)
#define LAPACK_PAIR(NAME, name, COMPLEX_NAME, complex_name, kind, traits, arguments, ...)          \
    {#name, #complex_name, traits, IN_BRACES arguments},
const struct lapack_row lapack_rows[LAPACK_OPERATION_COUNT] = {
#include "lapack.def"
};

#define LAPACK(NAME, name, kind, traits, arguments, ...)                                           \
    _Static_assert(sizeof((uint8_t[])IN_BRACES arguments) <= MOST_ARGUMENTS,                       \
                   #name " has too many arguments");
#include "lapack.def"

bool lapack_takes(const struct lapack_call *call, enum argument_name argument) {
    return memchr(lapack_rows[call->operation].arguments, argument, MOST_ARGUMENTS) != NULL;
}

void lapack_complete(struct lapack_call *call) {
    struct spectrum *s = &call->spectrum;
    if (!lapack_takes(call, ARG_M))
        call->m = call->n;
    if (!lapack_takes(call, ARG_LDA))
        call->lda = call->ldb = call->m;
    if (call->operation == LAPACK_QRSL)
        call->nrhs = 1;
    call->norm_kind %= NORM_FROBENIUS + 1;
    if (lapack_takes(call, ARG_JOBUVT))
        s->jobs[0] = s->jobs[1] = s->both_jobs;
    if (s->both_jobs == VECTORS_OVER_A)
        s->jobs[call->m >= call->n] = VECTORS_ALL;
    if (lapack_is(call, SCHUR_DRIVER))
        describe_driver_steps(call);
}

/* NOLINTBEGIN(bugprone-branch-clone) */

bool lapack_is_valid(const struct lapack_call *call) {
    SIZES_AS(int64_t, call);
    int64_t lda = call->lda, ldb = call->ldb;
    switch (call->operation) {
#define LAPACK(NAME, name, kind, traits, arguments, valid, ...)                                    \
    case LAPACK_##NAME:                                                                            \
        return valid;
#include "lapack.def"
    default:
        return false;
    }
}

struct workspace_sizes lapack_least_workspace(const struct lapack_call *call) {
    SIZES_AS(double, call);
    bool is_complex = type_form(call->type) == IN_COMPLEX;
    switch (call->operation) {
#define LAPACK(NAME, name, kind, traits, arguments, valid, workspace, flops)                       \
    case LAPACK_##NAME:                                                                            \
        return workspace;
#include "lapack.def"
    default:
        return NO_WORKSPACE;
    }
}

#define CASE_OF_FLOPS(NAME, name, kind, traits, arguments, valid, workspace, flops)                \
    case LAPACK_##NAME:                                                                            \
        return flops;

static double real_flops(const struct lapack_call *call) {
    SIZES_AS(double, call);
    double sides = !!call->spectrum.jobs[0] + !!call->spectrum.jobs[1];
    switch (call->operation) {
#define LAPACK CASE_OF_FLOPS
#include "lapack.def"
    default:
        return 0;
    }
}

double lapack_flops(const struct lapack_call *call) {
    return real_flops(call) * (type_form(call->type) == IN_COMPLEX ? 4 : 1);
}

static uint64_t most_real_flops(enum lapack_operation operation, const uint64_t sizes[SIZE_COUNT]) {
    uint64_t n = sizes[N - M], m = sizes[0] ?: n, k = sizes[K - M], nrhs = sizes[NRHS - M];
    uint64_t s = m < n ? m : n, l = m + n - s, other = 0, sides = 2;
    switch (operation) {
#define LAPACK CASE_OF_FLOPS
#include "lapack.def"
    default:
        return 0;
    }
}

uint64_t lapack_most_volume(enum lapack_operation operation, enum element_type type,
                            const uint64_t sizes[SIZE_COUNT]) {
    return most_real_flops(operation, sizes) * (type_form(type) == IN_COMPLEX ? 4 : 1) / 2;
}

/* NOLINTEND(bugprone-branch-clone) */
