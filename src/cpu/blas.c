/* Integers are always passed as 64 bits. On x86-64 a 32-bit BLAS reads their low halves, so the
 * same call suits both widths. */
#include "blas.h"

#include <stdio.h>
#include <string.h>

#include "provider.h"

enum routine { GEMM, TRMM, TRSM };

enum {
    CBLAS_COLUMN_MAJOR = 102,
    CBLAS_NO_TRANS = 111,
    CBLAS_UPPER = 121,
    CBLAS_NON_UNIT = 131,
    CBLAS_LEFT = 141
};

void blas_init(struct blas *blas, void *library) {
    static const char *const counters[] = {
        "openblas_get_num_threads",       "openblas_get_num_threads64_",
        "scipy_openblas_get_num_threads", "scipy_openblas_get_num_threads64_",
        "flexiblas_get_num_threads",      "MKL_Get_Max_Threads",
        "bli_thread_get_num_threads",     "omp_get_max_threads",
    };
    *blas = (struct blas){.library = library};
    for (size_t i = 0; i < sizeof counters / sizeof *counters && !blas->count_threads; i++)
        blas->count_threads = (int (*)(void))provider_symbol(library, counters[i]);
}

/* Returns the Fortran form, or NULL with the CBLAS form in `cblas`: GSL's BLAS has only that. */
static void *find(struct blas *blas, enum routine routine, enum element_type type, void **cblas) {
    static const char *const prefixes[] = {"scipy_", ""}, *const suffixes[] = {"_64_", "_"};
    void *fortran = blas->routines[routine][type].fortran;
    *cblas = blas->routines[routine][type].cblas;
    if (fortran || *cblas)
        return fortran;

    char name[32], letter = "sdcz"[type];
    const char *stem = routine == GEMM ? "gemm" : routine == TRMM ? "trmm" : "trsm";
    snprintf(name, sizeof name, "cblas_%c%s", letter, stem);
    *cblas = provider_symbol(blas->library, name);
    for (int i = 0; i < 4 && !fortran; i++) {
        snprintf(name, sizeof name, "%s%c%s%s", prefixes[i / 2], letter, stem, suffixes[i % 2]);
        fortran = provider_symbol(blas->library, name);
    }
    if (!fortran && !*cblas)
        fortran = provider_find(name, NULL, true).function;
    if (!fortran && !*cblas)
        provider_missing(name);
    blas->routines[routine][type].fortran = fortran;
    blas->routines[routine][type].cblas = *cblas;
    return fortran;
}

void blas_store_scalar(enum element_type type, const double value[2], void *element) {
    float narrow[2] = {(float)value[0], (float)value[1]};
    memcpy(element, type == TYPE_S || type == TYPE_C ? (void *)narrow : (void *)value,
           (size_t)type_sizes[type].input);
}

typedef int64_t integer;
typedef const void *address;

void blas_gemm(struct blas *blas, const struct product *product) {
    enum element_type type = product->c.type > TYPE_Z ? TYPE_S : product->c.type;
    const struct operand *a = &product->operand[0][LEFT], *b = &product->operand[0][RIGHT];
    const struct output *c = &product->c;
    integer op_a = a->transposed + a->conjugate, op_b = !b->transposed + b->conjugate;
    const char *flag_a = &"NTC"[op_a], *flag_b = &"NTC"[op_b];
    double alpha[2], beta[2];
    blas_store_scalar(type, product->alpha, alpha);
    blas_store_scalar(type, c->beta, beta);

    void *cblas, *fortran = find(blas, GEMM, type, &cblas);
#define CALL_CBLAS(scalar, alpha, beta)                                                            \
    ((void (*)(int, integer, integer, integer, integer, integer, scalar, address, integer,         \
               address, integer, scalar, address, integer))cblas)(                                 \
        CBLAS_COLUMN_MAJOR, CBLAS_NO_TRANS + op_a, CBLAS_NO_TRANS + op_b, product->size[LEFT],     \
        product->size[RIGHT], product->depth, alpha, a->data, a->ld, b->data, b->ld, beta,         \
        c->data, c->ld)
    if (fortran)
        ((void (*)(address, address, address, address, address, address, address, address, address,
                   address, address, address, address, size_t, size_t))fortran)(
            flag_a, flag_b, &product->size[LEFT], &product->size[RIGHT], &product->depth, alpha,
            a->data, &a->ld, b->data, &b->ld, beta, c->data, &c->ld, 1, 1);
    else if (type == TYPE_S)
        CALL_CBLAS(float, (float)product->alpha[0], (float)c->beta[0]);
    else if (type == TYPE_D)
        CALL_CBLAS(double, product->alpha[0], c->beta[0]);
    else
        CALL_CBLAS(address, alpha, beta);
#undef CALL_CBLAS
}

void blas_triangular(struct blas *blas, const struct product *product, int side,
                     const struct operand *triangle) {
    const struct output *c = &product->c;
    integer op = (triangle->transposed != (side == RIGHT)) + triangle->conjugate,
            unit = triangle->fill == FILL_UNIT, lower = triangle->lower != triangle->transposed;
    double alpha[2];
    blas_store_scalar(c->type, product->alpha, alpha);

    void *cblas, *fortran = find(blas, product->solve ? TRSM : TRMM, c->type, &cblas);
#define CALL_CBLAS(scalar, alpha)                                                                  \
    ((void (*)(int, integer, integer, integer, integer, integer, integer, scalar, address,         \
               integer, address, integer))cblas)(                                                  \
        CBLAS_COLUMN_MAJOR, CBLAS_LEFT + side, CBLAS_UPPER + lower, CBLAS_NO_TRANS + op,           \
        CBLAS_NON_UNIT + unit, product->size[LEFT], product->size[RIGHT], alpha, triangle->data,   \
        triangle->ld, c->data, c->ld)
    if (fortran)
        ((void (*)(address, address, address, address, address, address, address, address, address,
                   address, address, size_t, size_t, size_t, size_t))fortran)(
            &"LR"[side], &"UL"[lower], &"NTC"[op], &"NU"[unit], &product -> size[LEFT],
            &product -> size[RIGHT], alpha, triangle -> data, &triangle -> ld, c -> data, &c -> ld,
            1, 1, 1, 1);
    else if (c->type == TYPE_S)
        CALL_CBLAS(float, (float)product->alpha[0]);
    else if (c->type == TYPE_D)
        CALL_CBLAS(double, product->alpha[0]);
    else
        CALL_CBLAS(address, alpha);
#undef CALL_CBLAS
}
