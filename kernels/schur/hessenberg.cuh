// A panel of the Hessenberg reduction, as LAPACK's lahr2. Blocks share the rows, and meet twice for
// each column. In a product with V or Y, a warp takes a row and each lane takes a column.
#pragma once

#include "elements.cuh"
#include "lapack/grid_barrier.cuh"
#include "lapack/qr_reflector.cuh"

namespace schur {

template <typename T>
struct HessenbergPanel {
    using R = Real<T>;
    static constexpr int kWidth = HESSENBERG_WIDTH, kWarps = HESSENBERG_THREADS / 32;
    static constexpr int kSegment = 16384 / sizeof(T), kLoads = sizeof(T) == 16 ? 8 : 16;

    // Lanes 0, 1 and 2 sum the column's squares at three scales, of which one is in range.
    static constexpr double kScale = 0x1p600;
    struct Sums {
        T product;
        double squares;

        DEVICE Sums operator+(Sums y) const { return {product + y.product, squares + y.squares}; }
    };

    struct Shared {
        T t[kWidth][kWidth + 1], segment[kSegment], parts[HESSENBERG_THREADS];
        Sums of_warps[kWarps][32];
    };
    static_assert(sizeof(Shared) <= HESSENBERG_SHARED_BYTES &&
                  sizeof(Sums) <= HESSENBERG_SUM_BYTES);

    const hessenberg_args &args;
    Shared &shared = dynamic_shared<Shared>();
    Columns<T> a{args.a, args.ld}, v{args.v, kWidth}, y{args.y, kWidth};
    T *column = reinterpret_cast<T *>(args.column);
    int lane = lane_index();
    int base = (args.first + 1) / HESSENBERG_ROW_UNIT * HESSENBERG_ROW_UNIT +
               int(blockIdx.x) * args.block_rows;
    int begin = max(base, args.first + 1), end = min(base + args.block_rows, args.end);
    unsigned meetings = 0;

    DEVICE Sums add_warps(Sums own) {
        shared.of_warps[warp_index()][lane] = own;
        __syncthreads();
        return sum_of<kWarps>([&](int warp) { return shared.of_warps[warp][lane]; });
    }

    // Each lane gets the sum over that lane of all warps in the grid.
    DEVICE Sums add_grid(Sums own) {
        Sums *all = reinterpret_cast<Sums *>(args.sums) + meetings % 2 * gridDim.x * 32;
        own = add_warps(own);
        if (warp_index() == 0)
            all[blockIdx.x * 32 + lane] = own;
        __syncthreads();
        meetings++;
        if (threadIdx.x == 0)
            meet_grid(reinterpret_cast<unsigned *>(args.counters), meetings * gridDim.x);
        __syncthreads();
        Sums total{};
#pragma unroll 5
        for (unsigned block = warp_index(); block < gridDim.x; block += kWarps)
            total = total + all[block * 32 + lane];
        return add_warps(total);
    }

    // This lane's element of T * x or T^H * x, for the first `count` columns of T.
    DEVICE T times_t(T x, int count, bool adjoint) {
        if (warp_index() == 0)
            shared.segment[lane] = x;
        __syncthreads();
        T sum{};
#pragma unroll 4
        for (int k = 0; k < count; k++)
            sum = plus_product(sum, adjoint ? bar(shared.t[k][lane]) : shared.t[lane][k],
                               shared.segment[k]);
        return sum;
    }

    // Gives column i the earlier reflectors, from the right and then from the left. Returns V^H * x
    // and the squares of x, which is what lies under its subdiagonal.
    DEVICE Sums update_column(int i) {
        int col = args.first + i;
        T v_row = lane == i - 1 ? Scalar<T>::one() : load_if(lane < i - 1, v(lane, col));
        Sums sums{};
        for (int row = begin + warp_index(); row < end; row += kWarps) {
            T x = a(row, col), v_own = load_if(lane < i, v(lane, row));
            x = x - sum_over_lanes(load_if(lane < i, y(lane, row)) * bar(v_row));
            sums.product = plus_inner_product(sums.product, v_own, x);
            if (lane == 0)
                a(row, col) = x;
        }
        T amounts = times_t(add_grid(sums).product, i, true);

        sums = {};
        double scale = lane == 0 ? 1 : lane == 1 ? kScale : 1 / kScale;
        for (int row = begin + warp_index(); row < end; row += kWarps) {
            T v_own = load_if(lane < i, v(lane, row));
            T x = a(row, col) - sum_over_lanes(v_own * amounts);
            if (lane == 0)
                column[row] = x;
            if (row > col + 1) {
                Complex<R> parts = as_complex(x);
                sums.product = plus_inner_product(sums.product, v_own, x);
                sums.squares += squared(Complex<double>{parts.re * scale, parts.im * scale});
            }
        }
        return add_grid(sums);
    }

    // The host has checked A's norm, so a column too small to divide by is far below rounding.
    static DEVICE QrReflector<T> reflector(T alpha, double squares) {
        double plain = from_lane(squares, 0), up = from_lane(squares, 1);
        double down = from_lane(squares, 2);
        bool is_tiny = plain<0x1p-900, is_huge = plain> 0x1p900;
        R norm = R(sqrt(is_tiny   ? up
                        : is_huge ? down
                                  : plain) *
                   (is_tiny   ? 1 / kScale
                    : is_huge ? kScale
                              : 1));
        R size = fmax(norm, magnitude(alpha));
        if (size < R(sizeof(R) == 4 ? 0x1p-120 : 0x1p-1015) ||
            (norm == 0 && as_complex(alpha).im == 0))
            return {T{}, Scalar<T>::real(alpha), T{}};
        R scale = scalbn(R(1), -ilogb(size));
        alpha = scaled(alpha, scale);
        norm *= scale;

        // Compilers differ in which of the two squares they would fuse.
        QrReflector<T> h = QrReflector<T>::of_all(alpha, fma(norm, norm, squared(alpha)));
        return {h.tau, divided(h.beta, scale), scaled(h.to_v, scale)};
    }

    DEVICE T v_at(int row, int col, T to_v) const {
        return row == col + 1 ? Scalar<T>::one() : load_if(row > col, column[row]) * to_v;
    }

    // Leaves parts of A * v in shared memory, for `rows` rows from `top`, a power of two to 32.
    DEVICE void multiply_rows(int top, int rows, int col, T to_v) {
        int row = top + int(threadIdx.x) % rows, groups = HESSENBERG_THREADS / rows;
        Fragment<T, 4> sums;
        sums.clear();
        for (int from = col + 1; from < args.end; from += kSegment) {
            int count = min(kSegment, args.end - from);
            __syncthreads();
            for (int k = threadIdx.x; k < count; k += HESSENBERG_THREADS)
                shared.segment[k] = v_at(from + k, col, to_v);
            __syncthreads();
            for (int k = threadIdx.x / rows; k < count && row >= begin && row < end;
                 k += kLoads * groups) {
                Fragment<T, kLoads> x;
                a.load(x, row, from + k, (count - k + groups - 1) / groups, groups);
#pragma unroll
                for (int j = 0; j < kLoads; j++)
                    sums[j % 4] = plus_product(sums[j % 4], x[j],
                                               shared.segment[min(k + j * groups, count - 1)]);
            }
        }
        shared.parts[threadIdx.x] = sum_of<4>([&](int j) { return sums[j]; });
        __syncthreads();
    }

    // Column i of V, and of Y = tau * (A * v - Y * V^H * v).
    DEVICE void extend_panel(int i, const QrReflector<T> &h, T products) {
        int col = args.first + i;
        for (int top = base, rows = 32; top < end; top += rows) {
            while (rows > base + args.block_rows - top)
                rows /= 2;
            multiply_rows(top, rows, col, h.to_v);
            for (int row = max(top, begin) + warp_index(); row < min(top + rows, end);
                 row += kWarps) {
                T sum = negated(load_if(lane < i, y(lane, row)) * products);
                for (int k = lane * rows + row - top; k < HESSENBERG_THREADS; k += 32 * rows)
                    sum = sum + shared.parts[k];
                sum = sum_over_lanes(sum);
                if (lane == 0) {
                    y(i, row) = h.tau * sum;
                    v(i, row) = v_at(row, col, h.to_v);
                    a(row, col) = row <= col ? column[row] : row == col + 1 ? h.beta : v(i, row);
                }
            }
        }
        __syncthreads();
    }

    DEVICE void reduce() {
        for (int k = warp_index(); k < kWidth; k += kWarps)
            shared.t[k][lane] = T{};
        for (int i = 0; i < args.count; i++) {
            int col = args.first + i;
            Sums sums = update_column(i);
            QrReflector<T> h = reflector(column[col + 1], sums.squares);

            // V^H * v, and from it T's new column.
            T products = bar(load_if(lane < i, v(lane, col + 1))) + sums.product * h.to_v;
            T above = negated(h.tau * times_t(products, i, false));
            if (warp_index() == 0 && lane <= i)
                shared.t[lane][i] = lane == i ? h.tau : above;
            extend_panel(i, h, products);
        }
        if (blockIdx.x == 0) {
            for (int k = warp_index(); k < kWidth; k += kWarps)
                Columns<T>(args.t, kWidth)(lane, k) = shared.t[lane][k];
            if (int(threadIdx.x) < args.count)
                reinterpret_cast<T *>(args.tau)[args.first + lane] = shared.t[lane][lane];
        }
        close_grid(reinterpret_cast<unsigned *>(args.counters));
    }
};

} // namespace schur
