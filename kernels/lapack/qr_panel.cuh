// Unblocked Householder QR of a panel whose rows are shared out among blocks that run together.
// The time goes in latency, so a column's norm and its products with the later columns are summed
// in one exchange. A column for which that could overflow or underflow takes LAPACK's longer way.
#pragma once

#include "qr_rows.cuh"

template <typename T, template <typename> class RowsOf, template <typename> class SumsOf>
struct QrPanel {
    using R = Real<T>;
    using Row = SumRow<T>;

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
            if (!QrReflector<T>::is_moderate_product(top, total))
                shared.doubted_turn = turn;
        }
        __syncthreads();
        return shared.doubted_turn != turn++;
    }

    DEVICE QrReflector<T> careful_reflector(int col, T alpha) {
        return QrReflector<T>::careful(
            alpha,
            [&](auto visit) {
                rows.for_rows_under(col, [&](int row) { visit(rows.pivot(row, col)); });
            },
            [&](R part) {
                shared.ours.parts[threadIdx.x] = T{part};
                add_up(col, 0, args.width);
                R total = 0;
#pragma unroll 4
                for (int j = 0; j < args.width; j++)
                    total += real_part(shared.totals[j]);
                return total;
            });
    }

    // Leaves the pivot column's products with the others in `totals`.
    DEVICE QrReflector<T> reflector(int col) {
        QrReflector<T> h{};
#pragma unroll 1
        for (bool careful = false;; careful = true) {
            __syncthreads();
            rows.multiply(col, shared.ours);
            bool moderate = add_up(col, col, args.cols);
            if (careful)
                return h;
            T alpha = shared.tops[col];
            R squares = real_part(shared.totals[col]);
            if (moderate && QrReflector<T>::is_moderate(alpha, squares))
                return QrReflector<T>::of(alpha, squares);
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
            QrReflector<T> h = reflector(col);
            bool later = j > col && j < args.cols;
            T top = later ? shared.tops[j] : T{}, total = later ? shared.totals[j] : T{};
            T w = h.amount(top, total);
            rows.subtract(col, h.to_v * w, h.to_v);
            if (blockIdx.x + 1 < gridDim.x || int(threadIdx.x) >= args.width)
                continue;
            if (later || j == col)
                rows.at(col, j) = later ? top - w : h.beta;
            if (j == col)
                h.store_tau(args, col);
        }
        sums.close();
    }
};

template <typename T, template <typename> class Rows, template <typename> class Sums, int Bytes>
DEVICE void qr_panel(const qr_panel_args &args) {
    static_assert(sizeof(typename QrPanel<T, Rows, Sums>::Shared) <= Bytes);
    QrPanel<T, Rows, Sums>(args).factor();
}
