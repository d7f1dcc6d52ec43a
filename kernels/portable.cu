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

// Only the FP32 kernel's registers leave room for a second block.
#define MULTIPLY_KERNEL(name, Math, Out)                                                           \
    extern "C" __global__ void __launch_bounds__(BLOCK_THREADS,                                    \
                                                 std::is_base_of_v<SingleMath, Math> ? 2 : 1)      \
        name(const __grid_constant__ multiply_args args) {                                         \
        multiply_portable<Math, Out>(args);                                                        \
    }

#include "entry_points.cuh"
