// Transformers: what happens to a fragment between being loaded and being used.
#pragma once

#include "fragment.cuh"
#include <ptx.cuh>

template <typename To, typename From>
DEVICE To convert(From x) {
    if constexpr (std::is_same_v<To, From>)
        return x;
    else if constexpr (std::is_same_v<To, Half>)
        return round_to_half(x);
    else if constexpr (std::is_same_v<From, BFloat>)
        return __uint_as_float(uint32_t(x) << 16);
    else
        return To(x);
}

struct Copy {
    template <typename T, int N>
    static DEVICE void apply(const Fragment<T, N> &from, Fragment<T, N> &to) {
        to = from;
    }
};

struct Convert {
    template <typename From, typename To, int N>
    static DEVICE void apply(const Fragment<From, N> &from, Fragment<To, N> &to) {
#pragma unroll
        for (int i = 0; i < N; i++)
            to[i] = convert<To>(from[i]);
    }
};

template <typename From, typename To>
using Transformer = std::conditional_t<std::is_same_v<From, To>, Copy, Convert>;
