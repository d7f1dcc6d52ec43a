// Unblocked Householder QR of a panel so short that a block's registers hold a few whole columns.
// A block applies the reflectors of the blocks before it as they appear, and then makes its own,
// so a column's sums never leave a multiprocessor.
//
// Reflectors pass through a copy of the panel that starts full of QR_AWAITED. Each thread watches
// the numbers that it needs, which spares the writer a fence. Tau stands on the diagonal there.
#pragma once

#include "block_sums.cuh"
#include "qr_reflector.cuh"
#include <ptx.cuh>

template <typename T>
struct ShortPanelShared {
    static constexpr int kCols = QR_TILE_COLS(sizeof(T));
    typename SumsOverBlock<T, kCols>::Shared sums;
    Fragment<T, kCols> tops[2];
    int first_col;
};

template <typename T, int Rows>
struct ShortPanel {
    using R = Real<T>;
    static constexpr int kCols = QR_TILE_COLS(sizeof(T)), kParts = std::is_same_v<T, R> ? 1 : 2;
    using Row = Fragment<T, kCols>;
    using Column = Fragment<T, Rows>;
    using Sums = SumsOverBlock<T, kCols>;

    ShortPanelShared<T> &shared;
    const qr_panel_args &args;
    PanelView<T> a{args.a, args.ld, bool(args.transposed)};
    Sums sums{shared.sums};
    Row x[Rows]; // the panel's top rows are each thread's first

    template <typename Visit>
    static DEVICE void for_each_row(Visit visit) {
#pragma unroll
        for (int i = 0; i < Rows; i++)
            visit(i);
    }

    DEVICE bool exists(int i) const {
        return int(threadIdx.x) + i * BLOCK_THREADS < args.rows;
    }

    DEVICE volatile R *posted(int col) const {
        return reinterpret_cast<volatile R *>(args.exchange) +
               (col * args.rows + int(threadIdx.x)) * kParts;
    }

    // No reflector holds the awaited value, but one made of NaNs must not stall the others either.
    DEVICE void post(const Column &v, int col) const {
        volatile R *to = posted(col);
        R parts[Rows][kParts];
        memcpy(parts, &v, sizeof parts);
        for_each_row([&](int i) {
#pragma unroll
            for (int part = 0; part < kParts; part++) {
                R sent = parts[i][part] == QR_AWAITED ? R(NAN) : parts[i][part];
                if (exists(i))
                    to[i * BLOCK_THREADS * kParts + part] = sent;
            }
        });
    }

    DEVICE void fetch(Column &v, int col) const {
        volatile R *from = posted(col);
        R parts[Rows][kParts];
        for_each_row([&](int i) {
#pragma unroll
            for (int part = 0; part < kParts; part++)
                parts[i][part] = exists(i) ? from[i * BLOCK_THREADS * kParts + part] : 0;
        });
        memcpy(&v, parts, sizeof parts);
    }

    static DEVICE bool is_whole(const Column &v) {
        R parts[Rows * kParts];
        memcpy(parts, &v, sizeof parts);
        bool whole = true;
#pragma unroll
        for (R part : parts)
            whole &= part != QR_AWAITED;
        return whole;
    }

    DEVICE T products_with(const Column &v) {
        Row terms{};
        for_each_row([&](int i) {
#pragma unroll
            for (int j = 0; j < kCols; j++)
                terms[j] = plus_inner_product(terms[j], v[i], x[i][j]);
        });
        return sums.add_up(terms);
    }

    // The first `Done` columns are dropped, and the others move up.
    template <int Done>
    DEVICE void subtract(const Column &v, T amount) {
        Row amounts;
#pragma unroll
        for (int j = Done; j < kCols; j++)
            amounts[j] = Sums::sum_at(amount, j);
        for_each_row([&](int i) {
#pragma unroll
            for (int j = Done; j < kCols; j++)
                x[i][j - Done] = minus_product(x[i][j], v[i], amounts[j]);
        });
    }

    DEVICE void follow(int count) {
        Column next;
        fetch(next, 0);
#pragma unroll 1
        for (int col = 0; col < count; col++) {
            while (!is_whole(next))
                fetch(next, col);
            Column v = next;
            fetch(next, col + 1);
            T &tau = shared.tops[sums.turn][0];
            if (int(threadIdx.x) == col) {
                tau = v[0];
                v[0] = T{1};
            }
            T product = products_with(v);
            subtract<0>(v, Scalar<T>::conjugate(tau) * product);
        }
    }

    DEVICE QrReflector<T> careful_reflector(T alpha, Column &v) {
        return QrReflector<T>::careful(
            alpha, [&](auto visit) { for_each_row([&](int i) { visit(v[i]); }); },
            [&](R part) {
                Row terms{T{part}};
                return real_part(Sums::sum_at(sums.add_up(terms), 0));
            });
    }

    DEVICE void lead(int col) {
        bool on_top = int(threadIdx.x) == col, under = int(threadIdx.x) > col;
        Column v;
        for_each_row([&](int i) { v[i] = i > 0 || under ? x[i][0] : T{}; });

        QrReflector<T> h{};
        T top, product;
#pragma unroll 1
        for (bool careful = false;; careful = true) {
            Row &tops = shared.tops[sums.turn];
            if (on_top)
                tops = x[0];
            product = products_with(v);
            top = tops[Sums::index()];
            if (careful)
                break;
            T alpha = tops[0];
            R squares = real_part(Sums::sum_at(product, 0));
            bool huge = __any_sync(~0u, !QrReflector<T>::is_moderate_product(top, product));
            if (!huge && QrReflector<T>::is_moderate(alpha, squares)) {
                h = QrReflector<T>::of(alpha, squares);
                break;
            }
            h = careful_reflector(alpha, v);
        }

        for_each_row([&](int i) { v[i] = v[i] * h.to_v; });
        T first = v[0], kept = x[0][0];
        v[0] = on_top ? h.tau : first;
        post(v, col);
        v[0] = on_top ? T{1} : first;
        subtract<1>(v, h.amount(top, product));

        v[0] = under ? first : on_top ? h.beta : kept;
        T *to = &a.at(threadIdx.x, col);
        for_each_row([&](int i) {
            if (exists(i))
                *to = v[i];
            to += BLOCK_THREADS * a.row_step;
        });
        if (on_top)
            h.store_tau(args, col);
    }

    // Blocks take their columns in the order that they start in, so none waits for one that has
    // not.
    DEVICE void factor() {
        if (threadIdx.x == 0) {
            auto *started = reinterpret_cast<unsigned *>(args.counters);
            unsigned before = atomicAdd(started, 1u);
            if (before + 1 == gridDim.x)
                *started = 0;
            shared.first_col = int(before) * kCols;
        }
        __syncthreads();
        int first = shared.first_col, end = min(first + kCols, args.cols);
        for_each_row([&](int i) {
            a.load(x[i], threadIdx.x + i * BLOCK_THREADS, first, exists(i) ? end - first : 0);
        });
        follow(first);
#pragma unroll 1
        for (int col = first; col < end; col++)
            lead(col);
    }
};

template <typename T>
DEVICE void qr_short_panel(const qr_panel_args &args) {
    constexpr int kMostRows = QR_SHORT_ROWS(sizeof(T)) / BLOCK_THREADS, kFewRows = kMostRows / 2;
    __shared__ ShortPanelShared<T> shared;
    if (args.rows <= kFewRows * BLOCK_THREADS)
        ShortPanel<T, kFewRows>{shared, args}.factor();
    else
        ShortPanel<T, kMostRows>{shared, args}.factor();
}
