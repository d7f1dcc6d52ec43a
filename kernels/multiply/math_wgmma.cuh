// Multiplies 16-bit operands straight from shared memory with wgmma.
#pragma once

#include "layout.cuh"
#include "ptx_hopper.cuh"

// The instruction's rows are our columns: each warpgroup takes 64 of them and all the rows. That
// way, and with the left operand's rows permuted, a thread's sums are runs of 8 in a column of C.
template <typename T, int Rows = HOPPER_HALF_TILE>
struct WgmmaMath {
    using Small = WgmmaMath<T, HOPPER_HALF_TILE / 2>;
    using Packed = T;
    using Sum = float;
    using Sums = Fragment<float, Rows / 2>;

    static constexpr int kCluster = HOPPER_HALF_CLUSTER, kThreads = BLOCK_THREADS;
    static constexpr int kTileRows = Rows, kTileCols = HOPPER_HALF_TILE / kCluster;
    static constexpr int kStepDepth = 64, kRegisters = 216;
    static constexpr bool kLoadsFragments = false, kUpdates = false;
    static constexpr int kRows = Rows / 4, kCols = 2, kRun = 8, kRunStride = 4 * kRun;

    // Lines of 128 bytes, whose 16-byte chunks are swizzled by the line's number.
    template <bool Right>
    struct Side {
        static DEVICE Coordinate locate(unsigned position) {
            int line = position / kStepDepth, chunk = (position % kStepDepth / 8) ^ (line % 8);
            return {Right ? line : dealt<4, kRun>(line % 8 / 2, line / 8 * 2 + line % 2),
                    chunk * 8 + int(position % 8)};
        }
    };

    static DEVICE int first_row() { return threadIdx.x % 4 * kRun; }
    static DEVICE int col(int j) { return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + 8 * j; }
    static DEVICE int sum_index(int i, int j) { return i / 2 * 4 + j * 2 + i % 2; }

    // One step is always in flight while the one before it is released.
    template <typename Feed>
    static DEVICE void consume(Feed &feed, Sums &sums, int steps) {
        if (steps == 0)
            return;
        int warpgroup = uniform(threadIdx.x / 128);
#pragma unroll 1
        for (int step = 0; step < steps; step++) {
            feed.commit();
            uint64_t columns = swizzled_descriptor(feed.right() + warpgroup * 64 * kStepDepth);
            uint64_t rows = swizzled_descriptor(feed.left());
            wgmma_begin();
#pragma unroll
            for (int chunk = 0; chunk < 8; chunk += 2)
                wgmma<T>(sums, columns + chunk, rows + chunk);
            wgmma_commit();
            wgmma_wait<1>(sums);
            if (step > 0)
                feed.release();
        }
        wgmma_wait<0>(sums);
        feed.release();
    }
};
