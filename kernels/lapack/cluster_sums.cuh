// A QR panel's sums within a Hopper cluster, written straight into every block's shared memory.
#pragma once

#include "cluster_barriers.cuh"
#include "column_sums.cuh"

template <typename T>
struct ClusterSums {
    using Run = typename SumRow<T>::Run;

    struct Shared {
        Terms<T> terms[2];
        ClusterBarriers landed;
    } & shared;

    DEVICE ClusterSums(Shared &memory, const qr_panel_args &) : shared(memory) {
        shared.landed.open();
    }

    static DEVICE void send(int block, Run &to, const Run &run, Barrier &landed) {
        uint4 bits;
        memcpy(&bits, &run, sizeof bits);
        store_at(block, reinterpret_cast<uint4 *>(&to), bits, landed);
    }

    DEVICE const Terms<T> &exchange(const Contribution<T> &mine, int turn, int &count) {
        Terms<T> &terms = shared.terms[turn % 2];
        Barrier &landed = shared.landed.of(turn);
        count = gridDim.x;
#pragma unroll 1
        for (int block = mine.share; mine.live && block < count; block += mine.shares) {
            send(block, terms.rows[blockIdx.x].runs[mine.run], mine.sum, landed);
            if (mine.has_top)
                send(block, terms.top.runs[mine.run], mine.top, landed);
        }
        shared.landed.wait(turn, (count + 1) * mine.live_runs * kVectorBytes);
        return terms;
    }

    DEVICE void close() {
        sync_cluster();
    }
};
