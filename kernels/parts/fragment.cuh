// A thread's share of a tile, held in registers.
#pragma once

#include <type_traits>

#include "kernels.h"

#define DEVICE __device__ __forceinline__

constexpr int kVectorBytes = 16;

// Index only with compile-time constants: anything else moves the array to local memory.
template <typename T, int N>
struct alignas(sizeof(T) * N < kVectorBytes ? sizeof(T) * N : kVectorBytes) Fragment {
    using Element = T;
    static constexpr int kSize = N;

    T elements[N];

    DEVICE T &operator[](int i) { return elements[i]; }
    DEVICE const T &operator[](int i) const { return elements[i]; }

    DEVICE void clear() {
#pragma unroll
        for (int i = 0; i < N; i++)
            elements[i] = T{};
    }
};

// The 16-bit formats are only moved and handed to tensor cores, so they need no arithmetic.
enum class Half : uint16_t {};
enum class BFloat : uint16_t {};
