// The portable kernels, compiled for the CPU as if for a Turing GPU.
#include <math.h>
#include <string.h>

#include "internal.h"

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names
#define __CUDA_ARCH__ 750
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __shared__ static
#define __syncthreads fibers_sync_block

inline float __uint_as_float(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
// NOLINTEND(bugprone-reserved-identifier)

// As on a GPU, a misaligned 16-byte access faults.
using uint4 = unsigned __attribute__((vector_size(16)));
using uint2 = unsigned __attribute__((vector_size(8)));

inline int min(int a, int b) {
    return a < b ? a : b;
}
inline int max(int a, int b) {
    return a > b ? a : b;
}

// Weak, because the portable family lacks some of them.
#include "kernels/lapack/args.h"
#define KERNEL(name, Args, ...) extern "C" __attribute__((weak)) void name(Args);
#include "kernels/lapack/kernels.def"
#include "kernels/multiply/kernels.def"
#undef KERNEL

#include "kernels/lapack/portable.cu" // NOLINT(bugprone-suspicious-include)
#include "kernels/portable.cu"        // NOLINT(bugprone-suspicious-include)

#undef KERNEL
#define KERNEL(name, Args, ...)                                                                    \
    {#name,                                                                                        \
     name ? [](const void *args) { name(*static_cast<const Args *>(args)); }                       \
          : (void (*)(const void *)) nullptr,                                                      \
     sizeof(Args)},

const kernel standin_kernels[] = {
#include "kernels/lapack/kernels.def"
#include "kernels/multiply/kernels.def"
    {}};
