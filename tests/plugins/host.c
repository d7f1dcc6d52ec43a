/* Follows its arguments, each a verb and a library. Results are printed with a semicolon each. */
#include <dlfcn.h>
#include <stdint.h>

#include "../support/check.h"

typedef double tail_caller(const int64_t *size, const double *x);
typedef double dot(const int64_t *, const double *, const int64_t *, const double *,
                   const int64_t *);

static const int64_t one = 1;
static const double x[] = {2, 3};

static const struct {
    const char *verb;
    int flags;
} openings[] = {{"open", RTLD_NOW},
                {"lazy", RTLD_LAZY},
                {"global", RTLD_NOW | RTLD_GLOBAL},
                {"deep", RTLD_NOW | RTLD_DEEPBIND}};

__attribute__((noinline)) static double from_table(tail_caller *const *table) {
    return 1 + table[1](&one, x);
}

static double call(const char *verb, void *library) {
    if (strcmp(verb, "tail") == 0)
        return 0 + ((tail_caller *)dlsym(library, "tail"))(&one, x);
    if (strcmp(verb, "variable") == 0) {
        tail_caller *function = dlsym(library, "tail");
        CHECK(fflush(stdout) == 0);
        return 0 + function(&one, x);
    }
    if (strcmp(verb, "table") == 0) {
        tail_caller *table[] = {NULL, dlsym(library, "tail")};
        CHECK(fflush(stdout) == 0);
        return from_table(table) - 1;
    }
    if (strcmp(verb, "lent") == 0)
        return 0 + ((dot * (*)(void)) dlsym(library, "lend"))()(&one, x, &one, x + 1, &one);
    return ((double (*)(void))dlsym(library, verb))();
}

static void follow(const char *verb, const char *path) {
    for (int i = 0; i < COUNT(openings); i++) {
        if (strcmp(verb, openings[i].verb) == 0) {
            CHECK(dlopen(path, openings[i].flags));
            return;
        }
    }
    if (strcmp(verb, "rebuild") == 0) {
        CHECK(rename(path, "rebuilt.so") == 0);
        return;
    }
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (strcmp(verb, "loaded") == 0)
        printf("%s;", library ? "yes" : "no");
    else if (strcmp(verb, "close") == 0)
        CHECK(library && dlclose(library) == 0);
    else if (strstr(verb, "gpublas_") == verb)
        ((void (*)(void))dlsym(library, verb))();
    else
        printf("%g;", call(verb, library));
    if (library)
        dlclose(library);
}

int main(int argc, char **argv) {
    for (int i = 1; i + 1 < argc; i += 2)
        follow(argv[i], argv[i + 1]);
    return 0;
}
