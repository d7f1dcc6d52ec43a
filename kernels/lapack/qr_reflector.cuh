// The scalars of a Householder reflector, from sums over its column.
#pragma once

#include "args.h"
#include "arithmetic.cuh"

// H^H * [alpha; x] = [beta; 0], where H = I - tau * v * v^H and v = [1; x * to_v].
template <typename T>
struct QrReflector {
    using R = Real<T>;

    // Within these, no product of the short way leaves the range unless a column is near its ends.
    static constexpr bool kSingle = sizeof(R) == 4;
    static constexpr R kLeastSquares = kSingle ? 0x1p-30 : 0x1p-120;
    static constexpr R kMostSquares = kSingle ? 0x1p50 : 0x1p120;
    static constexpr R kMostSum = kSingle ? 0x1p90 : 0x1p800;
    static constexpr int kMostExponent = kSingle ? 120 : 1000;

    T tau, beta, to_v;

    // The short way multiplies other columns by x, before its norm is known. It needs a moderate
    // x, and a moderate product with each of them.
    static DEVICE bool is_moderate(T alpha, R squares) {
        return squares > kLeastSquares && squared(alpha) + squares < kMostSquares;
    }

    static DEVICE bool is_moderate_product(T top, T product) {
        return magnitude(product) + magnitude(top) < kMostSum;
    }

    static DEVICE QrReflector of(T alpha, R squares) {
        return of_all(alpha, squared(alpha) + squares);
    }

    // `all` has alpha's square too. The root and the quotient each take one exact correction, from
    // the same reciprocal.
    static DEVICE QrReflector of_all(T alpha, R all) {
        R to_unit = copysign(R(rsqrt(all)), real_part(alpha));
        R norm = all * to_unit;
        norm = fma(fma(-norm, norm, all), to_unit / 2, norm);
        T share = scaled(alpha, to_unit), beta{-norm};
        share = share + scaled(minus_product(alpha, share, T{norm}), to_unit);
        return {T{1} + share, beta, moderate_inverse(alpha - beta)};
    }

    // As larfg: scales x to a norm near one, and turns it into v before it meets other columns.
    // `for_each` visits this thread's elements of x, and `add_up` sums a number over all threads.
    template <typename ForEach, typename AddUp>
    static DEVICE QrReflector careful(T alpha, ForEach for_each, AddUp add_up) {
        R scale = 1, total = 0;
#pragma unroll 1
        for (int squares = 0; squares < 2; squares++) {
            R part = 0;
            for_each([&](T &x) {
                x = scaled(x, scale);
                part += squares ? squared(x) : magnitude(x);
            });
            total = add_up(part);
            if (squares)
                break;
            if (total == 0 && magnitude(alpha - T{real_part(alpha)}) == 0)
                return {T{}, alpha, T{1}};
            int exponent = ilogb(fmax(total, magnitude(alpha)));
            scale = scalbn(R(1), -max(-kMostExponent, min(exponent, +kMostExponent)));
        }
        QrReflector h = of(scaled(alpha, scale), total);
        for_each([&](T &x) { x = x * h.to_v; });
        return {h.tau, divided(h.beta, scale), T{1}};
    }

    // H^H takes v times this from the column [top; y], whose product is x^H * y.
    DEVICE T amount(T top, T product) const {
        return Scalar<T>::conjugate(tau) * plus_inner_product(top, to_v, product);
    }

    // Factoring a panel's conjugate would leave the same in memory, but for this.
    DEVICE void store_tau(const qr_panel_args &args, int col) const {
        reinterpret_cast<T *>(args.tau)[col] = args.conjugate ? Scalar<T>::conjugate(tau) : tau;
    }
};

template <typename T>
struct PanelView {
    T *data;
    int64_t row_step, col_step;

    DEVICE PanelView(device_address address, int ld, bool transposed)
        : data(reinterpret_cast<T *>(address)), row_step(transposed ? ld : 1),
          col_step(transposed ? 1 : ld) {}

    DEVICE T &at(int row, int col) const { return data[row * row_step + col * col_step]; }

    // `count` elements of a row from `col` on, and then zeros.
    template <int N>
    DEVICE void load(Fragment<T, N> &x, int row, int col, int count) const {
        const T *element = &at(row, col);
#pragma unroll
        for (int j = 0; j < N; j++, element += col_step)
            x[j] = j < count ? *element : T{};
    }
};
