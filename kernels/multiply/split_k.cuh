// Adds up the slices of a tile that was split along k.
#pragma once

#include "block_order.cuh"
#include "parts/iterator.cuh"
#include <ptx.cuh>

// Returns true in the block that arrives last, which then holds the tile's sums. No block waits
// for another, and slices are added in their own order, so the bits never depend on timing.
template <typename Math>
DEVICE bool reduce_slices(const multiply_args &args, int tile, int slice, typename Math::Sums &sums,
                          bool &shared_is_last) {
    using Sum = typename Math::Sum;
    constexpr int kVector = kVectorBytes / sizeof(Sum), kSums = Math::Sums::kSize;
    using Part = Fragment<Sum, (kSums < 32 ? kSums : 32)>; // as many loads as the registers allow
    auto slice_iterator = [&](int which) {
        Sum *start = reinterpret_cast<Sum *>(args.partial_sums) +
                     int64_t(tile * args.slices + which) * kSums * Math::kThreads;
        return TileIterator<Sum>{start + threadIdx.x * kVector, Math::kThreads * kVector,
                                 Math::kThreads * kSums};
    };

    iterator_store(slice_iterator(slice), sums);
    sync_computing_threads<Math::kThreads>();
    if (threadIdx.x == 0) // the count wraps to zero as the last slice arrives
        shared_is_last =
            arrives_last(reinterpret_cast<unsigned *>(args.counters) + tile, args.slices);
    sync_computing_threads<Math::kThreads>();
    if (!shared_is_last)
        return false;

    sums.clear();
    constexpr int kSlicesInFlight = kSums == Part::kSize ? 2 : 1;
#pragma unroll
    for (int first = 0; first < kSums; first += Part::kSize) {
        TileIterator<Sum> source = slice_iterator(0);
        source.pointer += first * Math::kThreads;
#pragma unroll kSlicesInFlight
        for (int which = 0; which < args.slices; which++) {
            Part part;
            iterator_load_and_advance(source, part);
#pragma unroll
            for (int i = 0; i < Part::kSize; i++)
                sums[first + i] += part[i];
        }
    }
    return true;
}
