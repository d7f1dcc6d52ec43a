// The kernels of the Hessenberg and Schur forms. One image serves every GPU.
#include "bulges.cuh"
#include "hessenberg.cuh"
#include "lapack/define_kernel.cuh"
#include "outside.cuh"
#include "sylvester.cuh"
#include "unit_vectors.cuh"

#define SCHUR_KERNELS(type, T)                                                                     \
    DEFINE_KERNEL(hessenberg_panel_##type, hessenberg_args, HESSENBERG_THREADS, 1,                 \
                  schur::HessenbergPanel<T>{args}.reduce())                                        \
    DEFINE_KERNEL(schur_bulges_##type, bulges_args, CHAIN_THREADS, 1,                              \
                  schur::Chain<T>{args}.chase())                                                   \
    DEFINE_KERNEL(schur_outside_##type, outside_args, STRIP_THREADS, 1,                            \
                  schur::update_outside<T>(args))                                                  \
    DEFINE_KERNEL(sylvester_##type, sylvester_args, SCHUR_THREADS, 2,                              \
                  schur::SylvesterTile<T>{args}.advance())                                         \
    DEFINE_KERNEL(unit_vectors_##type, unit_vectors_args, SCHUR_THREADS, 1,                        \
                  schur::scale_vector<T>(args))

FOR_EACH_TYPE(SCHUR_KERNELS)
