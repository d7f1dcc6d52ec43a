// A QR panel's sums within a Hopper cluster, written straight into every block's shared memory.
#pragma once

#include "column_sums.cuh"
#include "ptx_hopper.cuh"

template <typename T>
struct ClusterSums {
    using Run = typename SumRow<T>::Run;

    struct Shared {
        Terms<T> terms[2];
        Barrier landed[2];
    } & shared;

    DEVICE ClusterSums(Shared &memory, const qr_panel_args &) : shared(memory) {
        if (threadIdx.x < 2) {
            shared.landed[threadIdx.x].init(1);
            publish_barriers();
        }
        sync_cluster();
    }

    static DEVICE void send(int block, Run &to, const Run &run, Barrier &landed) {
        uint4 bits;
        memcpy(&bits, &run, sizeof bits);
        store_at(block, reinterpret_cast<uint4 *>(&to), bits, landed);
    }

    DEVICE const Terms<T> &exchange(const Contribution<T> &mine, int turn, int &count) {
        Terms<T> &terms = shared.terms[turn % 2];
        Barrier &landed = shared.landed[turn % 2];
        count = gridDim.x;
#pragma unroll 1
        for (int block = mine.share; mine.live && block < count; block += mine.shares) {
            send(block, terms.rows[blockIdx.x].runs[mine.run], mine.sum, landed);
            if (mine.has_top)
                send(block, terms.top.runs[mine.run], mine.top, landed);
        }
        if (threadIdx.x == 0)
            landed.arrive_expecting((count + 1) * mine.live_runs * kVectorBytes);
        landed.wait(turn / 2 % 2);
        return terms;
    }

    DEVICE void close() {
        sync_cluster();
    }
};
