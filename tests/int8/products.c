/* products ROUTINE PATTERN M N K: dgemm or zgemm of each kind of input that matches, against sums
 * in long double. With no arguments, lists the kinds that fixed point alone gets wrong. */
#include <float.h>
#include <fnmatch.h>
#include <math.h>

#include "tests/support/check.h"
#include "tests/support/example.h"

#define UNIT_ROUNDOFF (DBL_EPSILON / 2)
enum { LEFT, RIGHT, MOST_CHECKED_TERMS = 1 << 27 };

/* A real number of one operand, which is seen as rows x depth. */
struct place {
    int side, row, depth, part, k;
    struct random *random;
};

static double uniform(struct place at) {
    return random_real(at.random) / 3; /* so that every bit is in use */
}

static double positive(struct place at) {
    return fabs(uniform(at));
}

static double lognormal(struct place at) {
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += random_real(at.random);
    return exp(1.5 * sum);
}

static double graded_rows(struct place at) {
    return ldexp(uniform(at), at.row * 37 % 800 - 400);
}

static double subnormal_by_huge(struct place at) {
    return ldexp(uniform(at), at.side == LEFT ? -1018 - at.row % 3 : 1000);
}

static double least_subnormals(struct place at) {
    return at.side == LEFT ? ldexp(uniform(at), -1022 - at.row % 50) : subnormal_by_huge(at);
}

static double integer_of(struct place at, int bits) {
    return trunc(ldexp(random_real(at.random), bits));
}

static double wide_integers(struct place at) {
    return integer_of(at, 1 + at.row % 44);
}

/* Parallel rows, of every size within a binade, fill the range of the moduli. */
static double parallel_rows(struct place at) {
    return (at.row % 2 ? -1 : 1) * (0x1p40 + at.row % 61 * 0x1.0c6f7p34 + integer_of(at, 8));
}

static double small_integers(struct place at) {
    return integer_of(at, 4);
}

static double wide_rows(struct place at) {
    return ldexp(uniform(at), random_between(at.random, -300, 300));
}

static double graded_depth(struct place at) {
    return ldexp(uniform(at), (at.side == LEFT ? 40 : -40) * at.depth / at.k);
}

/* Large terms cancel in pairs, and what is left is far below the rounding of their rows. */
static double cancellation(struct place at) {
    if (at.depth >= 4)
        return uniform(at);
    if (at.depth / 2 == at.side)
        return at.depth % 2 ? 0x1p40 : -0x1p40;
    return 0x1p-38;
}

static double sparse(struct place at) {
    return random_between(at.random, 0, 19) ? 0 : ldexp(uniform(at), -(at.depth * 7 % 16));
}

static double banded(struct place at) {
    int distance = abs(at.row % at.k - at.depth);
    return distance > 30 ? 0 : ldexp(uniform(at), -distance);
}

/* Lower by upper, as in L * U, with dominant diagonals. */
static double triangular(struct place at) {
    return at.depth > at.row ? 0 : ldexp(uniform(at), at.depth == at.row ? 0 : -20);
}

/* Only one row of C needs FP64, and only in some columns. */
static double one_huge_entry(struct place at) {
    if (at.depth == 5 && at.side == RIGHT && at.row % 128 == 3)
        return 0;
    return at.depth == 5 && at.side == LEFT && at.row == 66 ? 1e30 : uniform(at);
}

static double permutation(struct place at) {
    if (at.side == RIGHT)
        return ldexp(uniform(at), at.depth == 3 ? -9 : 0);
    return at.part == 0 && at.depth == (at.row * 5 + 3) % at.k;
}

static double identity(struct place at) {
    at.side = !at.side;
    return at.side == RIGHT ? permutation(at) : at.part == 0 && at.depth == at.row % at.k;
}

/* The worst case for the proof. A 1, which meets a zero, makes the unit of its row 2^-61, and the
 * rest of the row is lost but for one element. That halves from one patch to the next. */
static double aligned_errors(struct place at) {
    if (at.part || (at.side == RIGHT && at.depth == at.k - 1))
        return 0;
    if (at.depth == at.k - 2)
        return at.side == LEFT ? ldexp(1, -2 - at.row / 64 % 8) : 1;
    return at.side == RIGHT || at.depth == at.k - 1 ? 1 : 0x1.fp-63;
}

static double aligned_errors_right(struct place at) {
    at.side = !at.side;
    return aligned_errors(at);
}

static double not_finite(struct place at) {
    static const double specials[] = {INFINITY, NAN, -INFINITY};
    bool is_special = at.row % 100 == 70 - 65 * at.side && at.depth == at.row % 7;
    return is_special ? specials[(at.row / 100 + at.side) % 3] : at.depth == 5 ? 0 : uniform(at);
}

/* Some rows' sums overflow, and some lie just below that. */
static double near_overflow(struct place at) {
    return at.part ? 0 : ldexp(1 + positive(at), at.side == RIGHT ? 500 : 495 + at.row / 4 % 32);
}

static double near_underflow(struct place at) {
    return ldexp(uniform(at), at.side == RIGHT ? -500 : -390 - at.row % 190);
}

enum expectation {
    CLOSER,    /* than half the error of a loop in FP64, which shows that INT8 was used */
    ROUNDED,   /* the exact sum of integers, rounded once */
    EXACT,     /* or right, if it is not finite */
    BOUNDED,   /* by n * u * |A||B|, for n terms that are not zero, and by underflow */
    ROOT_BOUND /* the same with sqrt(n), for sums that FP64 gets nearly right */
};

static const struct kind {
    const char *name;
    double (*element)(struct place at);
    enum expectation expectation;
    bool needs_proof;
} kinds[] = {
#define KIND(name, ...)                                                                            \
    { #name, name, __VA_ARGS__ }
    KIND(uniform, CLOSER),
    KIND(positive, CLOSER),
    KIND(lognormal, CLOSER),
    KIND(graded_rows, CLOSER),
    KIND(subnormal_by_huge, CLOSER),
    KIND(wide_integers, ROUNDED),
    KIND(parallel_rows, ROUNDED),
    KIND(small_integers, EXACT),
    KIND(least_subnormals, BOUNDED),
    KIND(not_finite, BOUNDED),
    KIND(near_overflow, BOUNDED),
    KIND(near_underflow, BOUNDED),
    KIND(permutation, EXACT, true),
    KIND(identity, EXACT, true),
    KIND(wide_rows, BOUNDED, true),
    KIND(graded_depth, BOUNDED, true),
    KIND(cancellation, BOUNDED, true),
    KIND(sparse, BOUNDED, true),
    KIND(banded, BOUNDED, true),
    KIND(triangular, BOUNDED, true),
    KIND(one_huge_entry, BOUNDED, true),
    KIND(aligned_errors, ROOT_BOUND, true),
    KIND(aligned_errors_right, ROOT_BOUND, true),
};

static int parts;

/* Depth is the contiguous direction. */
static struct stored operand_of(const struct kind *kind, char format, int side, int rows, int k) {
    struct random random = {(uint64_t)side + 1};
    struct stored x = stored_new(format, k, rows, false, 0, false, 0);
    double *next = (double *)x.data;
    for (int row = 0; row < rows; row++)
        for (int l = 0; l < k * parts; l++)
            *next++ = kind->element((struct place){side, row, l / parts, l % parts, k, &random});
    return x;
}

struct reference {
    long double sum, magnitude;
    __int128 integer;
    double plain;
    int terms;
};

static struct reference reference_of(const double *a, const double *b, int reals, int part,
                                     bool is_integer) {
    struct reference r = {0};
    for (int l = 0; l < reals; l++) {
        double x = !part && l % parts ? -a[l] : a[l], y = b[l ^ part];
        r.sum += (long double)x * y;
        r.magnitude += fabsl((long double)x * y);
        r.plain = fma(x, y, r.plain);
        r.terms += x != 0 && y != 0;
        if (is_integer)
            r.integer += (__int128)(int64_t)x * (int64_t)y;
    }
    return r;
}

static bool is_right(enum expectation expectation, double c, const struct reference *r) {
    if (!isfinite(r->plain) && parts == 2)
        return !isfinite(c);
    if (!isfinite(r->plain))
        return isnan(r->plain) ? isnan(c) : c == r->plain;
    if (expectation == ROUNDED || expectation == EXACT)
        return c == (expectation == EXACT ? r->sum : (double)r->integer);
    double roundings = expectation == ROOT_BOUND ? sqrt(r->terms) : r->terms;
    return fabsl(c - r->sum) <= roundings * (UNIT_ROUNDOFF * 1.001 * r->magnitude + 0x1p-1075L);
}

static void check(const struct kind *kind, const struct example *e) {
    int64_t entries = (int64_t)e->m * e->n * parts, reals = (int64_t)e->k * parts;
    int64_t stride = entries * reals / MOST_CHECKED_TERMS * 2 + 1;
    long double ours = 0, plain = 0;
    for (int64_t at = 0; at < entries; at += stride) {
        int64_t i = at / parts % e->m, j = at / parts / e->m;
        double c = ((const double *)e->c.data)[at];
        const double *a = (const double *)e->a.data + i * reals;
        const double *b = (const double *)e->b.data + j * reals;
        int part = (int)(at % parts);
        struct reference r = reference_of(a, b, (int)reals, part, kind->expectation == ROUNDED);

        /* As in the reference BLAS, a complex alpha of 1 mixes the parts. */
        if (parts == 2 && isnan(c) && !isfinite(reference_of(a, b, (int)reals, !part, false).plain))
            continue;
        if (!is_right(kind->expectation, c, &r)) {
            printf("%s, %s: entry %ld, %ld is %a, not %La\n", e->routine, kind->name, i, j, c,
                   r.sum);
            exit(1);
        }
        ours += fabsl(c - r.sum) / r.magnitude;
        plain += fabsl(r.plain - r.sum) / r.magnitude;
    }
    if (kind->expectation == CLOSER) {
        printf("%s, %s: %.2Lf of FP64's mean error\n", e->routine, kind->name, ours / plain);
        CHECK(ours < plain / 2);
    }
}

static int number(const char *text) {
    return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv) {
    for (int i = 0; argc == 1 && i < COUNT(kinds); i++)
        if (kinds[i].needs_proof)
            puts(kinds[i].name);
    if (argc == 1)
        return 0;
    CHECK(argc == 6);
    char format = *argv[1];
    int calls = 0;
    parts = format == 'z' ? 2 : 1;
    for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
        if (fnmatch(argv[2], kind->name, FNM_EXTMATCH) != 0)
            continue;
        struct example e = {argv[1],
                            .transa = 'T',
                            .transb = 'N',
                            .m = number(argv[3]),
                            .n = number(argv[4]),
                            .k = number(argv[5]),
                            .alpha = 1};
        e.a = operand_of(kind, format, LEFT, e.m, e.k);
        e.b = operand_of(kind, format, RIGHT, e.n, e.k);
        e.c = stored_new(format, e.m, e.n, false, 0, false, 0);
        example_call(&e);
        check(kind, &e);
        example_free(&e);
        calls++;
    }
    CHECK(calls > 0);
    return 0;
}
