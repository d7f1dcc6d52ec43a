// Short names for arithmetic on real and complex elements.
#pragma once

#include "args.h"
#include "lapack/warp_sums.cuh"
#include <ptx.cuh>

namespace eigen {

template <typename T>
DEVICE T plus_product(T c, T a, T b) {
    return minus_product(c, scaled(a, Real<T>(-1)), b);
}

template <typename T>
DEVICE T bar(T x) {
    return Scalar<T>::conjugate(x);
}

// In a branch of ?:, nvcc 12 and 13 leave the imaginary part of a bare T{x} undefined.
template <typename T>
DEVICE T from_real(Real<T> x) {
    return T{x};
}

template <typename T>
DEVICE T load_if(bool wanted, const T &x) {
    return wanted ? x : T{};
}

DEVICE int thread_index() {
    return int(blockIdx.x * blockDim.x + threadIdx.x);
}

} // namespace eigen
