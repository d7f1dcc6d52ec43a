// The Hopper multiply: persistent blocks of one producer and two consumer warpgroups. The
// producer is already fetching the next tile while the consumers write out this one.
#pragma once

#include "parts/bulk_stream.cuh"
#include "parts/epilogue.cuh"

// One thread of each warpgroup, together: the block starts with 168 registers a thread.
constexpr int kRegisterPool = 3 * 168;

template <typename Math, typename Out>
DEVICE void multiply_hopper(const multiply_args &args) {
    extern __shared__ __align__(1024) char shared[]; // the swizzle pattern is 1024 bytes long
    static_assert(sizeof(StageRing<Math>) <= StageRing<Math>::kSharedBytes);
    auto &ring = *reinterpret_cast<StageRing<Math> *>(shared);
    // A multiply's blocks take units in a fixed turn, and small blocks have one each.
    constexpr bool kLarge = StageRing<Math>::kLarge, kTickets = kLarge && Math::kUpdates;
    if (threadIdx.x == 0)
        ring.init();
    await_earlier_kernels();
    if (kTickets && threadIdx.x / 32 == 1)
        choose_worker(args, ring.tickets.worker);
    if (Math::kCluster > 1)
        sync_cluster();
    else
        __syncthreads();

    int rank = blockIdx.x % Math::kCluster;
    int first = kTickets ? uniform(ring.tickets.worker) : blockIdx.x / Math::kCluster;
    int workers = kTickets ? gridDim.x - args.spares.count : gridDim.x / Math::kCluster;
    if (kTickets && first >= workers)
        return;
    BlockOrder<Math> order{args};
    int first_thread = uniform(threadIdx.x); // of this warp
    if (first_thread >= Math::kThreads) {
        if constexpr (kLarge) // a small block has registers to spare
            shrink_registers<kRegisterPool - 2 * Math::kRegisters>();
        if (first_thread == Math::kThreads) {
            BulkProducer<Math> producer{ring};
            for (int index = first, parity = 0; index < order.size(); parity ^= 1) {
                producer.copy(order, order[index], rank);
                index = kTickets ? ring.tickets.draw(args, workers, order.size(), parity)
                                 : index + workers;
            }
        }
    } else {
        if constexpr (kLarge)
            grow_registers<Math::kRegisters>();
        BulkFeed<Math> feed{ring};
        for (int index = first, parity = 0; index < order.size(); parity ^= 1) {
            Work work = order[index];
            typename Math::Sums sums;
            sums.clear();
            Math::consume(feed, sums, work.steps);
            if constexpr (kLarge && Math::kLoadsFragments) // no registers were left to keep it in
                work = order[opaque(index)];
            epilogue<Math, Out>(args, work, rank, sums, ring.flag);
            index = kTickets ? ring.tickets.receive(parity) : index + workers;
        }
    }

    // A block's barriers must outlive its neighbour's last arrival at them.
    if (Math::kCluster > 1)
        sync_cluster();
}
