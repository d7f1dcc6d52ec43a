// The inline PTX that every supported GPU understands.
#pragma once

#include "parts/fragment.cuh"

DEVICE Half round_to_half(float x) {
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return Half(bits);
}

// sums (16 x 8) += a (16 x 16) * b (16 x 8), across a warp.
template <typename T>
DEVICE void mma_16x8x16(float *sums, const uint32_t *a, const uint32_t *b) {
#define MMA_16X8X16(type)                                                                          \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                             \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                          \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                               \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, Half>)
        MMA_16X8X16("f16");
    else
        MMA_16X8X16("bf16");
#else
    static_assert(std::is_same_v<T, Half>, "Turing's tensor cores lack bfloat16");
#pragma unroll
    for (int i = 0; i < 2; i++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
            "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
#endif
#undef MMA_16X8X16
}

// sums (16 x 8) += a (16 x 4) * b (4 x 8), across a warp, in the one shape that an A100 has.
DEVICE void mma_16x8x4(double *sums, const double *a, const double *b) {
#pragma unroll
    for (int i = 0; i < 2; i++)
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(sums[2 * i]), "+d"(sums[2 * i + 1])
                     : "d"(a[i]), "d"(b[0]));
}

// Counts an arrival, and wraps to zero at the last. That one sees what the others wrote before.
DEVICE bool arrives_last(unsigned *count, unsigned arrivals) {
    unsigned before;
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(count), "r"(arrivals - 1)
                 : "memory");
    return before == arrivals - 1;
}

// Whoever waits for the new count sees what this thread wrote, or had seen, before.
DEVICE void count_up(unsigned *counter) {
    asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

DEVICE void wait_for_count(const unsigned *counter, unsigned count) {
    unsigned seen;
    do
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    while (seen < count);
}

DEVICE unsigned warp_max(unsigned x) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(~0u, x);
#else
#pragma unroll
    for (int flipped = 1; flipped < 32; flipped *= 2)
        x = max(x, __shfl_xor_sync(~0u, x, flipped));
    return x;
#endif
}

template <typename T>
DEVICE T &dynamic_shared() {
    extern __shared__ __align__(16) char dynamic_bytes[];
    return *reinterpret_cast<T *>(dynamic_bytes);
}

// A barrier for the computing threads alone: Hopper's producer warps must not be waited for.
template <int Threads>
DEVICE void sync_computing_threads() {
    asm volatile("bar.sync 1, %0;" ::"n"(Threads) : "memory");
}
