// Double-buffers one operand's fragments out of shared memory: slice s + 1 loads under slice s.
#pragma once

#include "iterator.cuh"
#include "transform.cuh"

template <typename Math, bool Right>
struct SharedLoadStream {
    using Packed = typename Math::Packed;
    using Element = typename Math::Element;
    using Side = typename Math::template Side<Right>;

    const Packed *first;
    Fragment<Packed, Side::kElements> fetched[2];
    Fragment<Element, Side::kElements> transformed;

    DEVICE void enter(const Packed *stage) { first = stage + Side::first_position(Side::lane()); }

    DEVICE void copy(int slice) {
        TileIterator<const Packed> source{first + slice * Side::kSliceElements,
                                          Side::kAccessStride};
        iterator_load(source, fetched[slice % 2]);
    }

    DEVICE void commit(int slice) {
        Transformer<Packed, Element>::apply(fetched[slice % 2], transformed);
    }
};
