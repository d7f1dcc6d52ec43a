// Shared-memory storage of a compile-time shape.
#pragma once

#include "fragment.cuh"

template <typename T>
struct TileView {
    T *data;
    int inner_stride, outer_stride;

    DEVICE T &at(int inner, int outer) const {
        return data[inner * inner_stride + outer * outer_stride];
    }
    DEVICE TileView transposed() const { return {data, outer_stride, inner_stride}; }
};

// Skew pads each line, so that a walk across the lines meets every bank. Tiles that hold packed
// operands need none: packing has already ordered or swizzled them for their reader.
template <typename T, int Inner, int Outer, int Skew = 0>
struct alignas(kVectorBytes) TileAllocation {
    static constexpr int kStride = Inner + Skew;

    T storage[kStride * Outer];

    DEVICE TileView<T> view() { return {storage, 1, kStride}; }
    DEVICE T *line(int outer) { return &view().at(0, outer); }
};
