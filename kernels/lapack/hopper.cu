// The LAPACK kernels for compute capability 9.0.
#include "args.h"
#include "cluster_exchange.cuh"
#include "cluster_sums.cuh"

constexpr int kLuWidth = LU_HOPPER_WIDTH, kLuSharedBytes = LU_HOPPER_SHARED_BYTES;
#define AWAIT_EARLIER_KERNELS await_earlier_kernels()

#include "entry_points.cuh"

template <typename T>
using LongStrip = StripInRegisters<T, sizeof(T) < 16 ? 16 : 8, LU_LONG_BLOCK_ROWS / BLOCK_THREADS>;

#define CLUSTER_KERNELS(type, T)                                                                   \
    DEFINE_KERNEL(lu_panel_cluster_##type, lu_panel_args, BLOCK_THREADS, 1,                        \
                  lu_panel<T, ShortStrip<T>, ClusterExchange>(args))                               \
    DEFINE_KERNEL(lu_panel_long_##type, lu_panel_args, BLOCK_THREADS, 1,                           \
                  lu_panel<T, LongStrip<T>, ClusterExchange>(args))

FOR_EACH_TYPE(CLUSTER_KERNELS)

#define QR_CLUSTER_KERNEL(type, T)                                                                 \
    DEFINE_KERNEL(qr_panel_cluster_##type, qr_panel_args, BLOCK_THREADS, 1,                        \
                  qr_panel<T, RowsInRegisters, ClusterSums, QR_CLUSTER_SHARED_BYTES>(args))

FOR_EACH_TYPE(QR_CLUSTER_KERNEL)
