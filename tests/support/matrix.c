#include "matrix.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include "check.h"
#include "float16.h"

enum { PAGE = 4096 };

struct values values_new(int rows, int cols) {
    return (struct values){rows, cols,
                           calloc((size_t)rows * (size_t)cols + 1, sizeof(double complex))};
}

struct values values_op(struct values x, char op) {
    struct values y = op == 'N' ? values_new(x.rows, x.cols) : values_new(x.cols, x.rows);
    for (int j = 0; j < y.cols; j++)
        for (int i = 0; i < y.rows; i++)
            AT(y, i, j) = op == 'N' ? AT(x, i, j) : op == 'T' ? AT(x, j, i) : conj(AT(x, j, i));
    return y;
}

static double size_of(double complex x) {
    return fabs(creal(x)) + fabs(cimag(x));
}

/* Anything that is not finite becomes a NaN, which marks the entries that depend on it. */
static double *magnitudes(struct values x) {
    size_t count = (size_t)x.rows * (size_t)x.cols;
    double *sizes = malloc((count + 1) * sizeof *sizes);
    for (size_t i = 0; i < count; i++)
        sizes[i] = isfinite(size_of(x.at[i])) ? size_of(x.at[i]) : NAN;
    return sizes;
}

void values_add_product(struct values sum, double *bound, double complex alpha, struct values a,
                        struct values b) {
    typedef void gemm(const char *, const char *, int *, int *, int *, void *, void *, int *,
                      void *, int *, void *, void *, int *);
    if (!sum.rows || !sum.cols || !a.cols)
        return;
    void *openblas = dlopen("libopenblas.so.0", RTLD_NOW);
    CHECK(openblas);
    double complex one = 1;
    ((gemm *)dlsym(openblas, "zgemm_"))("N", "N", &sum.rows, &sum.cols, &a.cols, &alpha, a.at,
                                        &a.rows, b.at, &b.rows, &one, sum.at, &sum.rows);
    if (!bound)
        return;
    double scale = size_of(alpha), *a_sizes = magnitudes(a), *b_sizes = magnitudes(b);
    ((gemm *)dlsym(openblas, "dgemm_"))("N", "N", &sum.rows, &sum.cols, &a.cols, &scale, a_sizes,
                                        &a.rows, b_sizes, &b.rows, &one, bound, &sum.rows);
    free(a_sizes);
    free(b_sizes);
}

size_t element_size(char format) {
    return format == 'z' ? 16 : format == 'd' || format == 'c' ? 8 : format == 's' ? 4 : 2;
}

void element_store(char format, void *to, double complex x) {
    float complex narrow = (float complex)x;
    uint16_t half = format == 'h' ? float16_from(creal(x)) : 0;
    const void *from = format == 'h'                    ? (void *)&half
                       : format == 'b'                  ? (char *)&narrow + 2
                       : format == 's' || format == 'c' ? (void *)&narrow
                                                        : (void *)&x;
    memcpy(to, from, element_size(format));
}

double complex element_load(char format, const void *from) {
    double complex wide = 0;
    float complex narrow = 0;
    uint16_t half = 0;
    void *to = format == 'h'                    ? (void *)&half
               : format == 'b'                  ? (char *)&narrow + 2
               : format == 's' || format == 'c' ? (void *)&narrow
                                                : (void *)&wide;
    memcpy(to, from, element_size(format));
    return format == 'h' ? float16_value(half) : to == &wide ? wide : narrow;
}

struct stored stored_new(char format, int rows, int cols, bool row_major, int padding, bool at_end,
                         int gap) {
    int inner = row_major ? cols : rows, outer = row_major ? rows : cols;
    struct stored x = {format, row_major, (inner ? inner : 1) + padding};
    x.bytes = inner && outer
                  ? ((size_t)(outer - 1) * (size_t)x.ld + (size_t)inner) * element_size(format)
                  : 0;
    x.mapped = (x.bytes + (size_t)gap + PAGE - 1) / PAGE * PAGE;
    char *fenced =
        mmap(NULL, x.mapped + 2 * (size_t)PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(fenced != MAP_FAILED);
    x.pages = fenced + PAGE;
    x.data = at_end ? x.pages + x.mapped - x.bytes - gap : x.pages + gap;
    stored_protect(&x, PROT_READ | PROT_WRITE);
    memset(x.pages, 0xff, x.mapped);
    return x;
}

void *stored_at(const struct stored *x, int i, int j) {
    size_t inner = (size_t)(x->row_major ? j : i), outer = (size_t)(x->row_major ? i : j);
    return x->data + (inner + outer * (size_t)x->ld) * element_size(x->format);
}

void stored_protect(const struct stored *x, int protection) {
    CHECK(mprotect(x->pages, x->mapped, protection) == 0);
}

void stored_free(const struct stored *x) {
    if (x->pages)
        munmap(x->pages - PAGE, x->mapped + 2 * (size_t)PAGE);
}
