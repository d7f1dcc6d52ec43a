// Fetches the next step of one packed operand into registers while this step is multiplied.
#pragma once

#include "iterator.cuh"
#include <ptx_copy.cuh>

template <typename Math>
struct GlobalStream {
    using Packed = typename Math::Packed;
    static_assert(Math::kTileRows == Math::kTileCols, "both operands have the same stream");
    static constexpr int kStepElements = Math::kTileRows * Math::kStepDepth;
    static constexpr int kVector = kVectorBytes / sizeof(Packed),
                         kStride = Math::kThreads * kVector;

    TileIterator<const Packed> source;
    Fragment<Packed, kStepElements / Math::kThreads> fetched;

    DEVICE explicit GlobalStream(const Packed *first_step)
        : source{first_step + threadIdx.x * kVector, kStride, PACK_ROWS * Math::kStepDepth} {}

    DEVICE void copy() { iterator_load_and_advance(source, fetched); }

    DEVICE void commit(Packed *stage) {
        iterator_store(TileIterator<Packed>{stage + threadIdx.x * kVector, kStride}, fetched);
    }

    // In place of both, without the registers.
    DEVICE void start_copy_to(Packed *stage) {
#pragma unroll
        for (int at = 0; at < kStepElements; at += kStride)
            start_copy(stage + threadIdx.x * kVector + at, source.pointer + at);
        source.advance();
    }
};
