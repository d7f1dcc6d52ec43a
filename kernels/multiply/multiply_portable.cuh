// The portable multiply: one unit of work per block, fed through registers into two stages.
#pragma once

#include "main_loop.cuh"
#include "parts/epilogue.cuh"
#include "parts/global_stream.cuh"
#include "parts/tile.cuh"

template <typename Math>
struct RegisterFeed {
    using Packed = typename Math::Packed;
    using Stages = TileAllocation<Packed, GlobalStream<Math>::kStepElements, 2>;

    GlobalStream<Math> a, b;
    Stages &a_stages, &b_stages;
    int stage = 1;

    DEVICE void copy() {
        a.copy();
        b.copy();
    }

    // One barrier a step is enough: the stage written here was last read before the previous one.
    DEVICE void commit() {
        stage ^= 1;
        a.commit(left());
        b.commit(right());
        __syncthreads();
    }

    DEVICE void release() {}
    DEVICE Packed *left() { return a_stages.line(stage); }
    DEVICE Packed *right() { return b_stages.line(stage); }
};

template <typename Math, typename Out>
DEVICE void multiply_portable(const multiply_args &args) {
    __shared__ typename RegisterFeed<Math>::Stages a_stages, b_stages;
    __shared__ bool flag;

    BlockOrder<Math> order{args};
    Work work = order[blockIdx.x];
    RegisterFeed<Math> feed{GlobalStream<Math>(order.packed(args.left, work.row, work)),
                            GlobalStream<Math>(order.packed(args.right, work.col, work)), a_stages,
                            b_stages};
    typename Math::Sums sums;
    sums.clear();
    main_loop<Math>(feed, sums, work.steps);
    epilogue<Math, Out>(args, work, 0, sums, flag);
}
