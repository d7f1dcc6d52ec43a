/* Like FlexiBLAS: its handlers defer to any that come ahead of them. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>

static void fortran_handler(const char *name, const int *position, size_t length) {
    __typeof__(fortran_handler) *first = dlsym(RTLD_DEFAULT, "xerbla_");
    if (first != fortran_handler)
        first(name, position, length);
}

static void c_handler(int position, const char *name, const char *format, ...) {
    __typeof__(c_handler) *first = dlsym(RTLD_DEFAULT, "cblas_xerbla");
    if (first != c_handler)
        first(position, name, format);
}

__typeof__(fortran_handler) xerbla_ __attribute__((alias("fortran_handler")));
__typeof__(c_handler) cblas_xerbla __attribute__((alias("c_handler")));

double errors(void) {
    for (int position = 3; position <= 4; position++) {
        xerbla_("DGEMM ", &position, 6);
        cblas_xerbla(position + 1, "cblas_dgemm", "");
    }
    return 0;
}
