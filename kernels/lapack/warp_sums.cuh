// Sums of real and complex elements, within a thread and across a warp.
#pragma once

#include "arithmetic.cuh"

DEVICE int lane_index() {
    return int(threadIdx.x % 32);
}

// By halves, which is quicker than one after another.
template <int Count, int First = 0, typename Term>
DEVICE auto sum_of(Term term) {
    if constexpr (Count == 1)
        return term(First);
    else
        return sum_of<Count / 2, First>(term) + sum_of<Count - Count / 2, First + Count / 2>(term);
}

template <typename T>
DEVICE T from_partner(T x, int flipped) {
    if constexpr (std::is_arithmetic_v<T>)
        return __shfl_xor_sync(~0u, x, flipped);
    else
        return {from_partner(x.re, flipped), from_partner(x.im, flipped)};
}

// Over the lanes that are a multiple of `apart` from this one. They all get the same bits.
template <typename T>
DEVICE T sum_over_lanes(T x, int apart = 1) {
#pragma unroll
    for (int flipped = 16; flipped >= 1; flipped /= 2)
        if (flipped >= apart)
            x = x + from_partner(x, flipped);
    return x;
}

// N sums over the warp for little more than the price of one. Lane i gets number i * N / 32.
template <typename T, int N>
DEVICE T share_out_sums(Fragment<T, N> &x) {
#pragma unroll
    for (int flipped = 16; flipped >= 1; flipped /= 2) {
        int kept = N * flipped / 32;
        bool upper = lane_index() & flipped;
#pragma unroll
        for (int i = 0; i < N / 2; i++) {
            if (i < kept) {
                T low = x[i], high = x[i + kept];
                x[i] = (upper ? high : low) + from_partner(upper ? low : high, flipped);
            }
        }
        if (kept == 0)
            x[0] = x[0] + from_partner(x[0], flipped);
    }
    return x[0];
}
