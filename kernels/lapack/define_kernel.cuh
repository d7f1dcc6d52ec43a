// Gives a device function an entry point that the host can find by name.
#pragma once

#define DEFINE_KERNEL(name, Args, Threads, Blocks, ...)                                            \
    extern "C" __global__ void __launch_bounds__(Threads, Blocks)                                  \
        name(const __grid_constant__ Args args) {                                                  \
        __VA_ARGS__;                                                                               \
    }

#define FOR_EACH_TYPE(X) X(s, float) X(d, double) X(c, Complex<float>) X(z, Complex<double>)
