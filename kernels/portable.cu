// The kernel family for compute capability 7.5 and up.
#include "multiply/math_fma.cuh"
#include "multiply/math_mma.cuh"
#include "multiply/multiply_portable.cuh"

using SingleMath = FmaMath<float, float, 8>;
using DoubleMath = FmaMath<double, double, 8>;
using HalfMath = MmaMath<Half, HalfInstruction<Half>, 32>;
#if __CUDA_ARCH__ >= 800
using BFloatMath = MmaMath<BFloat, HalfInstruction<BFloat>, 32>;
#else
using BFloatMath = FmaMath<BFloat, float, 16>;
#endif

// Of the large tiles, only FP32's leave registers for a second block.
template <typename Math>
constexpr int kBlocksPerSm = Math::kThreads == SMALL_THREADS
                                 ? (sizeof(typename Math::Sum) == 4 ? 4 : 3)
                             : std::is_base_of_v<SingleMath, Math> ? 2
                                                                   : 1;

#define MULTIPLY_KERNEL(name, Math, Out)                                                           \
    extern "C" __global__ void __launch_bounds__(Math::kThreads, kBlocksPerSm<Math>)               \
        name(const __grid_constant__ multiply_args args) {                                         \
        multiply_portable<Math, Out>(args);                                                        \
    }

// None of these is launched early.
DEVICE void await_earlier_kernels() {}

#include "entry_points.cuh"

#define MULTIPLY_AND_UPDATE(suffix, Math, Out)                                                     \
    MULTIPLY_KERNEL(multiply_##suffix, Math, Out)                                                  \
    MULTIPLY_KERNEL(update_##suffix, Updating<Math>, Out)

MULTIPLY_AND_UPDATE(small_s, SingleMath::Small, float)
MULTIPLY_AND_UPDATE(small_d, DoubleMath::Small, double)

#if __CUDA_ARCH__ >= 800
#include "multiply/tensor_entry_points.cuh"
#endif
