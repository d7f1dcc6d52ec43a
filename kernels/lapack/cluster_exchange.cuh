// The pivot exchange within a Hopper cluster. Each block writes its offer straight into the shared
// memory of all the others, and the bytes themselves count towards the barrier there.
#pragma once

#include "pivot_search.cuh"
#include "ptx_hopper.cuh"

template <typename Offer>
struct ClusterExchange {
    static constexpr int kVectors = sizeof(Offer) / kVectorBytes, kMostBlocks = 16;

    struct Shared {
        Offer offers[2][kMostBlocks];
        Barrier landed[2];
    } & shared;

    DEVICE ClusterExchange(Shared &memory, const lu_panel_args &) : shared(memory) {
        if (threadIdx.x < 2) {
            shared.landed[threadIdx.x].init(1);
            publish_barriers();
        }
        sync_cluster();
    }

    DEVICE const Offer &best(const Offer *of_warps, int warps, int column) {
        Offer *all = shared.offers[column % 2];
        Barrier &landed = shared.landed[column % 2];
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
        if (threadIdx.x == BLOCK_THREADS - 1)
            landed.arrive_expecting(gridDim.x * sizeof(Offer));
        landed.wait(column / 2 % 2);
        return best_offer(all, gridDim.x);
    }

    DEVICE void sync() {
        sync_cluster();
    }
    DEVICE void close() {}
};
