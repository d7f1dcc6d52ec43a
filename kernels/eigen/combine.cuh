// The many small products at the bottom of the tree, in one launch. A thread has a few columns of
// one row.
#pragma once

#include "node.cuh"

namespace eigen {

template <typename T>
DEVICE void combine(const combine_args &args) {
    int row = thread_index();
    if (row >= args.order)
        return;
    int child = Node::holding(row, args.order, args.level + 1);
    int col = node_begin(args.order, args.level, child / 2) + int(blockIdx.y) * COMBINE_COLUMNS;
    int count = node_begin(args.order, args.level, child / 2 + 1) - col;
    int end = node_begin(args.order, args.level + 1, child + 1);
    Columns<T> children{args.children, args.ld}, turn{args.turn, args.ld};
    Fragment<T, COMBINE_COLUMNS> sums, factors;
    sums.clear();
#pragma unroll 4
    for (int k = node_begin(args.order, args.level + 1, child); k < end; k++) {
        T x = children(row, k);
        turn.load(factors, k, col, count);
#pragma unroll
        for (int j = 0; j < COMBINE_COLUMNS; j++)
            sums[j] = fma(x, factors[j], sums[j]);
    }
    Columns<T>{args.product, args.ld}.store(sums, row, col, count);
}

} // namespace eigen
