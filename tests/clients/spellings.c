/* spellings LIBRARY [FORM BITS PATTERN]...: calls each LAPACK routine. Without gpublas it saves all
 * that they wrote in the file results, and with it compares. A form is fortran, c, work or row; a
 * pattern has %s for the routine's name, or %S for that in capitals. */
#include <ctype.h>
#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "../support/check.h"

enum { M = 13, N = 11, NRHS = 3, LD = 15, WORK = 64 * N, WORDS = 14 };

/* One letter an argument; a matrix and a workspace are followed by their size. */
static const char *const routines[][2] = {
    {"getrf", "mnAp"},    {"getrs", "tnrApB"}, {"gesv", "nrApB"}, {"getri", "nApw"},
    {"potrf", "unA"},     {"potrs", "unrAB"},  {"posv", "unrAB"}, {"potri", "unA"},
    {"trtrs", "utdnrAB"}, {"trtri", "udnA"}};

struct convention {
    const char *form;
    bool wide;
    int type; /* s, d, c or z */
};

struct arrays {
    double a[2 * LD * LD], b[2 * LD * NRHS], work[2 * WORK];
    int64_t pivots[LD], info[2];
};

static void store(const struct convention *how, void *array, int i, double value) {
    if (how->type % 2)
        ((double *)array)[i] = value;
    else
        ((float *)array)[i] = (float)value;
}

static double load(const struct convention *how, const void *array, int i) {
    return how->type % 2 ? ((const double *)array)[i] : ((const float *)array)[i];
}

/* The diagonal is large enough for Cholesky, while LU has to swap rows. */
static void fill(const struct convention *how, const char *name, struct arrays *x) {
    int parts = 1 + how->type / 2;
    memset(x, 0x11, sizeof *x);
    srand48(1);
    for (int i = 0; i < parts * LD * LD; i++) {
        int row = i / parts % LD, column = i / parts / LD;
        bool is_pivot = name[0] == 'g' && row == (column + 2) % N;
        store(how, x->a, i, row == column ? (i % parts ? 0 : 4) : is_pivot ? 6 : drand48() / 4);
    }
    for (int i = 0; i < parts * LD * NRHS; i++)
        store(how, x->b, i, drand48());
    for (int i = 0; i < N; i++) {
        if (how->wide)
            x->pivots[i] = i + 1 + (N - 1 - i) / 2;
        else
            ((int32_t *)x->pivots)[i] = i + 1 + (N - 1 - i) / 2;
    }
}

static void call(void *function, const struct convention *how, const char *letters,
                 struct arrays *x) {
    bool is_c = *how->form != 'f';
    uintptr_t w[WORDS] = {*how->form == 'r' ? 101 : 102}, *next = w + is_c;
    int64_t values[WORDS], *value = values;
    for (; *letters; letters++) {
        const char *arrays = "ABwp", *array = strchr(arrays, *letters);
        if (*letters == 'w' && *how->form == 'c')
            continue;
        if (array)
            *next++ = (uintptr_t)(void *[]){x->a, x->b, x->work, x->pivots}[array - arrays];
        if (*letters == 'p')
            continue;
        const int64_t all[] = {
            "LUUL"[how->type], "NTCc"[how->type], "NUNU"[how->type], M, N, NRHS, LD, LD, WORK};
        const char *order = "utdmnrABw";
        *value = all[strchr(order, *letters) - order] | (how->wide ? 0 : INT64_MIN);
        *next++ = is_c ? (uintptr_t)*value : (uintptr_t)value;
        value++;
    }
    *next = (uintptr_t)x->info;
    typedef uintptr_t u;
    int64_t result = ((int64_t(*)(u, u, u, u, u, u, u, u, u, u, u, u, u, u))function)(
        w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13]);
    if (is_c)
        x->info[0] = how->wide ? result : (int32_t)result;
}

static void compare(const struct convention *how, const void *got, const void *right, int count) {
    for (int i = 0; i < count * (1 + how->type / 2); i++)
        CHECK(fabs(load(how, got, i) - load(how, right, i)) <=
              (how->type % 2 ? 1e-11 : 1e-3) * (1 + fabs(load(how, right, i))));
}

static bool is_preloaded(void) {
    return dlsym(RTLD_DEFAULT, "gpublas_version");
}

static void check(FILE *results, const struct convention *how, const char *pattern,
                  const char *const routine[2]) {
    char stem[8], name[48];
    const char *mark = strchr(pattern, '%');
    snprintf(stem, sizeof stem, "%c%s", "sdcz"[how->type], routine[0]);
    for (char *letter = stem; mark[1] == 'S' && *letter; letter++)
        *letter = (char)toupper(*letter);
    snprintf(name, sizeof name, "%.*s%s%s", (int)(mark - pattern), pattern, stem, mark + 2);
    puts(name);

    void *hidden = is_preloaded() ? dlvsym(RTLD_DEFAULT, name, "gpublas_lapack") : NULL;
    static struct arrays got, right;
    fill(how, routine[0], &got);
    call(hidden ? hidden : dlsym(RTLD_DEFAULT, name), how, routine[1], &got);
    if (!is_preloaded()) {
        CHECK(fwrite(&got, sizeof got, 1, results) == 1);
        return;
    }
    CHECK(fread(&right, sizeof right, 1, results) == 1);
    compare(how, got.a, right.a, LD * LD);
    compare(how, got.b, right.b, LD * NRHS);
    CHECK(strchr(routine[1], 'w') && *how->form != 'c' ? load(how, got.work, 0) >= N : true);
    CHECK(memcmp(got.pivots, right.pivots, sizeof got.pivots) == 0);
    CHECK(memcmp(got.info, right.info, sizeof got.info) == 0 && (int32_t)got.info[0] == 0);
}

int main(int argc, char **argv) {
    FILE *results = fopen("results", is_preloaded() ? "r" : "w");
    CHECK(results && argc > 1 && dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL));
    for (int i = 2; i + 2 < argc; i += 3) {
        struct convention how = {argv[i], strcmp(argv[i + 1], "64") == 0};
        for (how.type = 0; how.type < 4; how.type++)
            for (int r = 0; r < COUNT(routines); r++)
                if (*how.form != 'r' || !strpbrk(routines[r][1], "pB"))
                    check(results, &how, argv[i + 2], routines[r]);
    }
    return fclose(results);
}
