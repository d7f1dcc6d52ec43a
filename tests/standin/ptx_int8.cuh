// Stands in for kernels/ptx_int8.cuh, following the PTX manual's fragment layouts.
#pragma once

#include "ptx_copy.cuh"

// Lane 4g + t has 4 bytes of depth from 4t on in each register. A's registers hold rows g, g + 8,
// and then both again 16 deeper. B's hold column g, and again 16 deeper. The sums are those of
// columns 2t and 2t + 1, in row g and then in row g + 8. The shape 8 x 8 x 16 has the first of
// each.
template <int Rows, int Depth>
__attribute__((noinline)) void mma_bytes(int *sums, const uint32_t *a, const uint32_t *b) {
    // Two buffers in turn, so that a lane may fill one while others still read the other.
    static struct { int16_t left[Rows][Depth], right[8][Depth]; } buffers[BLOCK_THREADS / 32][2];
    static int turns[BLOCK_THREADS];
    unsigned g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    auto &[left, right] = buffers[threadIdx.x / 32][turns[threadIdx.x] ^= 1];
    auto widen = [](int16_t *to, uint32_t word) {
        typedef int8_t Bytes __attribute__((vector_size(4)));
        typedef int16_t Shorts __attribute__((vector_size(8)));
        Shorts wide = __builtin_convertvector(same_bits<Bytes>(word), Shorts);
        memcpy(to, &wide, sizeof wide);
    };
    for (unsigned i = 0; i < Rows * Depth / 128; i++)
        widen(&left[g + i % 2 * 8][4 * t + i / 2 * 16], a[i]);
    for (unsigned i = 0; i < Depth / 16; i++)
        widen(&right[g][4 * t + i * 16], b[i]);
    fibers_sync_warp();
    for (unsigned i = 0; i < Rows / 4; i++) {
        const int16_t *row = left[g + i / 2 * 8], *column = right[2 * t + i % 2];
        int sum = 0;
#pragma GCC unroll 1 // or it would not be vectorised
        for (int l = 0; l < Depth; l++)
            sum += row[l] * column[l];
        if (__builtin_add_overflow(sums[i], sum, &sums[i]))
            standin_misuse("a sum of bytes overflows");
    }
}

inline void mma_8x8x16(int *sums, uint32_t a, uint32_t b) {
    mma_bytes<8, 16>(sums, &a, &b);
}

inline bool try_mma_16x8x32(int *sums, const uint32_t *a, const uint32_t *b) {
    if (is_ampere)
        mma_bytes<16, 32>(sums, a, b);
    return is_ampere;
}
