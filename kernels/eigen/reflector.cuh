// The reflector that annihilates part of a normalised matrix.
#pragma once

#include "sums.cuh"

namespace eigen {

// H = I - tau * v * v^H, with H^H * (alpha, x) = (beta, 0), as in LAPACK.
template <typename T>
struct Reflector {
    T tau, scale;
    Real<T> beta;

    // The matrix has been scaled, so a square that might have underflowed is far below rounding.
    static DEVICE Reflector of(T alpha, Real<T> x_squared) {
        constexpr Real<T> kTiny = sizeof(Real<T>) == 4 ? 0x1p-100 : 0x1p-900;
        bool vanishes = x_squared < kTiny;
        if (vanishes && squared(alpha - Scalar<T>::real(alpha)) < kTiny)
            return {T{}, T{}, real_part(alpha)};
        Real<T> beta =
            -copysign(sqrt(squared(alpha) + (vanishes ? 0 : x_squared)), real_part(alpha));
        return {scaled(T{beta} - alpha, 1 / beta),
                vanishes ? T{} : moderate_inverse(alpha - T{beta}), beta};
    }
};

} // namespace eigen
