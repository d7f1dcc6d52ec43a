// Fetches the next step of one packed operand into registers while this step is multiplied.
#pragma once

#include "iterator.cuh"

template <typename Math>
struct GlobalStream {
    using Packed = typename Math::Packed;
    static constexpr int kStepElements = PACK_ROWS * Math::kStepDepth;
    static constexpr int kVector = kVectorBytes / sizeof(Packed);

    TileIterator<const Packed> source;
    Fragment<Packed, kStepElements / BLOCK_THREADS> fetched;

    DEVICE explicit GlobalStream(const Packed *first_step)
        : source{first_step + threadIdx.x * kVector, BLOCK_THREADS * kVector, kStepElements} {}

    DEVICE void copy() { iterator_load_and_advance(source, fetched); }

    DEVICE void commit(Packed *stage) {
        iterator_store(TileIterator<Packed>{stage + threadIdx.x * kVector, BLOCK_THREADS * kVector},
                       fetched);
    }
};
