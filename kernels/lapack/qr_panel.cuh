// Unblocked Householder QR of a panel whose rows are shared out among blocks that run together.
// The time goes in latency, so a column's norm and its products with the later columns are summed
// in one exchange. A column for which that could overflow or underflow takes LAPACK's longer way.
#pragma once

#include "qr_rows.cuh"

// H^H * [alpha; x] = [beta; 0], where H = I - tau * v * v^H and v = [1; x * to_v].
template <typename T>
struct Reflector {
    T tau, beta, to_v;

    static DEVICE Reflector of(T alpha, Real<T> squares) {
        Real<T> norm = copysign(sqrt(squared(alpha) + squares), real_part(alpha));
        T beta{-norm}, gap = alpha - beta;
        return {divided(gap, norm), beta, moderate_inverse(gap)};
    }
};

template <typename T, template <typename> class RowsOf, template <typename> class SumsOf>
struct QrPanel {
    using R = Real<T>;
    using Row = SumRow<T>;

    // Within these, no product of the short way leaves the range unless a column is near its ends.
    static constexpr bool kSingle = sizeof(R) == 4;
    static constexpr R kLeastSquares = kSingle ? 0x1p-30 : 0x1p-120;
    static constexpr R kMostSquares = kSingle ? 0x1p50 : 0x1p120;
    static constexpr R kMostSum = kSingle ? 0x1p90 : 0x1p800;
    static constexpr int kMostExponent = kSingle ? 120 : 1000;

    struct Shared {
        typename SumsOf<T>::Shared sums;
        typename RowsOf<T>::Shared rows;
        BlockSums<T> ours;
        Row totals, tops;
        int doubted_turn;
    };

    const qr_panel_args &args;
    Shared &shared;
    RowsOf<T> rows;
    SumsOf<T> sums;
    int turn = 0;

    DEVICE explicit QrPanel(const qr_panel_args &arguments)
        : args(arguments), shared(dynamic_shared<Shared>()), rows(shared.rows, args),
          sums(shared.sums, args) {}

    DEVICE Contribution<T> contribution(int col, int first, int end) const {
        int runs = args.width / Row::kRun, shift = __ffs(runs) - 1;
        int first_run = first / Row::kRun, end_run = (end + Row::kRun - 1) / Row::kRun;
        Contribution<T> mine{int(threadIdx.x) & (runs - 1), int(threadIdx.x) >> shift,
                             BLOCK_THREADS >> shift, end_run - first_run};
        mine.live = mine.run >= first_run && mine.run < end_run;
        mine.has_top = rows.holds(col);
        const auto *parts = reinterpret_cast<const typename Row::Run *>(shared.ours.parts);
        if (mine.live) {
            mine.top = shared.ours.top.runs[mine.run];
#pragma unroll
            for (int group = 0; group < BLOCK_THREADS / QR_LEAST_WIDTH; group++)
                if (group * args.width < BLOCK_THREADS)
                    Row::add(mine.sum, parts[group * runs + mine.run]);
        }
        return mine;
    }

    // Adds up every block's parts for the columns from `first` to `end`. False if one is huge.
    DEVICE bool add_up(int col, int first, int end) {
        __syncthreads();
        int count, j = threadIdx.x;
        const Terms<T> &terms = sums.exchange(contribution(col, first, end), turn, count);
        if (j >= first && j < end) {
            Fragment<T, 4> sum{};
#pragma unroll
            for (int i = 0; i < kMostTerms; i++)
                sum[i % 4] = sum[i % 4] + (i < count ? terms.rows[i][j] : T{});
            T total = (sum[0] + sum[1]) + (sum[2] + sum[3]), top = terms.top[j];
            shared.totals[j] = total;
            shared.tops[j] = top;
            if (!(magnitude(total) + magnitude(top) < kMostSum))
                shared.doubted_turn = turn;
        }
        __syncthreads();
        return shared.doubted_turn != turn++;
    }

    template <typename Visit>
    DEVICE void for_each_pivot(int col, Visit visit) {
#pragma unroll 1
        for (int row = rows.first + threadIdx.x; row < rows.end; row += BLOCK_THREADS)
            if (row > col)
                visit(row, rows.pivot(row, col));
    }

    // As larfg: scale the column to a norm near one, and make v before it meets other columns.
    DEVICE Reflector<T> careful_reflector(int col, T alpha) {
        R scale = 1, total = 0;
#pragma unroll 1
        for (int squares = 0; squares < 2; squares++) {
            R part = 0;
            for_each_pivot(col, [&](int, T &x) {
                x = scaled(x, scale);
                part += squares ? squared(x) : magnitude(x);
            });
            shared.ours.parts[threadIdx.x] = T{part};
            add_up(col, 0, args.width);
            total = 0;
#pragma unroll 4
            for (int j = 0; j < args.width; j++)
                total += real_part(shared.totals[j]);
            if (squares)
                break;
            if (total == 0 && magnitude(alpha - T{real_part(alpha)}) == 0)
                return {T{}, alpha, T{1}};
            int exponent = ilogb(fmax(total, magnitude(alpha)));
            scale = scalbn(R(1), -max(-kMostExponent, min(exponent, +kMostExponent)));
        }
        Reflector<T> h = Reflector<T>::of(scaled(alpha, scale), total);
        for_each_pivot(col, [&](int, T &x) { x = x * h.to_v; });
        return {h.tau, divided(h.beta, scale), T{1}};
    }

    // Leaves the pivot column's products with the others in `totals`.
    DEVICE Reflector<T> reflector(int col) {
        Reflector<T> h{};
#pragma unroll 1
        for (bool careful = false;; careful = true) {
            __syncthreads();
            rows.multiply(col, shared.ours);
            bool moderate = add_up(col, col, args.cols);
            if (careful)
                return h;
            T alpha = shared.tops[col];
            R squares = real_part(shared.totals[col]);
            if (moderate && squares > kLeastSquares && squared(alpha) + squares < kMostSquares)
                return Reflector<T>::of(alpha, squares);
            h = careful_reflector(col, alpha);
        }
    }

    DEVICE void factor() {
        int j = threadIdx.x % args.width;
        if (threadIdx.x == 0)
            shared.doubted_turn = -1;
#pragma unroll 1
        for (int col = 0; col < args.cols; col++) {
            rows.begin(col, shared.ours);
            Reflector<T> h = reflector(col);
            bool later = j > col && j < args.cols;
            T top = later ? shared.tops[j] : T{}, total = later ? shared.totals[j] : T{};
            T w = Scalar<T>::conjugate(h.tau) * plus_inner_product(top, h.to_v, total);
            rows.subtract(col, h.to_v * w);

            for_each_pivot(col, [&](int row, T &x) { rows.at(row, col) = x * h.to_v; });
            if (blockIdx.x + 1 < gridDim.x || int(threadIdx.x) >= args.width)
                continue;
            if (later || j == col)
                rows.at(col, j) = later ? top - w : h.beta;

            // Factoring the conjugate would leave the same in memory, but for this.
            if (j == col)
                reinterpret_cast<T *>(args.tau)[col] =
                    args.conjugate ? Scalar<T>::conjugate(h.tau) : h.tau;
        }
        sums.close();
    }
};

template <typename T, template <typename> class Rows, template <typename> class Sums, int Bytes>
DEVICE void qr_panel(const qr_panel_args &args) {
    static_assert(sizeof(typename QrPanel<T, Rows, Sums>::Shared) <= Bytes);
    QrPanel<T, Rows, Sums>(args).factor();
}

template <typename T>
DEVICE void qr_triangle(const qr_triangle_args &args) {
    Columns<T> gram(args.gram, args.ldg), t(args.t, args.ldt);
    int col = blockIdx.x;
    for (int row = threadIdx.x; row < int(gridDim.x); row += BLOCK_THREADS) {
        T tau = reinterpret_cast<const T *>(args.tau)[row];
        if (row < col)
            gram(row, col) = tau * gram(row, col);
        t(row, col) = row == col ? tau : T{};
    }
}
