/* Random calls of each routine that can use a kept matrix. Level 2 is held against OpenBLAS. The
 * others take the GPU anyway, and must give the same bits with a copy as without. LARGEST is the
 * greatest order, and CALLS the count for each routine. */
#include <fenv.h>
#include <math.h>
#include <sys/param.h>

#include "array.h"
#include "tests/support/matrix.h"
#include "tests/support/problem.h"

enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102 };

struct level2 {
    const char *stem;
    char type, trans, uplo, diag;
    int order; /* CBLAS's, or zero for Fortran */
    int m, n, incx, incy;
    double complex alpha, beta;
    struct stored a, x, y; /* a triangle's routine has only y */
};

static bool is_general(const struct level2 *call) {
    return call->stem[0] == 'g';
}

static bool is_triangular(const struct level2 *call) {
    return call->stem[0] == 't';
}

struct words {
    const struct level2 *call;
    uintptr_t at[14];
    double reals[2];
    int count, real_count;
    _Alignas(16) char values[14][16];
};

static void add_pointer(struct words *words, const void *pointer) {
    words->at[words->count++] = (uintptr_t)pointer;
}

static void add_integer(struct words *words, int for_fortran, int for_cblas) {
    char *value = memcpy(words->values[words->count], &for_fortran, sizeof for_fortran);
    words->at[words->count++] = words->call->order ? (uintptr_t)for_cblas : (uintptr_t)value;
}

static void add_flag(struct words *words, char letter, const char *letters, int first_code) {
    add_integer(words, letter | 0x20, first_code + (int)(strchr(letters, letter) - letters));
}

static void add_scalar(struct words *words, double complex scalar) {
    bool by_value = words->call->order && strchr("sd", words->call->type);
    void *value =
        by_value ? (void *)&words->reals[words->real_count++] : words->values[words->count];
    element_store(words->call->type, value, scalar);
    if (!by_value)
        add_pointer(words, value);
}

static void call_in(void *library, const struct level2 *call, void *y) {
    struct words words = {call, {(uintptr_t)call->order}, .count = call->order != 0};
    if (!is_general(call))
        add_flag(&words, call->uplo, "UL", 121);
    if (is_general(call) || is_triangular(call))
        add_flag(&words, call->trans, "NTC", 111);
    if (is_triangular(call))
        add_flag(&words, call->diag, "NU", 131);
    if (is_general(call))
        add_integer(&words, call->m, call->m);
    add_integer(&words, call->n, call->n);
    if (!is_triangular(call))
        add_scalar(&words, call->alpha);
    add_pointer(&words, call->a.data);
    add_integer(&words, call->a.ld, call->a.ld);
    if (!is_triangular(call)) {
        add_pointer(&words, call->x.data);
        add_integer(&words, call->incx, call->incx);
        add_scalar(&words, call->beta);
    }
    add_pointer(&words, y);
    add_integer(&words, call->incy, call->incy);

    char name[24];
    snprintf(name, sizeof name, call->order ? "cblas_%c%s" : "%c%s_", call->type, call->stem);
    const uintptr_t *w = words.at;
    ((void (*)(uintptr_t, ...))dlsym(library, name))(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7],
                                                     w[8], w[9], w[10], w[11], words.reals[0],
                                                     words.reals[1]);
}

static double complex random_number(struct random *random) {
    double real = random_real(random);
    return complex_of(real, random_real(random));
}

static struct stored random_vector(struct random *random, char type, int count, int step) {
    struct stored x = stored_new(type, 1, count, false, abs(step) - 1, true, 128);
    for (int i = 0; i < count; i++)
        element_store(type, stored_at(&x, 0, i), random_number(random));
    return x;
}

/* All that must not be read is NaN: the other half, a unit diagonal, and y if beta is zero. */
static struct level2 random_level2(struct random *random, const char *stem, char type) {
    static const int steps[] = {1, 1, 1, -1, 3, -2};
    int largest = (int)setting("LARGEST", 400);
    struct level2 call = {stem, type};
    call.trans = random_letter(random, "NTC");
    call.uplo = random_letter(random, "UL");
    call.diag = random_letter(random, "NNU");
    call.order = (int[]){0, ROW_MAJOR, COLUMN_MAJOR}[random_between(random, 0, 2)];
    call.m = call.n = random_between(random, 129, largest);
    if (is_general(&call)) {
        int side = random_extent(random, largest) + 1;
        *(random_between(random, 0, 1) ? &call.m : &call.n) = side;
        *(call.m == side ? &call.n : &call.m) += 17000 / side;
    }
    call.incx = steps[random_between(random, 0, 5)];
    call.incy = steps[random_between(random, 0, 5)];
    call.alpha = random_number(random);
    call.beta = random_between(random, 0, 1) ? random_number(random) : 0;

    /* OpenBLAS's kernels read past the ends, so the fences cannot be tight. */
    call.a = stored_new(type, call.m, call.n, call.order == ROW_MAJOR, random_between(random, 0, 1),
                        true, 16 * (MAX(call.m, call.n) + random_between(random, 8, 11)));
    for (int j = 0; j < call.n; j++) {
        for (int i = 0; i < call.m; i++) {
            double complex entry = random_number(random) / (is_triangular(&call) ? call.n : 1);
            if (is_general(&call) || (i == j ? !is_triangular(&call) || call.diag == 'N'
                                             : (i > j) == (call.uplo == 'L')))
                element_store(type, stored_at(&call.a, i, j), entry + (i == j ? 2 : 0));
        }
    }
    bool across = is_general(&call) && call.trans != 'N';
    call.x = random_vector(random, type, across ? call.m : call.n, call.incx);
    call.y = random_vector(random, type, across ? call.n : call.m, call.incy);
    if (call.beta == 0 && !is_triangular(&call))
        memset(call.y.data, 0xff, call.y.bytes);
    return call;
}

static void *openblas(void) {
    return dlopen("libopenblas.so.0", RTLD_NOW | RTLD_DEEPBIND);
}

/* Returns our result. What lies between its elements keeps its bits. */
static char *compare(const struct level2 *call) {
    size_t bytes = call->y.bytes, size = element_size(call->type);
    char *ours = memcpy(malloc(bytes), call->y.data, bytes),
         *right = memcpy(malloc(bytes), call->y.data, bytes);
    call_in(openblas(), call, right);
    call_in(RTLD_DEFAULT, call, ours);
    double bound = (strchr("sc", call->type) ? 0x1p-23 : 0x1p-52) * (call->m + call->n) * 2;
    for (size_t at = 0; at < bytes; at += size) {
        double error =
            cabs(element_load(call->type, ours + at) - element_load(call->type, right + at));
        bool is_between = at / size % (size_t)abs(call->incy) != 0;
        if (is_between ? memcmp(ours + at, call->y.data + at, size) == 0 : error <= bound)
            continue;
        printf("%c%s %c%c%c order %d, %d x %d, increments %d and %d: off by %g at %zu\n",
               call->type, call->stem, call->uplo, call->trans, call->diag, call->order, call->m,
               call->n, call->incx, call->incy, error, at / size);
        CHECK(false);
    }
    free(right);
    return ours;
}

static void level2_free(const struct level2 *call) {
    stored_free(&call->a);
    stored_free(&call->x);
    stored_free(&call->y);
}

/* That takes longer if the matrix lies where the last one did. */
static void compare_until_kept(const struct level2 *call) {
    int calls = 0;
    do {
        CHECK(++calls <= MOST_CALLS_WITHOUT);
        free(compare(call));
    } while (!last_call_has(" kept"));
}

static void level2(void) {
    static const char *const stems[] = {"gemv", "symv", "trmv", "trsv"};
    struct random random = {1};
    for (long i = 0; i < 16 * setting("CALLS", 8); i++) {
        char type = "sdcz"[i / 4 % 4];
        struct level2 call =
            random_level2(&random, i % 4 == 1 && strchr("cz", type) ? "hemv" : stems[i % 4], type);
        compare_until_kept(&call);
        char *first = compare(&call), *second = compare(&call);
        CHECK(last_call_has(" kept") && memcmp(first, second, call.y.bytes) == 0);
        free(first);
        free(second);
        level2_free(&call);
    }
}

static void overflow_is_the_cpus(void) {
    struct random random = {2};
    for (int i = 0; i < 4; i++) {
        struct level2 call = random_level2(&random, i % 2 ? "trmv" : "gemv", 'd');
        compare_until_kept(&call);
        struct stored *in = i % 2 ? &call.y : &call.x;
        for (size_t at = 0; at < in->bytes; at += sizeof(double))
            element_store('d', in->data + at, 1.7e308);
        call.alpha = 100;
        CHECK(call.y.bytes > 0);
        char *right = memcpy(malloc(call.y.bytes), call.y.data, call.y.bytes);
        feclearexcept(FE_ALL_EXCEPT);
        call_in(openblas(), &call, right);
        int raised = fetestexcept(FE_OVERFLOW | FE_INVALID);
        feclearexcept(FE_ALL_EXCEPT);
        call_in(RTLD_DEFAULT, &call, call.y.data);
        CHECK(fetestexcept(FE_OVERFLOW | FE_INVALID) == raised);
        CHECK(!raised ||
              (last_call_has("why=values") && !memcmp(right, call.y.data, call.y.bytes)));
        CHECK(raised || (i % 2 && call.diag == 'U'));
        free(right);
        level2_free(&call);
    }
}

/* Calls with the same output each time, until a copy is used. */
static void check_same_bits(void (*call)(void *), void *context, const struct stored *output) {
    char *before = memcpy(malloc(output->bytes), output->data, output->bytes);
    call(context);
    CHECK(last_call_has("route=gpu") && !last_call_has(" kept"));
    char *first = memcpy(malloc(output->bytes), output->data, output->bytes);
    for (int calls = 0; !last_call_has(" kept"); calls++) {
        memcpy(output->data, before, output->bytes);
        call(context);
        CHECK(calls < MOST_CALLS_WITHOUT);
        CHECK(memcmp(first, output->data, output->bytes) == 0);
    }
    free(before);
    free(first);
}

static void call_example(void *example) {
    example_call(example);
}

/* A is large, and the other operand may be as thin as one vector. */
static void products(void) {
    static const char *const stems[] = {"gemm", "symm", "syrk", "trmm", "trsm", "gemm"};
    struct random random = {3};
    int largest = (int)setting("LARGEST", 400) / 2 + 60;
    for (long i = 0; i < 3 * setting("CALLS", 8); i++) {
        char name[8];
        snprintf(name, sizeof name, "%c%s", "sdcz"[i / 6 % 4], stems[i % 6]);
        struct example example = example_random(name, 100, (uint64_t)i);
        int order = random_between(&random, 130, largest), other = 1 + random_extent(&random, 140);
        bool is_right = (i % 6 != 0 && example.side == 'R') || i % 6 == 2;
        example.k = order;
        example.m = is_right ? other : order;
        example.n = is_right ? order : other;
        example.alpha = 2;
        example.data = REALS;
        example.overlap = APART;
        example.gap = 16 * (int)(i % 3);
        example_prepare(&example);
        check_same_bits(call_example, &example, &example.c);
        example_verify(&example);
        example_free(&example);
    }
}

static void call_problem(void *problem) {
    problem_call(problem);
}

static void solves(void) {
    static const char *const stems[] = {"getrs", "potrs", "trtrs"};
    struct random random = {4};
    for (long i = 0; i < 3 * setting("CALLS", 8); i++) {
        char name[8];
        snprintf(name, sizeof name, "%c%s", "sdcz"[i % 4], stems[i % 3]);
        struct problem problem =
            problem_random(name, 100, i % 2 ? PLAIN : ILL_CONDITIONED, (uint64_t)i);
        problem.m = problem.n = random_between(&random, 129, (int)setting("LARGEST", 400) / 2);
        problem.nrhs = i % 5 ? 1 : random_between(&random, 2, 8);
        problem_prepare(&problem);
        check_same_bits(call_problem, &problem, &problem.b);
        problem_verify(&problem);
        problem_free(&problem);
    }
}

const struct scenario routines[] = {
    SCENARIO(level2), SCENARIO(overflow_is_the_cpus), SCENARIO(products), SCENARIO(solves), {0}};
