// The kernel family for compute capability 9.0.
#include "multiply/main_loop.cuh"
#include "multiply/math_mma.cuh"
#include "multiply/math_wgmma.cuh"
#include "multiply/multiply_hopper.cuh"

template <int Depth>
struct WideDoubleInstruction : DoubleInstruction {
    static constexpr int kDepth = Depth;

    static DEVICE void issue(double *sums, const double *a, const double *b) {
        mma_16x8<Depth>(sums, a, b);
    }
};

template <typename Packed, int SliceDepth, int StepDepth, int... Tile>
struct Fp64TensorMath : MmaMath<Packed, WideDoubleInstruction<SliceDepth>, StepDepth, Tile...> {
    template <int Cols>
    using Small = Fp64TensorMath<Packed, SliceDepth, StepDepth, SMALL_TILE, Cols>;

    static constexpr int kRegisters = 240;
    static constexpr bool kLoadsFragments = true;

    template <typename Feed, typename Sums>
    static DEVICE void consume(Feed &feed, Sums &sums, int steps) {
        main_loop<Fp64TensorMath>(feed, sums, steps);
    }
};

// FP64 tensor cores match the FP32 units' peak and come closer to it, with a smaller error. So
// FP32 operands are widened on their way out of shared memory; shallow slices leave the registers
// for that.
using SingleMath = Fp64TensorMath<float, 4, 32>;
using DoubleMath = Fp64TensorMath<double, 8, 16>;
using HalfMath = WgmmaMath<Half>;
using BFloatMath = WgmmaMath<BFloat>;

#define MULTIPLY_KERNEL(name, Math, Out)                                                           \
    extern "C" __global__ void __launch_bounds__(HOPPER_THREADS, 1)                                \
        __cluster_dims__(Math::kCluster, 1, 1) name(const __grid_constant__ multiply_args args) {  \
        multiply_hopper<Math, Out>(args);                                                          \
    }

#include "entry_points.cuh"

#define SMALL_KERNEL(name, Math, Out, PerSm)                                                       \
    extern "C" __global__ void __launch_bounds__(HOPPER_SMALL_THREADS, PerSm)                      \
        name(const __grid_constant__ multiply_args args) {                                         \
        multiply_hopper<Math, Out>(args);                                                          \
    }
#define SMALL_KERNELS(size, Math, Out, Cols, PerSm)                                                \
    SMALL_KERNEL(multiply_##size, Math::Small<Cols>, Out, PerSm)                                   \
    SMALL_KERNEL(update_##size, Updating<Math::Small<Cols>>, Out, PerSm)

SMALL_KERNELS(small_s, SingleMath, float, SMALL_TILE, HOPPER_SMALL_PER_SM)
SMALL_KERNELS(small_d, DoubleMath, double, SMALL_TILE, HOPPER_SMALL_PER_SM)
SMALL_KERNELS(narrow_d, DoubleMath, double, HOPPER_NARROW_COLS, HOPPER_NARROW_PER_SM)
MULTIPLY_KERNEL(multiply_small_h, HalfMath::Small, Half)
MULTIPLY_KERNEL(multiply_small_sh, HalfMath::Small, float)
MULTIPLY_KERNEL(multiply_small_sb, BFloatMath::Small, float)

extern "C" __global__ void choose_spares(const __grid_constant__ spares args) {
    list_as_spare(args);
}
