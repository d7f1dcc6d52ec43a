/* Follows its arguments: open, global, close, product or tail, each with a library. */
#include <dlfcn.h>
#include <stdint.h>

#include "../support/check.h"

static double through_tail_call(void *library) {
    int64_t one = 1;
    double a = 2, b = 3, c = 0, alpha = 1, beta = 0;
    typedef const void *p;
    ((void (*)(p, p, p, p, p, p, p, p, p, p, p, void *, p))dlsym(library, "tail_call"))(
        "N", "N", &one, &one, &one, &alpha, &a, &one, &b, &one, &beta, &c, &one);
    return c;
}

int main(int argc, char **argv) {
    for (int i = 1; i + 1 < argc; i += 2) {
        const char *verb = argv[i];
        int opens = *verb == 'o' || *verb == 'g';
        void *library = dlopen(argv[i + 1], RTLD_NOW | (opens ? 0 : RTLD_NOLOAD) |
                                                (*verb == 'g' ? RTLD_GLOBAL : 0));
        CHECK(library);
        if (*verb == 'p')
            printf("%g;", ((double (*)(void))dlsym(library, "product"))());
        if (*verb == 't')
            printf("%g;", through_tail_call(library));
        if (*verb == 'c')
            dlclose(library);
        if (!opens)
            dlclose(library);
    }
    return 0;
}
