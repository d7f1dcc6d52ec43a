// The barriers at which a panel's exchanges land in a block of a cluster. There are two in turn,
// because a block may be one exchange ahead of another.
#pragma once

#include "ptx_hopper.cuh"

struct ClusterBarriers {
    Barrier barriers[2];

    // No block may send before all have done this.
    DEVICE void open() {
        if (threadIdx.x < 2) {
            barriers[threadIdx.x].init(1);
            publish_barriers();
        }
        sync_cluster();
    }

    DEVICE Barrier &of(int turn) { return barriers[turn % 2]; }

    DEVICE void wait(int turn, int bytes) {
        if (threadIdx.x == BLOCK_THREADS - 1)
            of(turn).arrive_expecting(bytes);
        of(turn).wait(turn / 2 % 2);
    }
};
