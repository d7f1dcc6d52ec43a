// Moves fragments to and from global or shared memory, in vectors.
#pragma once

#include "fragment.cuh"

// A thread's place in a tile. Access i covers Run elements at pointer + i * stride.
template <typename T, int Run = kVectorBytes / sizeof(T)>
struct TileIterator {
    T *pointer;
    int64_t stride;
    int step = 0; // from this tile to the next

    DEVICE void advance() { pointer += step; }
};

// Bit i allows access i.
using Predicates = uint32_t;
constexpr Predicates kEveryAccess = ~0u;

// Allows the accesses whose coordinate, first + i * stride, lies below the limit.
template <int Accesses>
DEVICE Predicates predicates_below(int first, int stride, int limit) {
    Predicates mask = 0;
#pragma unroll
    for (int i = 0; i < Accesses; i++)
        mask |= Predicates(first + i * stride < limit) << i;
    return mask;
}

template <int Run, typename T>
DEVICE void move_run(T *to, const T *from) {
    constexpr int kBytes = Run * sizeof(T);
    using Vector = std::conditional_t<kBytes % kVectorBytes == 0, uint4, uint2>;
    using Word = std::conditional_t<Run == 1, T, Vector>;
    static_assert(kBytes % sizeof(Word) == 0);
#pragma unroll
    for (int i = 0; i < kBytes / int(sizeof(Word)); i++)
        reinterpret_cast<Word *>(to)[i] = reinterpret_cast<const Word *>(from)[i];
}

// Elements of a masked access keep the value they had.
template <typename T, int Run, typename F>
DEVICE void iterator_load(const TileIterator<T, Run> &from, F &fragment,
                          Predicates mask = kEveryAccess) {
    T *at = from.pointer;
#pragma unroll
    for (int i = 0; i < F::kSize / Run; i++, at += from.stride)
        if (mask >> i & 1)
            move_run<Run>(&fragment[i * Run], at);
}

template <typename T, int Run, typename F>
DEVICE void iterator_store(const TileIterator<T, Run> &to, const F &fragment,
                           Predicates mask = kEveryAccess) {
    T *at = to.pointer;
#pragma unroll
    for (int i = 0; i < F::kSize / Run; i++, at += to.stride)
        if (mask >> i & 1)
            move_run<Run>(at, &fragment[i * Run]);
}

template <typename T, int Run, typename F>
DEVICE void iterator_load_and_advance(TileIterator<T, Run> &from, F &fragment) {
    iterator_load(from, fragment);
    from.advance();
}
