// Hopper's global stream: a producer thread has TMA fill a ring of stages that consumers drain.
#pragma once

#include "multiply/block_order.cuh"
#include "ptx_hopper.cuh"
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
    bool flag;

    DEVICE void init() {
        for (int stage = 0; stage < kStages; stage++) {
            full[stage].init(1);
            empty[stage].init(Math::kLoadsFragments ? Math::kThreads
                                                    : Math::kThreads / 32 * Math::kCluster);
        }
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
        for (int step = 0; step < work.steps; step++) {
            Barrier &full = ring.full[at.stage];
            ring.empty[at.stage].wait(at.parity ^ 1);
            full.arrive_expecting(Ring::kStageBytes);
            bulk_copy<Math::kCluster>(ring.left.line(at.stage) + rank * kShare, a,
                                      kShare * sizeof *a, full);
            bulk_copy<1>(ring.right.line(at.stage), b, Ring::kRightElements * sizeof *b, full);
            a += PACK_ROWS * Math::kStepDepth;
            b += PACK_ROWS * Math::kStepDepth;
            at.advance();
        }
    }
};

// The consumers' end of the ring, with the verbs that main_loop expects of a feed.
template <typename Math>
struct BulkFeed {
    using Ring = StageRing<Math>;

    Ring &ring;
    typename Ring::Cursor next;
    // An arrival can overtake loads that are queued behind another warp's stores, and the next copy
    // would then land under them. So a stage is released one step late, when its fragments have
    // been multiplied. wgmma's own reads are over by its wait.
    typename Ring::Cursor oldest{Math::kLoadsFragments ? -1 : 0};
    int stage;

    DEVICE void copy() {}

    DEVICE void commit() {
        ring.full[next.stage].wait(next.parity);
        stage = next.stage;
        next.advance();
    }

    // Every thread that loads arrives for itself. That costs no more than one arrival a warp, which
    // racecheck does not always credit to the other lanes.
    DEVICE void release() {
        if constexpr (Math::kLoadsFragments) {
            static_assert(Math::kCluster == 1, "these arrivals reach no other block");
            if (oldest.stage >= 0)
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
