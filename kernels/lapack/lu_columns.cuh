// Unblocked LU of a strip of Width columns, across all the blocks of a panel. The time goes in
// latency, one pivot exchange a column, so each thread keeps its rows in registers if it can.
#pragma once

#include <cfloat>

#include "pivot_search.cuh"

// Multiplies by a pivot's reciprocal, as LAPACK does, first scaling both by a power of two where
// that would overflow or lose digits. A zero pivot has only zeros under it.
template <typename T>
struct Reciprocal {
    static constexpr Real<T> kLeast = sizeof(Real<T>) == 4 ? FLT_MIN : DBL_MIN;

    T value;
    Real<T> scale;

    DEVICE explicit Reciprocal(T pivot) {
        Real<T> size = magnitude(pivot);
        scale = size < kLeast ? 0x1p60f : size > 1 / kLeast ? 0x1p-3f : 1;
        value = inverse(size == 0 ? Scalar<T>::one() : scaled(pivot, scale));
    }

    DEVICE T divide(T x) const { return scaled(x, scale) * value; }
};

// One block's rows of the panel.
template <typename T>
struct PanelRows {
    Columns<T> a;
    int *positions;
    int begin, end;

    // A row whose position is before the column has been a pivot. So have those that are absent.
    DEVICE int position_of(int row) const { return row < end ? positions[row] : -1; }

    // Reading any row will do for one that is absent.
    DEVICE int nearest(int row) const { return min(row, end - 1); }

    static DEVICE Candidate candidate(T x, int position, int row, int col) {
        return position >= col ? Candidate::of(magnitude(x), position, row) : Candidate::none();
    }

    static DEVICE int after_swap(int position, const Candidate &pivot, int col) {
        return position == pivot.position ? col : position == col ? pivot.position : position;
    }
};

// `agree(col, candidate, fill)` takes a thread's best row and a way to read it, and returns the
// winning offer. The registers shift left with each column, so the loop need not be unrolled.
template <typename T, int Width, int Rows = LU_WARP_ROWS / 32>
struct StripInRegisters {
    static constexpr int kWidth = Width, kRows = Rows;

    const PanelRows<T> &rows;
    Fragment<T, Width> x[Rows];
    int position[Rows];

    DEVICE int row(int i) const {
        return rows.begin + (threadIdx.x / 32 * Rows + i) * 32 + threadIdx.x % 32;
    }

    template <int Live, typename Agree>
    DEVICE void eliminate(int col, int end, Agree &agree) {
        Candidate best = rows.candidate(x[0][0], position[0], row(0), col);
#pragma unroll
        for (int i = 1; i < Rows; i++) {
            Candidate next = rows.candidate(x[i][0], position[i], row(i), col);
            best = next.beats(best) ? next : best;
        }
        const auto &pivot = agree(col, best, [&](Fragment<T, Width> &values) {
#pragma unroll
            for (int i = 0; i < Rows; i++)
                if (position[i] == best.position)
                    store_row<Live>(values, x[i]);
        });

        if (row(0) < rows.end) {
            Reciprocal<T> divisor(pivot.values[0]);
            Fragment<T, Rows> factors;
#pragma unroll
            for (int i = 0; i < Rows; i++) {
                factors[i] = divisor.divide(x[i][0]);
                position[i] = rows.after_swap(position[i], pivot.candidate, col);
                if (position[i] > col)
                    rows.a(row(i), col) = factors[i];
            }
#pragma unroll
            for (int j = 1; j < Live; j++)
#pragma unroll
                for (int i = 0; i < Rows; i++)
                    x[i][j - 1] = minus_product(x[i][j], factors[i], pivot.values[j]);
        }
        int j = BLOCK_THREADS - 1 - threadIdx.x;
        if (blockIdx.x == gridDim.x - 1 && col + j < end)
            rows.a(pivot.candidate.row, col + j) = pivot.values[j];
    }

    template <int Live>
    static DEVICE void store_row(Fragment<T, Width> &to, const Fragment<T, Width> &from) {
#pragma unroll
        for (int j = 0; j < Live; j++)
            to[j] = from[j];
    }

    template <typename Agree>
    DEVICE void factor(int begin, int end, Agree agree) {
#pragma unroll
        for (int i = 0; i < Rows; i++) {
            position[i] = rows.position_of(row(i));
            rows.a.load(x[i], rows.nearest(row(i)), begin, end - begin);
        }
        int col = begin;
#pragma unroll 1
        for (; end - col > Width / 2; col++)
            eliminate<Width>(col, end, agree);
#pragma unroll 1
        for (; col < end; col++)
            eliminate<Width / 2>(col, end, agree);
#pragma unroll
        for (int i = 0; i < Rows; i++)
            if (row(i) < rows.end)
                rows.positions[row(i)] = position[i];
    }
};

// The same for a panel of more rows than the GPU has registers for.
template <typename T, int Width>
struct StripInMemory {
    static constexpr int kWidth = Width, kRows = 1;

    const PanelRows<T> &rows;

    template <typename Agree>
    DEVICE void factor(int begin, int end, Agree agree) const {
        for (int col = begin; col < end; col++) {
            Candidate best = Candidate::none();
            for (int row = rows.begin + threadIdx.x; row < rows.end; row += BLOCK_THREADS) {
                Candidate next = rows.candidate(rows.a(row, col), rows.positions[row], row, col);
                best = next.beats(best) ? next : best;
            }
            const auto &pivot = agree(col, best, [&](Fragment<T, Width> &values) {
                rows.a.load(values, best.row, col, best.position == INT32_MAX ? 0 : end - col);
            });

            Reciprocal<T> divisor(pivot.values[0]);
            for (int row = rows.begin + threadIdx.x; row < rows.end; row += BLOCK_THREADS) {
                Fragment<T, Width> x;
                rows.a.load(x, row, col, end - col);
                rows.positions[row] = rows.after_swap(rows.positions[row], pivot.candidate, col);
                if (rows.positions[row] <= col)
                    continue;
                x[0] = divisor.divide(x[0]);
#pragma unroll
                for (int j = 1; j < Width; j++)
                    x[j] = minus_product(x[j], x[0], pivot.values[j]);
                rows.a.store(x, row, col, end - col);
            }
        }
    }
};
