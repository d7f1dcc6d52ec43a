// Keeps some multiprocessors free beside a persistent multiply. A smaller grid would leave them
// scattered, where no cluster fits. So the grid fills the GPU, and blocks that land on a spare
// leave.
#pragma once

#include "ptx_hopper.cuh"

// Run as one cluster of whole multiprocessors, this lists a set that can hold another.
DEVICE void list_as_spare(const spares &spares) {
    if (threadIdx.x == 0)
        reinterpret_cast<int32_t *>(spares.list)[blockIdx.x] = multiprocessor();
}

// A whole warp finds its block's number among those that work. It is past the last for a block that
// leaves. No more leave than there are spares, so the work is done wherever the blocks land.
DEVICE void choose_worker(const multiply_args &args, int &worker) {
    int lane = threadIdx.x % 32, spares = args.spares.count, blocks = gridDim.x;
    bool on_spare =
        __any_sync(~0u, lane < spares && reinterpret_cast<int32_t *>(args.spares.list)[lane] ==
                                             multiprocessor());
    if (lane != 0)
        return;
    worker = blockIdx.x;
    if (spares == 0)
        return;

    // The word's high half counts the blocks that came to spares, and its low half the others.
    unsigned *arrivals = reinterpret_cast<unsigned *>(args.counters) + SPLIT_TILES;
    auto workers = [&](unsigned word) {
        return int(word & 0xffff) + max(int(word >> 16) - spares, 0);
    };
    unsigned before = atomicAdd(arrivals, on_spare ? 1 << 16 : 1);
    if (int((before & 0xffff) + (before >> 16)) == blocks - 1)
        atomicExch(arrivals, 0);
    bool leaves = on_spare && int(before >> 16) < spares;
    worker = leaves ? blocks : workers(before);

    // It holds its place for a moment, or a block that still waits for one would take it and stay.
    constexpr int kMostPolls = 32;
#pragma unroll 1
    for (int poll = 0; leaves && poll < kMostPolls; poll++) {
        unsigned now = *static_cast<volatile unsigned *>(arrivals);
        if (now == 0 || workers(now) >= blocks - spares)
            break;
        __nanosleep(256);
    }
}
