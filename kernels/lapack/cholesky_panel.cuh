// Cholesky of a whole panel in one launch. Each block takes one row of tiles from left to right,
// and waits only for the rows above it that cross the diagonal. Rows are handed out in the order
// that blocks start, so whatever a block waits for is already running.
#pragma once

#include "args.h"
#include "arithmetic.cuh"
#include <ptx.cuh>

template <typename T>
struct CholeskyPanel {
    static constexpr int kTile = CHOLESKY_TILE, kShare = kTile * kTile / CHOLESKY_THREADS;
    using Down = Fragment<T, 4>; // a thread has four rows of two columns
    using Across = Fragment<T, 2>;
    using Sums = Fragment<Down, 2>;
    using Share = Fragment<T, kShare>; // of a tile on its way to or from global memory

    struct Column {
        Fragment<T, kTile + 4> rows;

        DEVICE Down &down() { return reinterpret_cast<Down &>(rows[first_row()]); }
        DEVICE Across &across() { return reinterpret_cast<Across &>(rows[first_col()]); }
    };

    struct Shared {
        Column ours[kTile], theirs[kTile];
        Real<T> reciprocals[kTile]; // of a diagonal; zero from a failed pivot on
        int tile_row;
    };
    static_assert(sizeof(Shared) <= CHOLESKY_SHARED_BYTES(sizeof(T)));

    enum Counter { kStarted, kFinished, kTilesDone }; // the last is one for each row of tiles

    const cholesky_panel_args &args;
    Shared &shared = dynamic_shared<Shared>();
    unsigned *counters = reinterpret_cast<unsigned *>(args.counters);

    static DEVICE int first_row() { return threadIdx.x / 16 * 4; }
    static DEVICE int first_col() { return threadIdx.x % 16 * 2; }

    DEVICE T &at(int row, int col) const {
        return Columns<T>(args.a, args.ld)(args.transposed ? col : row,
                                           args.transposed ? row : col);
    }

    DEVICE bool is_stored(int row, int col) const { return col <= row && row < args.rows; }
    DEVICE T read(int row, int col) const { return is_stored(row, col) ? at(row, col) : T{}; }

    // Neighbouring threads get neighbours in memory.
    template <typename Visit>
    DEVICE void for_share(Visit visit) const {
#pragma unroll
        for (int n = 0; n < kShare; n++) {
            int inner = threadIdx.x % kTile, outer = threadIdx.x / kTile + n * (kTile / kShare);
            visit(n, args.transposed ? outer : inner, args.transposed ? inner : outer);
        }
    }

    DEVICE Share fetch(int tile_row, int tile_col) const {
        Share share;
        for_share([&](int n, int i, int k) {
            share[n] = read(tile_row * kTile + i, tile_col * kTile + k);
        });
        return share;
    }

    DEVICE void commit(const Share &share, Column *tile) const {
        for_share([&](int n, int i, int k) { tile[k].rows[i] = share[n]; });
    }

    DEVICE Sums load_sums(int tile_row, int tile_col) const {
        Sums sums;
#pragma unroll
        for (int n = 0; n < 8; n++)
            sums[n / 4][n % 4] = read(tile_row * kTile + first_row() + n % 4,
                                      tile_col * kTile + first_col() + n / 4);
        return sums;
    }

    static DEVICE void subtract(Sums &sums, Down left, Across right) {
#pragma unroll
        for (int n = 0; n < 8; n++)
            sums[n / 4][n % 4] =
                minus_product(sums[n / 4][n % 4], left[n % 4], Scalar<T>::conjugate(right[n / 4]));
    }

    static DEVICE void subtract(Sums &sums, Column *left, Column *right) {
#pragma unroll 8
        for (int k = 0; k < kTile; k++)
            subtract(sums, left[k].down(), right[k].across());
    }

    template <typename F>
    static DEVICE F times(F x, Real<T> reciprocal) {
#pragma unroll
        for (int i = 0; i < F::kSize; i++)
            x[i] = reciprocal == 0 ? T{} : scaled(x[i], reciprocal);
        return x;
    }

    DEVICE void await(int tile_row, int tiles) const {
        if (threadIdx.x == 0)
            wait_for_count(counters + kTilesDone + tile_row, tiles);
        __syncthreads();
    }

    DEVICE void publish(int tile_row, int tile_col) const {
        __syncthreads();
        for_share([&](int, int i, int k) {
            if (is_stored(tile_row * kTile + i, tile_col * kTile + k))
                at(tile_row * kTile + i, tile_col * kTile + k) = shared.ours[k].rows[i];
        });
        __syncthreads();
        if (threadIdx.x == CHOLESKY_THREADS - 1 && tile_row * kTile < args.cols)
            count_up(counters + kTilesDone + tile_row);
    }

    // L(i, j) = (A(i, j) - L(i, :j) * L(j, :j)^H) * L(j, j)^-H. A warp has whole rows of it.
    DEVICE void solve_tile(int i, int j) const {
        Sums sums = load_sums(i, j);
        if (j > 0) {
            await(j, j);
            Share ours = fetch(i, 0), theirs = fetch(j, 0);
            for (int k = 1; k <= j; k++) {
                commit(ours, shared.ours);
                commit(theirs, shared.theirs);
                __syncthreads();
                if (k < j) {
                    ours = fetch(i, k);
                    theirs = fetch(j, k);
                }
                subtract(sums, shared.ours, shared.theirs);
                __syncthreads();
            }
        }

        await(j, j + 1);
        int own = j * kTile + threadIdx.x % kTile;
        Real<T> root = real_part(at(own, own));
        commit(fetch(j, j), shared.theirs);
        if (threadIdx.x < kTile)
            shared.reciprocals[threadIdx.x] = root > 0 ? 1 / root : 0;
        __syncthreads();
#pragma unroll 1
        for (int pair = 0; pair < kTile; pair += 2)
#pragma unroll
            for (int n = 0; n < 2; n++) {
                int k = pair + n;
                Down solved = times(sums[n], shared.reciprocals[k]);
                if (first_col() == pair)
                    shared.ours[k].down() = solved;
                __syncwarp();
                subtract(sums, shared.ours[k].down(), shared.theirs[k].across());
            }
    }

    DEVICE void factor_tile(Sums &sums, bool positive) const {
#pragma unroll 1
        for (int pair = 0; pair < kTile; pair += 2)
#pragma unroll
            for (int n = 0; n < 2; n++) {
                int k = pair + n;
                Column &unscaled = shared.theirs[k];
                if (first_col() == pair)
                    unscaled.down() = sums[n];
                __syncthreads();
                Real<T> pivot = positive ? real_part(unscaled.rows[k]) : 0;
                Down down = unscaled.down();
                Across across = unscaled.across();
                positive = pivot > 0;
                Real<T> root = sqrt(positive ? pivot : 1), reciprocal = positive ? 1 / root : 0;
                down = times(down, reciprocal);
                subtract(sums, down, times(across, reciprocal));
                if (first_col() == pair) {
                    shared.ours[k].down() = down;
                    if (first_row() == k / 4 * 4)
                        shared.ours[k].rows[k] = T{positive ? root : pivot};
                }
            }
    }

    DEVICE void factor() const {
        if (threadIdx.x == 0)
            shared.tile_row = int(atomicAdd(counters + kStarted, 1u));
        __syncthreads();
        int i = shared.tile_row, tile_cols = (args.cols + kTile - 1) / kTile;
        bool on_diagonal = i < tile_cols;
        Sums diagonal = on_diagonal ? load_sums(i, i) : Sums{};
        for (int j = 0; j < min(i, tile_cols); j++) {
            solve_tile(i, j);
            publish(i, j);
            if (on_diagonal)
                subtract(diagonal, shared.ours, shared.ours);
        }
        if (on_diagonal) {
            factor_tile(diagonal, i > 0 ? shared.reciprocals[kTile - 1] > 0
                                        : !args.continues || real_part(at(-1, -1)) > 0);
            publish(i, i);
        }
        if (threadIdx.x == CHOLESKY_THREADS - 1 && arrives_last(counters + kFinished, gridDim.x))
            for (int n = 0; n < kTilesDone + tile_cols; n++)
                counters[n] = 0;
    }
};
