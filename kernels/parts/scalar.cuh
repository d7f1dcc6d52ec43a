// Real and complex elements behind one set of names, and reading them from a raw matrix.
#pragma once

#include "fragment.cuh"

template <typename T>
struct alignas(2 * sizeof(T)) Complex {
    T re, im;

    DEVICE Complex operator-(Complex y) const { return {re - y.re, im - y.im}; }
    DEVICE Complex operator*(Complex y) const {
        return {re * y.re - im * y.im, re * y.im + im * y.re};
    }
};

template <typename T>
struct Scalar {
    static DEVICE T one() { return 1; }
    static DEVICE T from(const double *parts) { return T(parts[0]); }
    static DEVICE T conjugate(T x) { return x; }
    static DEVICE T real(T x) { return x; }
    static DEVICE T scale(const double *factor, T x) { return T(factor[0]) * x; }
};

template <typename T>
struct Scalar<Complex<T>> {
    static DEVICE Complex<T> one() { return {1, 0}; }
    static DEVICE Complex<T> from(const double *parts) { return {T(parts[0]), T(parts[1])}; }
    static DEVICE Complex<T> conjugate(Complex<T> x) { return {x.re, -x.im}; }
    static DEVICE Complex<T> real(Complex<T> x) { return {x.re, 0}; }

    // A real factor must not turn an infinite part into a NaN in the other part.
    static DEVICE Complex<T> scale(const double *factor, Complex<T> x) {
        Complex<T> by = from(factor);
        return by.im == 0 ? Complex<T>{by.re * x.re, by.re * x.im} : by * x;
    }
};

// The value that the matrix stands for at (row, depth); zero outside it. What a triangle's other
// half or a unit diagonal holds in memory is never looked at.
template <typename T>
DEVICE T element_at(const raw_matrix &matrix, int row, int depth) {
    if (row >= matrix.rows || depth >= matrix.depth)
        return T{};
    bool mirrored = matrix.fill != FILL_GENERAL && (matrix.lower ? row < depth : row > depth);
    if (mirrored && matrix.fill >= FILL_TRIANGULAR)
        return T{};
    if (matrix.fill == FILL_UNIT && row == depth)
        return Scalar<T>::one();

    bool swap = bool(matrix.transposed) != mirrored, hermitian = matrix.fill == FILL_HERMITIAN;
    T x = reinterpret_cast<T *>(
        matrix.data)[(swap ? depth : row) + int64_t(swap ? row : depth) * matrix.ld];
    if (hermitian && row == depth)
        return Scalar<T>::real(x);
    return bool(matrix.conjugate) != (hermitian && mirrored) ? Scalar<T>::conjugate(x) : x;
}
