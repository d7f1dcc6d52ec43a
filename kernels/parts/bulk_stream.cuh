// Hopper's global stream: a producer warp has TMA fill a ring of stages that consumers drain.
#pragma once

#include "multiply/block_order.cuh"
#include "multiply/workers.cuh"
#include "tile.cuh"

template <typename Math>
struct StageRing {
    using Packed = typename Math::Packed;
    static constexpr bool kLarge = Math::kThreads == BLOCK_THREADS;
    static constexpr int kSharedBytes = kLarge ? HOPPER_SHARED_BYTES : HOPPER_SMALL_SHARED_BYTES;
    static constexpr int kLeftElements = Math::kTileRows * Math::kStepDepth;
    static constexpr int kRightElements = Math::kTileCols * Math::kStepDepth;
    static constexpr int kStageBytes = (kLeftElements + kRightElements) * sizeof(Packed);
    static constexpr int kStages = kSharedBytes / kStageBytes;

    TileAllocation<Packed, kLeftElements, kStages> left;
    TileAllocation<Packed, kRightElements, kStages> right;
    Barrier full[kStages], empty[kStages];
    Tickets tickets;
    bool flag;

    DEVICE void init() {
        for (int stage = 0; stage < kStages; stage++) {
            full[stage].init(1);
            empty[stage].init(Math::kLoadsFragments ? Math::kThreads
                                                    : Math::kThreads / 32 * Math::kCluster);
        }
        if (Math::kUpdates)
            tickets.init(Math::kThreads);
        publish_barriers();
    }

    struct Cursor {
        int stage = 0, parity = 0;

        DEVICE void advance() {
            if (++stage == kStages) {
                stage = 0;
                parity ^= 1;
            }
        }
    };
};

// Brings a share of a tile of C to L2 in each of its last steps, so that the epilogue need not
// wait.
template <typename Math>
DEVICE void prefetch_output(const multiply_args &args, int row, int col, int steps_left) {
    constexpr int kDepth = 128, kSteps = kDepth / Math::kStepDepth,
                  kShare = Math::kTileCols / kSteps;
    constexpr int kSize = sizeof(typename Math::Packed);
    static_assert(kShare <= 32);
    if (!args.c || steps_left >= kSteps)
        return;
    int lane = threadIdx.x % 32, j = col + (kSteps - 1 - steps_left) * kShare + lane;
    if (lane < kShare && j < args.cols) {
        const char *column = args.c + (row + int64_t(j) * args.ldc) * kSize;
        int before = int(uintptr_t(column) % kVectorBytes);
        int bytes = before + min(args.rows - row, Math::kTileRows) * kSize;
        bulk_prefetch(column - before, (bytes + kVectorBytes - 1) & -kVectorBytes);
    }
}

template <typename Math>
struct BulkProducer {
    using Ring = StageRing<Math>;

    Ring &ring;
    typename Ring::Cursor at;

    // The blocks of a cluster share the left operand, so each fetches its part for all of them.
    // A tile past the edge reads the last real one again; the epilogue drops those sums.
    DEVICE void copy(const BlockOrder<Math> &order, const Work &work, int rank) {
        const multiply_args &args = order.args;
        constexpr int kShare = Ring::kLeftElements / Math::kCluster;
        int row = work.row + rank * (Math::kTileRows / Math::kCluster),
            col = work.col + rank * Math::kTileCols;
        auto *a = order.packed(args.left, row < args.rows ? row : work.row, work);
        auto *b = order.packed(args.right, col < args.cols ? col : work.col, work);
#pragma unroll 1
        for (int steps_left = work.steps; steps_left-- > 0;) {
            Barrier &full = ring.full[at.stage];
            if (elect_one()) {
                ring.empty[at.stage].wait(at.parity ^ 1);
                full.arrive_expecting(Ring::kStageBytes);
                bulk_copy<Math::kCluster>(ring.left.line(at.stage) + rank * kShare, a,
                                          kShare * sizeof *a, full);
                bulk_copy<1>(ring.right.line(at.stage), b, Ring::kRightElements * sizeof *b, full);
            }
            __syncwarp();
            a += PACK_ROWS * Math::kStepDepth;
            b += PACK_ROWS * Math::kStepDepth;
            at.advance();
            if constexpr (Math::kUpdates)
                prefetch_output<Math>(args, row, col, steps_left);
        }
    }
};

// The consumers' end of the ring, with the verbs that main_loop expects of a feed.
template <typename Math>
struct BulkFeed {
    using Ring = StageRing<Math>;

    Ring &ring;
    typename Ring::Cursor next, oldest;
    int stage;

    DEVICE void copy() {}

    DEVICE void commit() {
        ring.full[next.stage].wait(next.parity);
        stage = next.stage;
        next.advance();
    }

    // The next write to a stage is in the async proxy. So are wgmma's reads, which are over by its
    // wait. Ordinary loads are not, so each thread that made them fences, and arrives for itself.
    DEVICE void release() {
        if constexpr (Math::kLoadsFragments) {
            static_assert(Math::kCluster == 1, "these arrivals reach no other block");
            fence_async_proxy();
            ring.empty[oldest.stage].arrive();
        } else {
            __syncwarp();
            if (int lane = threadIdx.x % 32; lane < Math::kCluster)
                ring.empty[oldest.stage].arrive_at(lane);
        }
        oldest.advance();
    }

    DEVICE typename Math::Packed *left() { return ring.left.line(stage); }
    DEVICE typename Math::Packed *right() { return ring.right.line(stage); }
};
