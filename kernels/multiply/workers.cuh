// Shares a persistent update's work out among its blocks, and keeps some multiprocessors free.
#pragma once

#include "ptx_hopper.cuh"

// Counters that follow those of the split tiles.
enum { COUNTER_ARRIVALS = SPLIT_TILES, COUNTER_TICKETS };

DEVICE unsigned *counter(const multiply_args &args, int which) {
    return reinterpret_cast<unsigned *>(args.counters) + which;
}

// Run as one cluster of whole multiprocessors, this lists a set that can hold another.
DEVICE void list_as_spare(const spares &spares) {
    if (threadIdx.x == 0)
        reinterpret_cast<int32_t *>(spares.list)[blockIdx.x] = multiprocessor();
}

// A smaller grid would leave scattered multiprocessors free, where no cluster fits. So the grid
// fills the GPU, and blocks that land on a spare leave. No more leave than there are spares, so the
// work is done wherever the blocks land.
//
// A whole warp finds its block's number among the workers, or one past them if it leaves.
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
    unsigned *arrivals = counter(args, COUNTER_ARRIVALS);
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

// After its first unit of work a block takes the next that nobody has, so one that had to wait for
// its multiprocessor just does less. The producer draws each ticket and passes it to the consumers.
struct Tickets {
    Barrier posted, read;
    int worker, next;

    DEVICE void init(int consumers) {
        posted.init(1);
        read.init(consumers);
    }

    // If there is more than one round, one is drawn after every unit, so the counter wraps to zero
    // at the last.
    DEVICE int draw(const multiply_args &args, int workers, int units, int parity) {
        int index = workers;
        if (threadIdx.x % 32 == 0) {
            if (units > workers)
                index += atomicInc(counter(args, COUNTER_TICKETS), units - 1);
            read.wait(parity ^ 1);
            next = index;
            posted.arrive();
        }
        return uniform(index);
    }

    DEVICE int receive(int parity) {
        posted.wait(parity);
        int index = uniform(next);
        read.arrive();
        return index;
    }
};
