// A diagonal block of H in shared memory, the product U of what is done to it, and the reflectors
// of order 3 that do most of that.
#pragma once

#include "elements.cuh"
#include "lapack/qr_reflector.cuh"
#include <ptx_copy.cuh>

namespace schur {

template <typename T>
struct Three {
    T x0, x1, x2;
};

// I - tau * v * v^H, for v = (1, v1, v2). One of order 2 has v2 = 0.
template <typename T>
struct Reflector {
    T tau, v1, v2;

    // x becomes its image.
    static DEVICE Reflector reducing(Three<T> &x) {
        using Long = QrReflector<T>;
        Real<T> squares = squared(x.x1) + squared(x.x2);
        auto for_each = [&](auto visit) {
            visit(x.x1);
            visit(x.x2);
        };
        Long h = Long::is_moderate(x.x0, squares)
                     ? Long::of(x.x0, squares)
                     : Long::careful(x.x0, for_each, [](Real<T> sum) { return sum; });
        Reflector result{h.tau, x.x1 * h.to_v, x.x2 * h.to_v};
        x = {h.beta};
        return result;
    }

    DEVICE void times_row(T &x0, T &x1, T &x2) const {
        T amount = tau * plus_product(plus_product(x0, x1, v1), x2, v2);
        x0 = x0 - amount;
        x1 = minus_product(x1, amount, bar(v1));
        x2 = minus_product(x2, amount, bar(v2));
    }

    // Its `times_row` applies this one's adjoint to a column.
    DEVICE Reflector conjugate() const { return {bar(tau), bar(v1), bar(v2)}; }
};

// Three elements in shared memory, which are `step` apart.
template <typename T>
struct Line {
    T *data;
    int step;

    DEVICE Three<T> load() const { return {data[0], data[step], data[2 * step]}; }
    DEVICE Three<T> load_if(bool wanted) const { return wanted ? load() : Three<T>{}; }

    DEVICE void store(Three<T> x) const {
        data[0] = x.x0;
        data[step] = x.x1;
        data[2 * step] = x.x2;
    }

    DEVICE void store_if(bool wanted, Three<T> x) const {
        store_shared_if(wanted, data, x.x0);
        store_shared_if(wanted, data + step, x.x1);
        store_shared_if(wanted, data + 2 * step, x.x2);
    }
};

template <typename R>
struct Shifts {
    Complex<R> first, second;
};

// A row and a column of zeros after H and U let a reflector of order 2 pass for one of order 3.
template <typename T>
struct Window {
    int first, order, ld;
    Columns<T> whole;
    T *unitary; // in device memory
    T *data;

    DEVICE Window(const windows &at, int index, T *shared)
        : first(at.first[index]), order(at.order[index]), ld((order + 1) | 1), whole(at.h, at.ld),
          unitary(reinterpret_cast<T *>(at.u) + index * MOST_WINDOW * MOST_WINDOW), data(shared) {}

    DEVICE T &operator()(int row, int col) const { return data[row + col * ld]; }
    DEVICE T &u(int row, int col) const { return (*this)(row, order + 1 + col); }

    // A warp takes a column at a time, and has several loads under way. Bulges reach three rows
    // under the diagonal.
    DEVICE void load() const {
        constexpr int kWarps = CHAIN_THREADS / 32, kCols = MOST_WINDOW / kWarps + 1;
#pragma unroll 1
        for (int row = lane_index(); row <= order; row += 32) {
            T x[kCols];
#pragma unroll
            for (int i = 0, col = warp_index(); i < kCols; i++, col += kWarps)
                x[i] = load_if(max(row, col) < order && row <= col + 3,
                               whole(first + row, first + col));
#pragma unroll
            for (int i = 0, col = warp_index(); i < kCols; i++, col += kWarps) {
                if (col <= order) {
                    (*this)(row, col) = x[i];
                    u(row, col) = from_real<T>(row == col && col < order);
                }
            }
        }
        __syncthreads();
    }

    DEVICE void store() const {
        int pitch = WINDOW_PITCH(order);
        for (int i = warp_index(); i < order; i += CHAIN_THREADS / 32) {
            for (int row = lane_index(); row < min(i + 4, order); row += 32)
                whole(first + row, first + i) = (*this)(row, i);
            for (int col = lane_index(); col < pitch; col += 32)
                unitary[i * pitch + col] = load_if(col < order, u(i, col));
        }
    }

    DEVICE Block<T> block(int k) const {
        return {(*this)(k, k), (*this)(k, k + 1), (*this)(k + 1, k), (*this)(k + 1, k + 1)};
    }

    // A multiple of the first column of (H - first) * (H - second), where H starts at row k.
    DEVICE Three<T> new_bulge(int k, Shifts<Real<T>> shifts) const {
        Block<T> h = block(k);
        auto to_first = as_complex(h.a) - shifts.first, to_second = as_complex(h.a) - shifts.second;
        Real<T> scale = magnitude(to_second) + magnitude(h.c);
        if (scale == 0)
            return {};
        T c = divided(h.c, scale);
        return {plus_product(from_complex<T>(to_first * divided(to_second, scale)), h.b, c),
                c * from_complex<T>(to_first + (as_complex(h.d) - shifts.second)),
                c * (*this)(k + 2, k + 1)};
    }
};

} // namespace schur
