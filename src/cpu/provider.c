#include "provider.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loaded.h"
#include "src/base/log.h"
#include "src/base/settings.h"

static void *reopen(const char *path) {
    return dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

static bool defines(void *library, const struct link_map *object, const char *symbol) {
    void *address = dlsym(library, symbol);
    return address && object_at(address) == object;
}

/* Any copy of gpublas would call back into us, and so may Julia's libblastrampoline. What seems
 * to be a function in the program is either ahead of us anyway or just a jump to us. */
static void *usable(void *function) {
    const struct link_map *object = function ? object_at(function) : NULL;
    void *library = object && !object_is_program(object) ? reopen(object->l_name) : NULL;
    if (!library)
        return NULL;
    bool loops =
        defines(library, object, "gpublas_version") || defines(library, object, "lbt_forward");
    dlclose(library);
    return loops ? NULL : function;
}

void *provider_symbol(void *library, const char *symbol) {
    void *function = library ? usable(dlsym(library, symbol)) : NULL;
    dlerror();
    return function;
}

/* The low half of this count is 2, and the whole of it is negative. */
static bool is_wide(void *library) {
    int64_t count = 2 - ((int64_t)1 << 32), stride = 1;
    double values[] = {1, 2};
    int (*fortran)(int64_t *, double *, int64_t *) = provider_symbol(library, "idamax_");
    if (fortran)
        return fortran(&count, values, &stride) == 0;
    int (*cblas)(int64_t, double *, int64_t) = provider_symbol(library, "cblas_idamax");
    return cblas && cblas(count, values, stride) == 0;
}

static struct provider describe(void *function) {
    const struct link_map *object = function ? object_at(function) : NULL;
    void *library = object ? reopen(object->l_name) : NULL;
    return (struct provider){library ? function : NULL, library, is_wide(library), false, false};
}

static void discard(struct provider provider) {
    if (provider.library)
        dlclose(provider.library);
}

static void *lookup(const char *path, const char *symbol) {
    void *library = reopen(path);
    void *function = provider_symbol(library, symbol);
    if (library)
        dlclose(library);
    return function;
}

/* The libraries that were loaded together with the caller, in the loader's order. */
static void *in_local_scope(const struct link_map *root, const char *symbol) {
    void *function = lookup(root->l_name, symbol);
    const char *needed;
    for (int i = 0; !function && (needed = object_needed(root, i)); i++)
        function = lookup(needed, symbol);
    return function;
}

/* The first loaded BLAS of the given integer width. */
static struct provider in_any_library(const char *symbol, bool wide) {
    char *path;
    for (int i = 0; (path = loaded_library(i)); i++) {
        struct provider provider = describe(lookup(path, symbol));
        free(path);
        if (provider.function && provider.wide == wide)
            return provider;
        discard(provider);
    }
    return (struct provider){0};
}

static bool is_linked_to_us(const struct link_map *caller) {
    const char *needed;
    for (int i = 0; caller && (needed = object_needed(caller, i)); i++)
        if (strstr(needed, "libgpublas"))
            return true;
    return false;
}

static struct provider programs_own(const char *symbol, const struct link_map *caller) {
    void *global = usable(dlsym(RTLD_NEXT, symbol));
    if (global && object_is_program(object_root(object_at(global)))) {
        struct provider provider = describe(global);
        provider.universal = true;
        return provider;
    }

    /* The global scope comes first, as far as it existed when the caller was bound. */
    const struct link_map *root = caller ? object_root(caller) : NULL;
    void *local = root && !object_is_program(root) ? in_local_scope(root, symbol) : NULL;
    bool global_wins = global && (!local || object_precedes(object_at(global), caller));
    struct provider provider = describe(global_wins ? global : local);
    bool linked = is_linked_to_us(caller);
    if (provider.function && !provider.wide)
        return provider;
    if (provider.function && caller && object_mentions(caller, symbol) && (local || !linked))
        return provider;

    /* A tail call has hidden the real caller. Reading 64-bit integers as 32-bit ones is right
     * below 2^31, while the reverse reads garbage, so a 32-bit BLAS is the safe choice. */
    struct provider narrow = in_any_library(symbol, false);
    if (narrow.function || (linked && !local)) {
        discard(provider);
        return narrow;
    }
    if (!provider.function)
        provider = in_any_library(symbol, true);
    provider.guessed = provider.function != NULL;
    return provider;
}

/* A second OpenBLAS must keep its private names to itself. That also hides the program's xerbla_
 * from it, so it is done only then. */
static void *load(const char *path) {
    struct provider global = describe(usable(dlsym(RTLD_NEXT, "dgemm_")));
    bool clashes = global.wide || dlsym(RTLD_NEXT, "openblas_get_config");
    discard(global);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL | (clashes ? RTLD_DEEPBIND : 0));
}

static void ignore_override(const char *cause) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        log_warning("GPUBLAS_BLAS=%s is ignored (%s): it takes the name or path of a CPU BLAS "
                    "library with the program's integer width",
                    settings()->blas, cause);
}

static struct provider overridden(const char *symbol, struct provider own) {
    void *library = load(settings()->blas);
    if (!library)
        ignore_override(dlerror());
    else if (!provider_symbol(library, "dgemm_") && !provider_symbol(library, symbol) &&
             !provider_symbol(library, "cblas_dgemm"))
        ignore_override("it is not a CPU BLAS");

    struct provider chosen = describe(provider_symbol(library, symbol));
    if (chosen.function && chosen.wide != own.wide)
        ignore_override("its integers have another width");
    if (!chosen.function || chosen.wide != own.wide)
        return own;
    chosen.universal = own.universal;
    return chosen;
}

struct provider provider_find(const char *symbol, const struct link_map *caller, bool may_load) {
    struct provider provider = programs_own(symbol, caller);
    bool keeps_own_handler = provider.function && strstr(symbol, "xerbla");
    if (settings()->blas && !keeps_own_handler)
        provider = overridden(symbol, provider);

    static const char *const system_libraries[] = {"libopenblas.so.0", "libblas.so.3"};
    for (int i = 0; may_load && i < 2 && !provider.function; i++)
        provider = describe(provider_symbol(load(system_libraries[i]), symbol));
    dlerror();
    return provider;
}

void provider_missing(const char *symbol) {
    log_warning("no CPU BLAS has %s, so the call cannot be computed; install OpenBLAS (Debian and "
                "Ubuntu: apt install libopenblas0), or name a BLAS library in GPUBLAS_BLAS",
                symbol);
    _exit(127);
}

void provider_out_of_memory(void) {
    log_warning("there is no memory left, so the call cannot be computed");
    _exit(127);
}
