/* Spells out each routine's argument list, apart from the library's own tables. */
#include <ctype.h>
#include <dlfcn.h>

#include "check.h"
#include "example.h"

struct list {
    const struct example *example;
    uintptr_t words[20];
    int count, reals_count;
    double reals[2];
    struct {
        _Alignas(16) char bytes[16];
    } cells[20];
};

static void add_pointer(struct list *list, const void *pointer) {
    list->words[list->count++] = (uintptr_t)pointer;
}

/* Bytes past the value are garbage, as they may be for any caller. */
static void add_by_reference(struct list *list, const void *value, size_t size) {
    char *cell = memset(list->cells[list->count].bytes, 0x5a, sizeof list->cells[0]);
    add_pointer(list, memcpy(cell, value, size));
}

static void add_integer(struct list *list, int64_t value) {
    bool wide = list->example->alias & 1;
    if (list->example->cblas)
        list->words[list->count++] = (uintptr_t)value | (wide ? 0 : 0x5a5a5a5a00000000);
    else
        add_by_reference(list, &value, wide ? 8 : 4);
}

static void add_flag(struct list *list, char flag, const char *letters, int first_code) {
    char letter = (char)(list->example->seed >> list->count & 1 ? tolower(flag) : flag);
    if (list->example->cblas)
        list->words[list->count++] = (uintptr_t)(first_code + strchr(letters, flag) - letters);
    else
        add_by_reference(list, &letter, 1);
}

static void add_scalar(struct list *list, double complex value, bool is_real) {
    char format = example_output_format(list->example), bytes[16] = {0};
    if (is_real)
        format = format == 'z' ? 'd' : 's';
    element_store(format, bytes, value);
    if (!list->example->cblas || format == 'c' || format == 'z')
        add_by_reference(list, bytes, element_size(format));
    else
        memcpy(format == 'h' ? (void *)&list->words[list->count++]
                             : &list->reals[list->reals_count++],
               bytes, 8);
}

static void add_matrix(struct list *list, const struct stored *matrix) {
    add_pointer(list, matrix->data);
    add_integer(list, matrix->ld);
}

static void add_arguments(struct list *list, const struct example *e) {
    bool in_place = example_is(e, "trmm trsm"), sided = in_place || example_is(e, "symm hemm");
    if (e->cblas)
        add_flag(list, e->row_major ? 'R' : 'C', "RC", 101);
    if (sided)
        add_flag(list, e->side, "LR", 141);
    if (!example_is(e, "gemm"))
        add_flag(list, e->uplo, "UL", 121);
    if (!example_is(e, "symm hemm"))
        add_flag(list, e->transa, "NTC", 111);
    if (example_is(e, "gemm gemmt gemmtr"))
        add_flag(list, e->transb, "NTC", 111);
    if (in_place)
        add_flag(list, e->diag, "NU", 131);
    if (sided || example_is(e, "gemm"))
        add_integer(list, e->m);
    add_integer(list, e->n);
    if (!sided)
        add_integer(list, e->k);
    add_scalar(list, e->alpha, example_is(e, "herk"));
    add_matrix(list, &e->a);
    if (!in_place && !example_is(e, "syrk herk"))
        add_matrix(list, &e->b);
    if (!in_place)
        add_scalar(list, e->beta, example_is(e, "herk her2k"));
    add_matrix(list, &e->c);
}

void example_call(const struct example *e) {
    char name[64];
    snprintf(name, sizeof name, "%s%s%s%s%s", e->alias & 2 ? "scipy_" : "",
             e->cblas ? "cblas_" : "", e->routine, e->cblas ? "" : "_", e->alias & 1 ? "64_" : "");
    void *function = dlsym(RTLD_DEFAULT, name);
    CHECK(function);

    struct list list = {e};
    add_arguments(&list, e);
    while (list.count < COUNT(list.words))
        list.words[list.count++] = 1; /* the lengths of Fortran's strings */
    typedef uintptr_t u;
    const u *w = list.words;
    ((void (*)(u, u, u, u, u, u, u, u, u, u, u, u, u, u, u, u, double, double))function)(
        w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13],
        w[14], w[15], list.reals[0], list.reals[1]);
}
