// The kernel family for compute capability 9.0.
#include "main_loop.cuh"
#include "math_mma.cuh"
#include "math_wgmma.cuh"
#include "multiply_hopper.cuh"

struct DoubleInstruction {
    using Element = double;
    using Sum = double;
    static constexpr int kDepth = DK, kPerRegister = 1, kRun = 2;

    static DEVICE void issue(double *sums, const double *a, const double *b) {
        mma_16x8x8(sums, a, b);
    }
};

template <typename Packed, int StepDepth>
struct Fp64TensorMath : MmaMath<Packed, DoubleInstruction, StepDepth> {
    static constexpr int kRegisters = 240;

    template <typename Feed>
    static DEVICE void consume(Feed &feed, Fragment<double, 64> &sums, int steps) {
        main_loop<Fp64TensorMath>(feed, sums, steps);
    }
};

#ifndef DS
#define DS 16
#endif
// FP64 tensor cores match the FP32 units' peak and come closer to it, with a smaller error.
#ifdef WIDE
using SingleMath = Fp64TensorMath<double, DS>;
#else
using SingleMath = Fp64TensorMath<float, 32>;
#endif
using DoubleMath = Fp64TensorMath<double, DS>;
using HalfMath = WgmmaMath<Half>;
using BFloatMath = WgmmaMath<BFloat>;

#define MULTIPLY_KERNEL(name, Math, Out)                                                           \
    extern "C" __global__ void __launch_bounds__(HOPPER_THREADS, 1)                                \
        __cluster_dims__(Math::kCluster, 1, 1) name(const __grid_constant__ multiply_args args) {  \
        multiply_hopper<Math, Out>(args);                                                          \
    }

#include "entry_points.cuh"
