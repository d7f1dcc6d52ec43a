// The pivot exchange within a Hopper cluster. Each block writes its offer straight into the shared
// memory of all the others, and the bytes themselves count towards the barrier there.
#pragma once

#include "cluster_barriers.cuh"
#include "pivot_search.cuh"

template <typename Offer>
struct ClusterExchange {
    static constexpr int kVectors = sizeof(Offer) / kVectorBytes, kMostBlocks = 16;

    struct Shared {
        Offer offers[2][kMostBlocks];
        ClusterBarriers landed;
    } & shared;

    DEVICE ClusterExchange(Shared &memory, const lu_panel_args &) : shared(memory) {
        shared.landed.open();
    }

    DEVICE const Offer &best(const Offer *of_warps, int warps, int column) {
        Offer *all = shared.offers[column % 2];
        Barrier &landed = shared.landed.of(column);
        int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        const Offer &ours = best_offer(of_warps, warps);
        if (gridDim.x == 1)
            return ours; // a cluster of one may not store to itself as if to another
        if (lane < kVectors) {
            uint4 vector = reinterpret_cast<const uint4 *>(&ours)[lane];
#pragma unroll
            for (int i = 0; i < kMostBlocks; i += kBlockWarps)
                if (warp + i < gridDim.x)
                    store_at(warp + i, reinterpret_cast<uint4 *>(&all[blockIdx.x]) + lane, vector,
                             landed);
        }
        shared.landed.wait(column, gridDim.x * sizeof(Offer));
        return best_offer(all, gridDim.x);
    }

    DEVICE void sync() {
        sync_cluster();
    }
    DEVICE void close() {}
};
