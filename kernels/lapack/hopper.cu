// The LAPACK kernels for compute capability 9.0.
#include "args.h"
#include "cluster_exchange.cuh"

constexpr int kLuWidth = LU_HOPPER_WIDTH, kLuSharedBytes = LU_HOPPER_SHARED_BYTES;

#include "entry_points.cuh"

#define CLUSTER_KERNEL(type, T)                                                                    \
    LAPACK_KERNEL(lu_panel_cluster_##type, lu_panel_args, BLOCK_THREADS, 1,                        \
                  lu_panel<T, ShortStrip<T>, ClusterExchange>(args))

FOR_EACH_TYPE(CLUSTER_KERNEL)
