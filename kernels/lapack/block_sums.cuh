// N sums over all threads of a block, by halves, at one barrier.
#pragma once

#include "warp_sums.cuh"

template <typename T, int N>
struct SumsOverBlock {
    static constexpr int kWarps = BLOCK_THREADS / 32, kLanesEach = 32 / N;

    // Two places in turn, because a warp may be one barrier ahead of another.
    struct Shared {
        T parts[2][kWarps][N];
    } & shared;

    int turn = 0;

    // Of the sum that this thread gets.
    static DEVICE int index() { return lane_index() / kLanesEach; }

    static DEVICE T sum_at(T total, int index) { return from_lane(total, index * kLanesEach); }

    DEVICE T add_up(Fragment<T, N> &terms) {
        auto &parts = shared.parts[turn];
        turn ^= 1;
        T of_warp = share_out_sums(terms);
        if (lane_index() % kLanesEach == 0)
            parts[threadIdx.x / 32][index()] = of_warp;
        __syncthreads();
        return sum_of<kWarps>([&](int warp) { return parts[warp][index()]; });
    }
};
