// Substitution on one diagonal block of a triangle. It divides by the diagonal and inverts
// nothing, which is what keeps trsm backward stable.
#pragma once

#include "parts/scalar.cuh"
#include "parts/tile.cuh"

// Each lane owns a right-hand side and each warp a group of unknowns. The warps take turns: one
// solves for its group, then those after it subtract that group's contribution.
template <typename T>
DEVICE void solve(const solve_args &args) {
    constexpr int kGroup = SOLVE_ORDER * SOLVE_COLUMNS / BLOCK_THREADS;
    __shared__ TileAllocation<T, SOLVE_ORDER, kGroup, 1> coefficient_tile;
    __shared__ TileAllocation<T, SOLVE_COLUMNS, kGroup> solved_tile;
    TileView<T> coefficients = coefficient_tile.view(), solved = solved_tile.view();

    const raw_matrix &triangle = args.triangle;
    int order = triangle.rows, lane = threadIdx.x % SOLVE_COLUMNS;
    int first = threadIdx.x / SOLVE_COLUMNS * kGroup, side = blockIdx.x * SOLVE_COLUMNS + lane;
    int owned = side < args.count ? order - first : 0;

    // An upper triangle is a lower one counted from its far end.
    auto actual = [&](int i) { return triangle.lower ? i : order - 1 - i; };
    auto entry = [&](device_address matrix, int ld, int i) -> T & {
        int64_t unknown = actual(first + i);
        return reinterpret_cast<T *>(
            matrix)[args.right ? side + unknown * ld : unknown + int64_t(side) * ld];
    };

    Fragment<T, kGroup> x;
    x.clear();
#pragma unroll
    for (int i = 0; i < kGroup; i++)
        if (i < owned)
            x[i] = Scalar<T>::scale(args.alpha, entry(args.b, args.ldb, i)) -
                   entry(args.x, args.ldx, i);

    for (int group = 0; group < order; group += kGroup) {
        for (int n = threadIdx.x; n < SOLVE_ORDER * kGroup; n += BLOCK_THREADS) {
            int i = triangle.transposed ? n / kGroup : n % SOLVE_ORDER;
            int l = triangle.transposed ? n % kGroup : n / SOLVE_ORDER;
            if (i >= group + l)
                coefficients.at(i, l) =
                    i < order ? element_at<T>(triangle, actual(i), actual(group + l)) : T{};
        }
        __syncthreads();
        if (first == group) {
#pragma unroll
            for (int l = 0; l < kGroup; l++) {
                if (triangle.fill != FILL_UNIT && l < owned)
                    x[l] = x[l] / coefficients.at(first + l, l);
                solved.at(lane, l) = x[l];
#pragma unroll
                for (int i = l + 1; i < kGroup; i++)
                    x[i] = x[i] - coefficients.at(first + i, l) * x[l];
            }
        }
        __syncthreads();
        if (first > group && owned > 0) {
#pragma unroll 2
            for (int l = 0; l < kGroup; l++)
#pragma unroll
                for (int i = 0; i < kGroup; i++)
                    x[i] = x[i] - coefficients.at(first + i, l) * solved.at(lane, l);
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < kGroup; i++)
        if (i < owned)
            entry(args.x, args.ldx, i) = x[i];
}
