#include "openmp.h"

#include "loader.h"
#include "symbol.h"

/* Merely linking to a runtime proves nothing. MKL as a shared library loads its threading later. */
static void *runtime_of(const struct blas *blas) {
    if (!blas->is_mkl && (!blas->is_openblas ||
                          symbol_in_library(blas->library, NAMES("gotoblas_pthread")).function))
        return NULL;
    void *runtime = symbol_in_library(blas->library, NAMES("GOMP_parallel_start")).library;
    if (runtime || !blas->is_mkl)
        return runtime;
    void *layer = symbol_anywhere("mkl_blas_dgemm_omp_driver_v1", 0).library;
    if (!layer)
        return NULL;
    runtime = symbol_in_scope(layer, NAMES("__kmpc_fork_call")).library;
    return runtime ? runtime : symbol_in_scope(layer, NAMES("GOMP_parallel_start")).library;
}

/* LLVM's and Intel's runtimes have GCC's entry points too. */
struct openmp openmp_of(const struct blas *blas) {
    static struct openmp found;
    static uint64_t generation;
    static void *library;
    if (generation != loader_generation() || library != blas->library) {
        generation = loader_generation();
        library = blas->library;
        void *runtime = runtime_of(blas);
        found = (struct openmp){symbol_in_library(runtime, NAMES("GOMP_parallel_start")).function,
                                symbol_in_library(runtime, NAMES("GOMP_parallel_end")).function,
                                symbol_in_library(runtime, NAMES("omp_in_parallel")).function};
    }
    return found.begin && found.end && found.is_inside ? found : (struct openmp){0};
}
