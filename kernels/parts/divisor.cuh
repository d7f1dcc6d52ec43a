// Division by a number that is known early. The quotients are those of the / operator, bit for
// bit, but most of the work is done before the dividend arrives.
#pragma once

#include "scalar.cuh"

template <typename T>
struct Divisor {
    T value, reciprocal; // the reciprocal is zero if it must not be used

    // Far enough from the ends of the range that a quotient and its remainder are too.
    static DEVICE bool is_moderate(T x) {
        constexpr T kLargest = sizeof(T) == 4 ? T(0x1p50) : T(0x1p500);
        return (fabs(x) < kLargest) & (fabs(x) > 1 / kLargest);
    }

    static DEVICE Divisor of(T y) { return {y, is_moderate(y) ? 1 / y : 0}; }

    // With a correctly rounded reciprocal, one correction by the exact remainder rounds correctly.
    // This has no branch. It sets `doubt` if the quotient may be wrong.
    DEVICE T try_to_divide(T x, bool &doubt) const {
        T estimate = x * reciprocal;
        doubt |= (reciprocal == 0) | ((x != 0) & !is_moderate(x));
        return x == 0 ? estimate : fma(fma(-value, estimate, x), reciprocal, estimate);
    }

    DEVICE T divide(T x) const {
        bool doubt = false;
        T quotient = try_to_divide(x, doubt);
        return doubt ? x / value : quotient;
    }
};

// Smith's division: squaring the divisor would overflow long before the quotient does.
template <typename T>
struct Divisor<Complex<T>> {
    Divisor<T> scale;
    T ratio;
    bool wide;

    static DEVICE Divisor of(Complex<T> y) {
        bool wide = fabs(y.re) >= fabs(y.im);
        T large = wide ? y.re : y.im, small = wide ? y.im : y.re, ratio = small / large;
        return {Divisor<T>::of(large + small * ratio), ratio, wide};
    }

    template <typename Divide>
    DEVICE Complex<T> divide_parts(Complex<T> x, Divide by_scale) const {
        T first = wide ? x.re : x.im, second = wide ? x.im : x.re;
        T imaginary = by_scale(second - first * ratio);
        return {by_scale(first + second * ratio), wide ? imaginary : -imaginary};
    }

    DEVICE Complex<T> try_to_divide(Complex<T> x, bool &doubt) const {
        return divide_parts(x, [&](T part) { return scale.try_to_divide(part, doubt); });
    }

    DEVICE Complex<T> divide(Complex<T> x) const {
        return divide_parts(x, [&](T part) { return scale.divide(part); });
    }
};
