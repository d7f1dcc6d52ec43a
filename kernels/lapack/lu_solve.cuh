// What a factored panel does to the top of other columns: its row swaps, and a solve with its L.
#pragma once

#include "args.h"
#include "arithmetic.cuh"

// A few columns' top rows after the swaps, one row in each thread.
template <typename T>
struct TopRows {
    Columns<T> a;
    int order, first, count;
    Fragment<T, LU_SOLVE_COLUMNS> x;

    // Takes the new top rows, and puts those that they displace where they belong.
    DEVICE TopRows(Columns<T> matrix, int rows, int first_col, int cols, row_move move)
        : a(matrix), order(rows), first(first_col),
          count(int(threadIdx.x) < rows ? cols - first : 0) {
        int leaving = move.target >= order ? count : 0;
        Fragment<T, LU_SOLVE_COLUMNS> displaced;
        a.load(x, move.source, first, count);
        a.load(displaced, threadIdx.x, first, leaving);
        __syncthreads();
        a.store(displaced, move.target, first, leaving);
    }

    DEVICE void store() const { a.store(x, threadIdx.x, first, count); }
};

// The warps take turns: one solves for its rows, then those below subtract their contribution.
template <typename T>
DEVICE void lu_solve(const lu_solve_args &args) {
    constexpr int kGroup = 16;
    __shared__ Fragment<T, LU_SOLVE_COLUMNS> solved[BLOCK_THREADS];
    int row = threadIdx.x;
    Columns<T> l(args.l, args.ldl);
    Fragment<T, kGroup> next;
    auto fetch = [&](int group) { l.load(next, row, group, row < args.order ? row - group : 0); };
    fetch(0);
    TopRows<T> top({args.b, args.ldb}, args.order, blockIdx.x * LU_SOLVE_COLUMNS, args.cols,
                   row < args.order ? reinterpret_cast<row_move *>(args.moves)[row] : row_move{});

#pragma unroll 1
    for (int group = 0; group < args.order; group += kGroup) {
        Fragment<T, kGroup> factors = next;
        fetch(group + kGroup);
        if (row / 32 == group / 32) {
#pragma unroll
            for (int k = 0; k < kGroup; k++)
#pragma unroll
                for (int j = 0; j < LU_SOLVE_COLUMNS; j++)
                    top.x[j] = minus_product(top.x[j], factors[k], from_lane(top.x[j], group + k));
            if (row / kGroup == group / kGroup)
                solved[row] = top.x;
        }
        __syncthreads();
        if (row / 32 > group / 32 && row < args.order) {
#pragma unroll
            for (int k = 0; k < kGroup; k++)
#pragma unroll
                for (int j = 0; j < LU_SOLVE_COLUMNS; j++)
                    top.x[j] = minus_product(top.x[j], factors[k], solved[group + k][j]);
        }
    }
    top.store();
}
