#include "example.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "check.h"

#define FOUR(name) "s" name, "d" name, "c" name, "z" name
/* clang-format off */
const char *const example_routines[] = {
    FOUR("gemm"), "hgemm", "shgemm", "sbgemm", "gemm_f16f16f32", "gemm_bf16bf16f32",
    FOUR("gemmt"), FOUR("gemmtr"), FOUR("symm"), "chemm", "zhemm", FOUR("syrk"), "cherk", "zherk",
    FOUR("syr2k"), "cher2k", "zher2k", FOUR("trmm"), FOUR("trsm"), NULL};
/* clang-format on */

static bool is_mixed(const struct example *e) {
    return e->routine[0] == 'g' || !strcmp(e->routine, "shgemm") || !strcmp(e->routine, "sbgemm");
}

const char *example_operation(const struct example *e) {
    return is_mixed(e) ? "gemm" : e->routine + 1;
}

char example_input_format(const struct example *e) {
    if (is_mixed(e))
        return strchr(e->routine, 'b') ? 'b' : 'h';
    return e->routine[0];
}

char example_output_format(const struct example *e) {
    if (is_mixed(e))
        return 's';
    return e->routine[0];
}

bool example_is(const struct example *e, const char *operations) {
    char list[64], word[16];
    snprintf(list, sizeof list, " %s ", operations);
    snprintf(word, sizeof word, " %s ", example_operation(e));
    return strstr(list, word) != NULL;
}

static bool is_complex(const struct example *e) {
    return strchr("cz", e->routine[0]) != NULL;
}

static double complex random_scalar(struct random *random, bool may_be_complex) {
    static const double choices[] = {1, 1, 1, -1, 2, -0.5, 0.25, -2};
    double real = choices[random_between(random, 0, 7)];
    return may_be_complex ? real + random_between(random, -1, 1) * I : real;
}

struct example example_random(const char *routine, int largest, uint64_t seed) {
    struct random generator = {seed}, *r = &generator;
    struct example e = {.routine = routine, .seed = random_bits(r)};
    e.cblas = random_between(r, 0, 2) || routine[0] == 'g';
    e.row_major = e.cblas && random_between(r, 0, 1);
    e.alias = random_between(r, 0, 1) ? 0 : random_between(r, 0, 3);
    e.side = random_letter(r, "LR");
    e.uplo = random_letter(r, "UL");
    e.diag = random_letter(r, "NU");
    e.transa = random_letter(r, example_is(&e, "herk her2k")                     ? "NC"
                                : example_is(&e, "syrk syr2k") && is_complex(&e) ? "NT"
                                                                                 : "NTC");
    e.transb = random_letter(r, "NTC");
    bool deep = random_between(r, 0, 7) == 0;
    e.m = random_extent(r, deep ? largest / 3 + 1 : largest);
    e.n = random_extent(r, deep ? largest / 3 + 1 : largest);
    e.k = random_extent(r, deep ? largest * 6 : largest);
    e.alpha =
        random_between(r, 0, 19) ? random_scalar(r, is_complex(&e) && !example_is(&e, "herk")) : 0;
    e.beta = random_between(r, 0, 2)
                 ? random_scalar(r, is_complex(&e) && !example_is(&e, "herk her2k"))
                 : 0;
    e.data = (enum data)(random_between(r, 0, 4) / 2);
    e.padding = random_between(r, 0, 1) ? random_between(r, 1, 9) : 0;
    e.overlap = random_between(r, 0, 1) ? APART : (enum overlap)random_between(r, 1, 2);
    if (e.overlap != APART && random_between(r, 0, 1))
        example_make_gram(&e);
    return e;
}

void example_make_gram(struct example *e) {
    e->m = e->n;
    e->transb = (char)(e->transa != 'N' ? 'N' : e->transb == 'N' ? 'T' : e->transb);
}

static struct values random_values(const struct example *e, struct random *random, char format,
                                   int rows, int cols) {
    struct values x = values_new(rows, cols);
    int count = rows * cols;
    for (int i = 0; i < count; i++) {
        double complex value =
            complex_of(random_real(random), is_complex(e) ? random_real(random) : 0);
        char element[16];
        if (e->data == INTEGERS)
            value = complex_of(rint(8 * creal(value)), rint(8 * cimag(value)));
        element_store(format, element, value);
        x.at[i] = element_load(format, element);
    }
    for (int i = 0; e->data == SPECIALS && count && i < 2; i++)
        x.at[random_between(random, 0, count - 1)] = i ? NAN : -INFINITY;
    return x;
}

static bool in_triangle(const struct example *e, int i, int j) {
    return e->uplo == 'L' ? i >= j : i <= j;
}

/* Everything that the routine must not use stays a NaN. */
static struct stored store(const struct example *e, char format, struct values x, bool triangle,
                           bool hermitian, bool unit) {
    struct stored stored =
        stored_new(format, x.rows, x.cols, e->row_major, e->padding, e->seed & 1, e->gap);
    for (int j = 0; j < x.cols; j++)
        for (int i = 0; i < x.rows; i++)
            if ((!triangle || in_triangle(e, i, j)) && !(unit && i == j))
                element_store(format, stored_at(&stored, i, j),
                              hermitian && i == j ? complex_of(creal(AT(x, i, j)), NAN)
                                                  : AT(x, i, j));
    return stored;
}

/* Stores a matrix whose op is rows x cols, and returns that op. */
static struct values general_operand(const struct example *e, struct random *random,
                                     struct stored *stored, char op, int rows, int cols) {
    char format = example_input_format(e);
    struct values x =
        random_values(e, random, format, op == 'N' ? rows : cols, op == 'N' ? cols : rows);
    *stored = store(e, format, x, false, false, false);
    struct values result = values_op(x, op);
    free(x.at);
    return result;
}

static struct values op_of_part(struct values x, int corner, char op, int rows, int cols) {
    struct values part = op == 'N' ? values_new(rows, cols) : values_new(cols, rows);
    for (int j = 0; j < part.cols; j++)
        for (int i = 0; i < part.rows; i++)
            AT(part, i, j) = AT(x, corner + i, corner + j);
    struct values result = values_op(part, op);
    free(part.at);
    return result;
}

/* Stores A and B, whose ops are m x k and rows x cols, apart or as two parts of one matrix. */
static void two_operands(struct example *e, struct random *random, char op, int rows, int cols,
                         struct values *a, struct values *b) {
    if (e->overlap == APART) {
        *a = general_operand(e, random, &e->a, e->transa, e->m, e->k);
        *b = general_operand(e, random, &e->b, op, rows, cols);
        return;
    }
    int shift = e->overlap == SHIFTED;
    int height = MAX(e->transa == 'N' ? e->m : e->k, op == 'N' ? rows : cols);
    int width = MAX(e->transa == 'N' ? e->k : e->m, op == 'N' ? cols : rows);
    struct values whole = general_operand(e, random, &e->a, 'N', height + 1, width + 1);
    e->b = e->a;
    e->b.data = stored_at(&e->a, shift, shift);
    e->b.pages = NULL;
    *a = op_of_part(whole, 0, e->transa, e->m, e->k);
    *b = op_of_part(whole, shift, op, rows, cols);
    free(whole.at);
}

static struct values square_operand(struct example *e, struct random *random) {
    bool hermitian = example_is(e, "hemm"), triangular = example_is(e, "trmm trsm");
    bool unit = triangular && e->diag == 'U', solves = example_is(e, "trsm");
    struct values x = random_values(e, random, example_input_format(e), e->k, e->k);
    for (int j = 0; j < e->k; j++) {
        for (int i = 0; i < e->k; i++) {
            /* Small enough that the solution cannot overflow, though it may be ill-conditioned. */
            if (solves && e->data != INTEGERS && i != j)
                AT(x, i, j) *= ldexp(4, -ilogb(e->k) / 2 - 2 * (e->k > 500));
            if (!in_triangle(e, i, j))
                AT(x, i, j) = triangular ? 0 : hermitian ? conj(AT(x, j, i)) : AT(x, j, i);
        }
        if (solves && e->data == INTEGERS)
            AT(x, j, j) = (j % 2 ? -2 : 1) * (is_complex(e) && j % 3 ? I : 1);
        else if (solves)
            AT(x, j, j) = complex_of(j % 2 ? -1.25 : 1.5, cimag(AT(x, j, j)));
        AT(x, j, j) = unit ? 1 : hermitian ? creal(AT(x, j, j)) : AT(x, j, j);
    }
    e->a = store(e, example_input_format(e), x, true, hermitian, unit);
    struct values result = values_op(x, (char)(triangular ? e->transa : 'N'));
    free(x.at);
    return result;
}

static void add_sided(const struct example *e, struct values sum, double *bound,
                      double complex alpha, struct values square, struct values other) {
    values_add_product(sum, bound, alpha, e->side == 'L' ? square : other,
                       e->side == 'L' ? other : square);
}

/* trsm's `expected` is alpha * B, to compare with A times the result. Its integer solution is
 * chosen first, so that every step of any substitution is exact. */
static void prepare_in_place(struct example *e, struct random *random) {
    char format = example_input_format(e);
    e->triangle = square_operand(e, random);
    struct values b = random_values(e, random, format, e->m, e->n);
    if (example_is(e, "trmm")) {
        add_sided(e, e->expected, e->bound, e->alpha, e->triangle, b);
    } else {
        if (e->data == INTEGERS) {
            add_sided(e, e->expected, e->bound, 1, e->triangle, b);
            memcpy(b.at, e->expected.at, sizeof *b.at * (size_t)e->m * (size_t)e->n);
        }
        for (int i = 0; i < e->m * e->n; i++)
            e->expected.at[i] = e->alpha * b.at[i];
    }
    e->c = store(e, format, b, false, false, false);
    free(b.at);
}

static void add_products(struct example *e, struct random *random) {
    bool hermitian = example_is(e, "herk her2k");
    struct values a, b = {0};
    if (example_is(e, "symm hemm")) {
        a = square_operand(e, random);
        b = general_operand(e, random, &e->b, 'N', e->m, e->n);
        if (e->alpha != 0)
            add_sided(e, e->expected, e->bound, e->alpha, a, b);
    } else if (example_is(e, "gemm gemmt gemmtr")) {
        two_operands(e, random, e->transb, e->k, e->n, &a, &b);
        if (e->alpha != 0)
            values_add_product(e->expected, e->bound, e->alpha, a, b);
    } else {
        if (example_is(e, "syr2k her2k"))
            two_operands(e, random, e->transa, e->n, e->k, &a, &b);
        else
            a = general_operand(e, random, &e->a, e->transa, e->n, e->k);
        for (int term = 0; e->alpha != 0 && term < (b.at ? 2 : 1); term++) {
            struct values right = values_op(b.at && !term ? b : a, hermitian ? 'C' : 'T');
            values_add_product(e->expected, e->bound, term && hermitian ? conj(e->alpha) : e->alpha,
                               term ? b : a, right);
            free(right.at);
        }
    }
    free(a.at);
    free(b.at);
}

static bool writes_triangle(const struct example *e) {
    return !example_is(e, "gemm symm hemm trmm trsm");
}

static void prepare_update(struct example *e, struct random *random) {
    bool keeps_c = e->beta == 1 && (e->alpha == 0 || e->k == 0),
         hermitian = example_is(e, "herk her2k");
    add_products(e, random);
    struct values c = random_values(e, random, example_output_format(e), e->m, e->n);
    for (int i = 0; hermitian && i < e->n; i++)
        AT(c, i, i) = creal(AT(c, i, i));
    e->c = store(e, example_output_format(e), c, writes_triangle(e), hermitian && !keeps_c, false);
    if (e->beta == 0)
        memset(e->c.data, 0xff, e->c.bytes);
    for (int i = 0; e->beta != 0 && i < e->m * e->n; i++) {
        e->expected.at[i] += e->beta * c.at[i];
        e->bound[i] += 2 * cabs(e->beta) * cabs(c.at[i]);
    }
    free(c.at);
}

void example_prepare(struct example *e) {
    struct random random = {e->seed};
    if (writes_triangle(e))
        e->m = e->n;
    if (example_is(e, "symm hemm trmm trsm"))
        e->k = e->side == 'L' ? e->m : e->n;
    if (example_is(e, "trmm trsm") && e->data == SPECIALS) /* specials.c has those */
        e->data = REALS;
    e->expected = values_new(e->m, e->n);
    e->bound = calloc((size_t)e->m * (size_t)e->n + 1, sizeof *e->bound);
    if (example_is(e, "trmm trsm"))
        prepare_in_place(e, &random);
    else
        prepare_update(e, &random);
    stored_protect(&e->a, e->alpha == 0 ? PROT_NONE : PROT_READ);
    if (e->b.pages)
        stored_protect(&e->b, e->alpha == 0 ? PROT_NONE : PROT_READ);
}

static bool is_right(const struct example *e, double complex found, double complex expected,
                     double bound) {
    char format = e->c.format, element[16];
    if (!isfinite(bound))
        return !isfinite(creal(found)) || !isfinite(cimag(found));
    if (e->data == INTEGERS) {
        element_store(format, element, expected);
        return found == element_load(format, element);
    }
    double unit = format == 'd' || format == 'z' ? 0x1p-53 : 0x1p-24;
    double last_rounding = format == 'h' ? 0x1p-11 * cabs(expected) + 0x1p-25 : 0;
    return cabs(found - expected) <= (8 + 2 * sqrt(e->k)) * unit * bound + last_rounding;
}

static void fail(const struct example *e, const char *what) {
    printf("%s: %s%s alias=%d row_major=%d side=%c uplo=%c trans=%c%c diag=%c m=%d n=%d k=%d "
           "alpha=%g%+gi beta=%g%+gi data=%d overlap=%d padding=%d\n",
           what, e->cblas ? "cblas_" : "", e->routine, e->alias, e->row_major, e->side, e->uplo,
           e->transa, e->transb, e->diag, e->m, e->n, e->k, creal(e->alpha), cimag(e->alpha),
           creal(e->beta), cimag(e->beta), e->data, e->overlap, e->padding);
    CHECK(!"the result is right");
}

void example_verify(const struct example *e) {
    bool triangle = writes_triangle(e), hermitian = example_is(e, "herk her2k");
    struct values found = values_new(e->m, e->n);
    for (int j = 0; j < e->n; j++) {
        for (int i = 0; i < e->m; i++) {
            if (triangle && !in_triangle(e, i, j))
                continue;
            AT(found, i, j) = element_load(e->c.format, stored_at(&e->c, i, j));
            memset(stored_at(&e->c, i, j), 0xff, element_size(e->c.format));
        }
        if (hermitian && cimag(AT(found, j, j)) != 0)
            fail(e, "the diagonal is not real");
    }
    for (size_t i = 0; i < e->c.mapped; i++)
        if (e->c.pages[i] != (char)0xff)
            fail(e, "a byte outside the result was written");

    if (example_is(e, "trsm")) {
        struct values solution = found;
        found = values_new(e->m, e->n);
        add_sided(e, found, e->bound, 1, e->triangle, solution);
        free(solution.at);
    }
    for (int j = 0; j < e->n; j++) {
        for (int i = 0; i < e->m; i++) {
            double complex x = AT(found, i, j), y = AT(e->expected, i, j);
            double bound = e->bound[i + (size_t)j * (size_t)e->m];
            bool may_be_special = e->data == SPECIALS || isfinite(bound);
            if ((triangle && !in_triangle(e, i, j)) || (may_be_special && is_right(e, x, y, bound)))
                continue;
            printf("at %d, %d: %.17g%+.17gi, not %.17g%+.17gi\n", i, j, creal(x), cimag(x),
                   creal(y), cimag(y));
            fail(e, "a wrong entry");
        }
    }
    free(found.at);
}

void example_free(const struct example *e) {
    stored_free(&e->a);
    stored_free(&e->b);
    stored_free(&e->c);
    free(e->expected.at);
    free(e->triangle.at);
    free(e->bound);
}

void example_run(struct example example) {
    example_prepare(&example);
    example_call(&example);
    example_verify(&example);
    example_free(&example);
}
