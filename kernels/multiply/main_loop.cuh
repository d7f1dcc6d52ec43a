// The walk along k of every kernel whose operands pass through registers.
#pragma once

#include "parts/shared_stream.cuh"

// The feed brings steps into shared memory: `copy` starts fetching the next one, `release` says
// that the current one has been read, and `commit` makes the next one current.
template <typename Math, typename Feed>
DEVICE void main_loop(Feed &feed, typename Math::Sums &sums, int steps) {
    static_assert(Math::kSlices % 2 == 0, "the two fragment buffers alternate");
    SharedLoadStream<Math, false> a;
    SharedLoadStream<Math, true> b;
    auto enter_next_step = [&] {
        feed.commit();
        a.enter(feed.left());
        b.enter(feed.right());
        a.copy(0);
        b.copy(0);
    };
    auto multiply = [&](int slice) {
        a.commit(slice);
        b.commit(slice);
        Math::multiply(sums, a.transformed, b.transformed);
    };
    auto multiply_all_but_last_slice = [&] {
#pragma unroll
        for (int slice = 0; slice < Math::kSlices - 1; slice++) {
            a.copy(slice + 1);
            b.copy(slice + 1);
            multiply(slice);
        }
    };

    if (steps == 0)
        return;
    feed.copy();
    enter_next_step();
#pragma unroll 1
    for (int step = 1; step < steps; step++) {
        feed.copy();
        multiply_all_but_last_slice();
        feed.release();
        enter_next_step();
        multiply(Math::kSlices - 1);
    }
    multiply_all_but_last_slice();
    feed.release();
    multiply(Math::kSlices - 1);
}
