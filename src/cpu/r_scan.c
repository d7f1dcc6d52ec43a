#include "r_scan.h"

#include <string.h>

#include "loader.h"
#include "symbol.h"

/* Of R's API. For an option that R has, none of these allocates. */
struct interpreter {
    uint64_t generation;
    struct range extent; /* empty if R is not loaded */
    void *(*symbol_named)(const char *name);
    void *(*option)(void *symbol);
    void *(*as_string)(void *value);
    const char *(*text_of)(void *string);
};

static struct interpreter find_interpreter(uint64_t generation) {
    struct found option = loaded_symbol("Rf_GetOption1");
    struct interpreter r = {
        generation, .symbol_named = symbol_in_library(option.library, NAMES("Rf_install")).function,
        .option = option.function,
        .as_string = symbol_in_library(option.library, NAMES("Rf_asChar")).function,
        .text_of = symbol_in_library(option.library, NAMES("R_CHAR")).function};
    if (r.symbol_named && r.as_string && r.text_of)
        r.extent = library_extent(option.library);
    return r;
}

/* R is asked only when it has made the call itself, and so on its own thread. */
bool r_has_scanned(uintptr_t caller) {
    static _Thread_local struct interpreter r;
    uint64_t generation = loader_generation();
    if (r.generation != generation)
        r = find_interpreter(generation);
    return range_holds(r.extent, caller) &&
           strcmp(r.text_of(r.as_string(r.option(r.symbol_named("matprod")))), "blas") != 0;
}
