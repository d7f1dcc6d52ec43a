#include "binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "loaded.h"
#include "provider.h"

static void forget_addresses(void *binding) {
    ((struct binding *)binding)->span = 0;
}

static struct binding *bind_caller(binding_list *list, const char *symbol, bool computable,
                                   const struct dl_find_object *caller, const char *path) {
    int saved_errno = errno;

    /* Where the caller's BLAS lacks a routine that we can compute with its gemm, we do that
     * rather than bring a second BLAS into the process. */
    const struct link_map *object = caller->dlfo_link_map;
    struct provider provider = provider_find(symbol, object, false), gemm = provider;
    if (!provider.function && computable)
        gemm = provider_find("sgemm_", object, false);
    if (!gemm.function)
        gemm = provider = provider_find(symbol, object, true);
    if (!gemm.function && computable)
        gemm = provider_find("sgemm_", object, true);

    size_t path_bytes = strlen(path) + 1;
    struct binding *binding = calloc(1, sizeof *binding + path_bytes);
    if (!binding)
        provider_missing(symbol);
    binding->function = provider.function;
    binding->wide = provider.wide;
    binding->loads = provider.guessed ? loaded_count() : 0;
    binding->caller_size = (uintptr_t)caller->dlfo_map_end - (uintptr_t)caller->dlfo_map_start;
    memcpy(binding->caller_path, path, path_bytes);
    blas_init(&binding->blas, gemm.library);
    if (provider.universal) {
        binding->span = UINTPTR_MAX;
    } else if (!provider.guessed && object &&
               (object_is_program(object_root(object)) ||
                object_on_unload(object, forget_addresses, binding))) {
        binding->start = (uintptr_t)caller->dlfo_map_start;
        binding->span = binding->caller_size;
    }

    binding->next = *list;
    while (!atomic_compare_exchange_weak(list, &binding->next, binding))
        continue;
    errno = saved_errno;
    return binding;
}

struct binding *binding_search(binding_list *list, const char *symbol, bool computable,
                               const void *caller) {
    struct dl_find_object object;
    if (_dl_find_object((void *)caller, &object) != 0)
        object = (struct dl_find_object){0};
    const char *path = object.dlfo_link_map ? object.dlfo_link_map->l_name : "";
    uintptr_t size = (uintptr_t)object.dlfo_map_end - (uintptr_t)object.dlfo_map_start;
    for (struct binding *binding = *list; binding; binding = binding->next)
        if (binding->caller_size == size && strcmp(binding->caller_path, path) == 0 &&
            (!binding->loads || binding->loads == loaded_count()))
            return binding;
    return bind_caller(list, symbol, computable, &object, path);
}
