// The arithmetic of factorisations, for real and complex elements alike.
#pragma once

#include "parts/scalar.cuh"

template <typename T>
DEVICE T real_part(T x) {
    return x;
}

template <typename T>
DEVICE T real_part(Complex<T> x) {
    return x.re;
}

template <typename T>
using Real = decltype(real_part(T{}));

// What LAPACK compares pivots by.
template <typename T>
DEVICE T magnitude(T x) {
    return fabs(x);
}

template <typename T>
DEVICE T magnitude(Complex<T> x) {
    return fabs(x.re) + fabs(x.im);
}

template <typename T>
DEVICE T scaled(T x, T by) {
    return x * by;
}

template <typename T>
DEVICE Complex<T> scaled(Complex<T> x, T by) {
    return {x.re * by, x.im * by};
}

template <typename T>
DEVICE T inverse(T x) {
    return 1 / x;
}

// Squaring the parts would overflow long before the result does.
template <typename T>
DEVICE Complex<T> inverse(Complex<T> x) {
    bool wide = fabs(x.re) >= fabs(x.im);
    T ratio = (wide ? x.im : x.re) / (wide ? x.re : x.im);
    T scale = 1 / (wide ? x.re + x.im * ratio : x.im + x.re * ratio);
    return {wide ? scale : ratio * scale, wide ? -ratio * scale : -scale};
}

// c - a * b
template <typename T>
DEVICE T minus_product(T c, T a, T b) {
    return fma(-a, b, c);
}

template <typename T>
DEVICE Complex<T> minus_product(Complex<T> c, Complex<T> a, Complex<T> b) {
    return {fma(a.im, b.im, fma(-a.re, b.re, c.re)), fma(-a.im, b.re, fma(-a.re, b.im, c.im))};
}

template <typename T>
DEVICE Complex<T> operator+(Complex<T> x, Complex<T> y) {
    return {x.re + y.re, x.im + y.im};
}

// c + conj(a) * b
template <typename T>
DEVICE T plus_inner_product(T c, T a, T b) {
    return minus_product(c, scaled(Scalar<T>::conjugate(a), Real<T>(-1)), b);
}

template <typename T>
DEVICE Real<T> squared(T x) {
    return real_part(Scalar<T>::conjugate(x) * x);
}

template <typename T>
DEVICE T divided(T x, T by) {
    return x / by;
}

template <typename T>
DEVICE Complex<T> divided(Complex<T> x, T by) {
    return {x.re / by, x.im / by};
}

// Of a number whose square is in range.
template <typename T>
DEVICE T moderate_inverse(T x) {
    if constexpr (std::is_same_v<T, Real<T>>)
        return 1 / x;
    else
        return scaled(Scalar<T>::conjugate(x), 1 / squared(x));
}

template <typename T>
DEVICE T from_lane(T x, int lane) {
    return __shfl_sync(~0u, x, lane);
}

template <typename T>
DEVICE Complex<T> from_lane(Complex<T> x, int lane) {
    return {from_lane(x.re, lane), from_lane(x.im, lane)};
}

template <typename T>
struct Columns {
    T *data;
    int ld;

    DEVICE Columns(device_address address, int pitch)
        : data(reinterpret_cast<T *>(address)), ld(pitch) {}
    DEVICE T &operator()(int row, int col) const { return data[row + int64_t(col) * ld]; }

    // Every `step`th element of a row from `col` on, of which the first `count` exist.
    template <int N>
    DEVICE void load(Fragment<T, N> &x, int row, int col, int count = N, int step = 1) const {
        const T *from = &(*this)(row, col);
#pragma unroll
        for (int j = 0; j < N; j++, from += int64_t(step) * ld)
            x[j] = j < count ? *from : T{};
    }

    template <int N>
    DEVICE void store(const Fragment<T, N> &x, int row, int col, int count) const {
        T *to = &(*this)(row, col);
#pragma unroll
        for (int j = 0; j < N; j++, to += ld)
            if (j < count)
                *to = x[j];
    }
};
