// A barrier for the blocks of a cooperative launch, on two counters that are zero between launches.
#pragma once

#include <ptx.cuh>

// For one thread of each block. `awaited` counts the arrivals at all meetings up to this one.
DEVICE void meet_grid(unsigned *counters, unsigned awaited) {
    count_up(counters);
    wait_for_count(counters, awaited);
}

// After the last meeting: the last block to leave clears the counters.
DEVICE void close_grid(unsigned *counters) {
    if (threadIdx.x == 0 && arrives_last(counters + 1, gridDim.x))
        counters[0] = 0;
}
