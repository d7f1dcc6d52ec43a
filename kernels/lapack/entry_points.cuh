// Defines the kernels that both families have. The file that includes this has defined kLuWidth,
// kLuSharedBytes and AWAIT_EARLIER_KERNELS.
#pragma once

#include "cholesky_panel.cuh"
#include "define_kernel.cuh"
#include "lu_panel.cuh"
#include "qr_panel.cuh"
#include "qr_products.cuh"
#include "qr_short_panel.cuh"

template <typename T, typename Strip, template <typename> class Exchange>
DEVICE void lu_panel(const lu_panel_args &args) {
    using Panel = LuPanel<T, Strip, Exchange, kLuWidth>;
    static_assert(sizeof(typename Panel::Shared) <= kLuSharedBytes);
    Panel(args).factor();
}

template <typename T>
using ShortStrip = StripInRegisters<T, 16>;

#define COMMON_KERNELS(type, T)                                                                    \
    DEFINE_KERNEL(lu_panel_##type, lu_panel_args, BLOCK_THREADS, 1,                                \
                  lu_panel<T, ShortStrip<T>, GridExchange>(args))                                  \
    DEFINE_KERNEL(lu_panel_tall_##type, lu_panel_args, BLOCK_THREADS, 1,                           \
                  lu_panel<T, StripInMemory<T, 8>, GridExchange>(args))                            \
    DEFINE_KERNEL(lu_solve_##type, lu_solve_args, BLOCK_THREADS, 1, lu_solve<T>(args))             \
    DEFINE_KERNEL(lu_swap_##type, lu_swap_args, BLOCK_THREADS, 1, lu_swap<T>(args))                \
    DEFINE_KERNEL(cholesky_panel_##type, cholesky_panel_args, CHOLESKY_THREADS,                    \
                  sizeof(T) < 16 ? 3 : 2, CholeskyPanel<T>{args}.factor())

FOR_EACH_TYPE(COMMON_KERNELS)

#define QR_KERNELS(type, T)                                                                        \
    DEFINE_KERNEL(qr_panel_##type, qr_panel_args, BLOCK_THREADS, 1,                                \
                  qr_panel<T, RowsInRegisters, GridSums, QR_GRID_SHARED_BYTES>(args))              \
    DEFINE_KERNEL(qr_panel_tall_##type, qr_panel_args, BLOCK_THREADS, 1,                           \
                  qr_panel<T, RowsInMemory, GridSums, QR_GRID_SHARED_BYTES>(args))                 \
    DEFINE_KERNEL(qr_panel_short_##type, qr_panel_args, BLOCK_THREADS, 1, AWAIT_EARLIER_KERNELS;   \
                  qr_short_panel<T>(args))                                                         \
    DEFINE_KERNEL(qr_products_##type, qr_products_args, BLOCK_THREADS, 1, AWAIT_EARLIER_KERNELS;   \
                  qr_products<T>(args))                                                            \
    DEFINE_KERNEL(qr_triangle_##type, qr_triangle_args, BLOCK_THREADS, 1, AWAIT_EARLIER_KERNELS;   \
                  qr_triangle<T>(args))

FOR_EACH_TYPE(QR_KERNELS)
