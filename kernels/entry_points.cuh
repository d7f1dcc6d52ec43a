// Defines the kernels that both families have. The file that includes this has chosen
// SingleMath, DoubleMath, HalfMath and BFloatMath, and defined MULTIPLY_KERNEL and
// await_earlier_kernels.
#pragma once

#include "move/copy.cuh"
#include "move/swap.cuh"
#include "multiply/pack.cuh"
#include "triangular/solve.cuh"

#define KERNEL(name, Args, Blocks, ...)                                                            \
    extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, Blocks)                            \
        name(const __grid_constant__ Args args) {                                                  \
        await_earlier_kernels();                                                                   \
        __VA_ARGS__(args);                                                                         \
    }

KERNEL(pack_s, pack_args, 4, pack<float, SingleMath>)
KERNEL(pack_d, pack_args, 4, pack<double, DoubleMath>)
KERNEL(pack_h, pack_args, 4, pack<Half, HalfMath>)
KERNEL(pack_b, pack_args, 4, pack<BFloat, BFloatMath>)

MULTIPLY_KERNEL(multiply_s, SingleMath, float)
MULTIPLY_KERNEL(multiply_d, DoubleMath, double)
MULTIPLY_KERNEL(multiply_h, HalfMath, Half)
MULTIPLY_KERNEL(multiply_sh, HalfMath, float)
MULTIPLY_KERNEL(multiply_sb, BFloatMath, float)
MULTIPLY_KERNEL(update_s, Updating<SingleMath>, float)
MULTIPLY_KERNEL(update_d, Updating<DoubleMath>, double)

KERNEL(solve_s, solve_args, 2, solve<float>)
KERNEL(solve_d, solve_args, 2, solve<double>)
KERNEL(solve_c, solve_args, 2, solve<Complex<float>>)
KERNEL(solve_z, solve_args, 1, solve<Complex<double>>)

KERNEL(copy_s, copy_args, 4, copy_tile<float>)
KERNEL(copy_d, copy_args, 4, copy_tile<double>)
KERNEL(copy_c, copy_args, 4, copy_tile<Complex<float>>)
KERNEL(copy_z, copy_args, 4, copy_tile<Complex<double>>)

KERNEL(swap_4, swap_args, 2, swap_rows<float>)
KERNEL(swap_8, swap_args, 2, swap_rows<double>)
KERNEL(swap_16, swap_args, 1, swap_rows<Complex<double>>)
