/* Holds a LAPACK result to the bounds of its error analysis. They are componentwise, so that no
 * scaling can hide an error, and no inverted block could meet them. OpenBLAS meets them too. */
#include <math.h>
#include <sys/param.h>

#include "check.h"
#include "problem.h"

/* A matrix that was multiplied out, and the same product of absolute values. */
struct product {
    struct values value, size;
};

static void require(const struct problem *p, bool condition, const char *what) {
    if (!condition)
        printf("%s: %s wide=%d kind=%c m=%d n=%d nrhs=%d uplo=%c trans=%c diag=%c padding=%d "
               "info=%d, expected %d\n",
               what, p->routine, p->wide, p->kind, p->m, p->n, p->nrhs, p->uplo, p->trans, p->diag,
               p->padding, p->info, p->expected_info);
    CHECK(condition);
}

static double unit_of(const struct problem *p) {
    return strchr("dz", *p->routine) ? 0x1p-53 : 0x1p-24;
}

static struct values absolute(struct values x) {
    struct values y = values_new(x.rows, x.cols);
    for (int i = 0; i < x.rows * x.cols; i++)
        y.at[i] = fabs(creal(x.at[i])) + fabs(cimag(x.at[i]));
    return y;
}

/* These take over their arguments. */

static struct product exactly(struct values x) {
    return (struct product){x, absolute(x)};
}

static void product_free(struct product x) {
    free(x.value.at);
    free(x.size.at);
}

static struct product times(struct product x, struct product y) {
    struct product z = exactly(values_new(x.value.rows, y.value.cols));
    values_add_product(z.value, NULL, 1, x.value, y.value);
    values_add_product(z.size, NULL, 1, x.size, y.size);
    product_free(x);
    product_free(y);
    return z;
}

static struct product op_of(struct product x, char op) {
    struct product y = {values_op(x.value, op), values_op(x.size, op)};
    product_free(x);
    return y;
}

static void require_close(const struct problem *p, struct product found, struct values expected) {
    double tolerance = (8 + 2 * sqrt(MIN(p->m, p->n))) * unit_of(p);
    for (int j = 0; j < found.value.cols; j++) {
        for (int i = 0; i < found.value.rows; i++) {
            double error = cabs(AT(found.value, i, j) - AT(expected, i, j));
            double bound = tolerance * creal(AT(found.size, i, j));
            if (error <= bound && isfinite(bound))
                continue;
            printf("at %d, %d: the residual is %g, over %g\n", i, j, error, bound);
            require(p, false, "a wrong entry");
        }
    }
    product_free(found);
    free(expected.at);
}

/* The lower or upper part of a corner of x. */
static struct values triangle(struct values x, int rows, int cols, char uplo, char diag) {
    struct values t = values_new(rows, cols);
    for (int j = 0; j < cols; j++)
        for (int i = 0; i < rows; i++)
            if (i == j || (i > j) == (uplo == 'L'))
                AT(t, i, j) = i == j && diag == 'U' ? 1 : AT(x, i, j);
    return t;
}

static struct values hermitian(struct values x, int n, char uplo) {
    struct values h = triangle(x, n, n, uplo, 'N');
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            if (i != j && (i > j) != (uplo == 'L'))
                AT(h, i, j) = conj(AT(h, j, i));
    return h;
}

static struct values identity(int n) {
    struct values x = values_new(n, n);
    for (int i = 0; i < n; i++)
        AT(x, i, i) = 1;
    return x;
}

/* The matrix that the factors in `a` stand for. For Cholesky, its first n rows and columns. */
static struct product multiplied_out(const struct problem *p, struct values a, int n) {
    if (problem_is(p, "trtrs trtri"))
        return exactly(triangle(a, n, n, p->uplo, p->diag));
    if (problem_is(p, "potrf potrs posv potri")) {
        struct product t = exactly(triangle(a, n, n, p->uplo, 'N'));
        struct product adjoint = exactly(values_op(t.value, 'C'));
        return p->uplo == 'L' ? times(t, adjoint) : times(adjoint, t);
    }
    int steps = MIN(p->m, p->n);
    struct values l = triangle(a, p->m, steps, 'L', 'U');
    for (int i = 0; i < p->m * steps; i++)
        require(p, cabs(l.at[i]) <= (strchr("cz", *p->routine) ? 1.4143 : 1),
                "no partial pivoting");
    for (int i = steps - 1; i >= 0; i--) {
        int other = problem_pivot(p, i) - 1;
        require(p, i <= other && other < p->m, "a pivot out of range");
        for (int j = 0; j < steps; j++) {
            double complex x = AT(l, i, j);
            AT(l, i, j) = AT(l, other, j);
            AT(l, other, j) = x;
        }
    }
    return times(exactly(l), exactly(triangle(a, steps, p->n, 'U', 'N')));
}

/* A product of two inverted factors is only normwise stable, once the diagonal is scaled to one. */
static void verify_potri(const struct problem *p, struct values inverse) {
    struct product a = multiplied_out(p, p->given_a, p->n);
    double *scales = calloc((size_t)p->n + 1, sizeof *scales), largest = 0;
    for (int i = 0; i < p->n; i++) {
        scales[i] = sqrt(creal(AT(a.value, i, i)));
        require(p, cimag(AT(inverse, i, i)) == 0, "the diagonal is not real");
    }
    struct product one = times(a, exactly(hermitian(inverse, p->n, p->uplo)));
    for (int i = 0; i < p->n * p->n; i++)
        largest = fmax(largest, creal(one.size.at[i]) * (scales[i / p->n] / scales[i % p->n]));
    for (int i = 0; i < p->n * p->n; i++)
        one.size.at[i] = largest * (scales[i % p->n] / scales[i / p->n]);
    require_close(p, one, identity(p->n));
    free(scales);
}

/* Reads a result, and checks that every byte around it is as it was. */
static struct values load(const struct problem *p, const struct stored *x, int rows, int cols) {
    struct values found = values_new(rows, cols);
    char *rest = memcpy(malloc(x->mapped + 1), x->pages, x->mapped);
    for (int j = 0; j < cols; j++) {
        for (int i = 0; i < rows; i++) {
            if (x == &p->a && !problem_uses_entry(p, i, j))
                continue;
            AT(found, i, j) = element_load(x->format, stored_at(x, i, j));
            require(p, isfinite(cabs(AT(found, i, j) / 2)), "an entry is not finite");
            memset(rest + ((char *)stored_at(x, i, j) - x->pages), 0xff, element_size(x->format));
        }
    }
    for (size_t i = 0; i < x->mapped; i++)
        require(p, rest[i] == (char)0xff, "a byte outside the result was written");
    free(rest);
    return found;
}

static void verify_factors(const struct problem *p, struct values a) {
    bool cholesky = problem_is(p, "potrf posv");
    int n = cholesky && p->info ? p->info - 1 : p->n;
    require_close(p, multiplied_out(p, a, n),
                  cholesky ? hermitian(p->given_a, n, p->uplo) : values_op(p->given_a, 'N'));
}

static void verify_solution(const struct problem *p, struct values a, struct values x) {
    if (p->info) {
        size_t bytes = sizeof *x.at * (size_t)p->n * (size_t)p->nrhs;
        require(p, memcmp(x.at, p->given_b.at, bytes) == 0, "B was written");
        return;
    }
    struct product op =
        op_of(multiplied_out(p, a, p->n), (char)(problem_is(p, "getrs trtrs") ? p->trans : 'N'));
    require_close(p, times(op, exactly(values_op(x, 'N'))), values_op(p->given_b, 'N'));
}

/* As LAPACK's, our inverses have a small residual on the left. */
static void verify_inverse(const struct problem *p, struct values a) {
    if (problem_is(p, "potri")) {
        verify_potri(p, a);
        return;
    }
    struct values x =
        problem_is(p, "getri") ? values_op(a, 'N') : triangle(a, p->n, p->n, p->uplo, p->diag);
    require_close(p, times(exactly(x), multiplied_out(p, p->given_a, p->n)), identity(p->n));
}

/* Rounding in FP64 is too fine to change the choice among random pivots. */
static void compare_with_openblas(const struct problem *p, bool pivots_only) {
    struct problem own = *p;
    problem_prepare(&own);
    problem_call_openblas(&own);
    require(p,
            pivots_only ? memcmp(own.pivots.data, p->pivots.data, p->pivots.bytes) == 0
                        : problem_same_results(&own, p),
            "OpenBLAS differs");
    problem_free(&own);
}

void problem_verify(const struct problem *p) {
    bool factors = problem_is(p, "getrf gesv potrf posv");
    if (p->kind == NOT_FINITE || (p->kind == SINGULAR && !factors)) {
        compare_with_openblas(p, false);
        return;
    }
    require(p, p->info == p->expected_info, "the wrong info");
    if (p->kind == PLAIN && problem_is(p, "getrf") && unit_of(p) < 1e-10)
        compare_with_openblas(p, true);

    struct values a = load(p, &p->a, p->m, p->n), x = load(p, &p->b, p->n, p->nrhs);
    if (factors)
        verify_factors(p, a);
    if (p->nrhs)
        verify_solution(p, a, x);
    if (problem_is(p, "getri potri trtri"))
        verify_inverse(p, a);
    free(a.at);
    free(x.at);
}
