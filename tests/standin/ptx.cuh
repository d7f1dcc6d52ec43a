// Stands in for kernels/ptx.cuh, following the PTX manual's fragment layouts.
#pragma once

#include "parts/fragment.cuh"
#include "tests/support/float16.h"

inline Half round_to_half(float x) {
    return Half(float16_from(x));
}

inline bool arrives_last(unsigned *count, unsigned arrivals) {
    *count = (*count + 1) % arrivals;
    return *count == 0;
}

inline void count_up(unsigned *counter) {
    ++*counter;
}

inline void wait_for_count(const unsigned *counter, unsigned count) {
    fibers_wait_for_count(counter, count);
}

inline unsigned warp_max(unsigned x) {
    const uint64_t *all = fibers_share_in_warp(x);
    for (int lane = 0; lane < 32; lane++)
        x = max(x, unsigned(all[lane]));
    return x;
}

template <typename T>
T &dynamic_shared() {
    return *static_cast<T *>(fibers_dynamic_shared());
}

template <int Threads>
void sync_computing_threads() {
    fibers_sync_block();
}

template <typename T>
void mma_16x8x16(float *sums, const uint32_t *a, const uint32_t *b) {
    // Two buffers in turn, so that a lane may fill one while others still read the other.
    static float left[BLOCK_THREADS / 32][2][16][16], right[BLOCK_THREADS / 32][2][8][16];
    static int turns[BLOCK_THREADS];
    unsigned warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    int turn = turns[threadIdx.x] ^= 1;
    for (unsigned i = 0; i < 8; i++)
        left[warp][turn][g + i / 2 % 2 * 8][2 * t + i % 2 + i / 4 * 8] =
            float16_value(uint16_t(a[i / 2] >> (i % 2 * 16)));
    for (unsigned i = 0; i < 4; i++)
        right[warp][turn][g][2 * t + i % 2 + i / 2 * 8] =
            float16_value(uint16_t(b[i / 2] >> (i % 2 * 16)));
    fibers_sync_warp();
    for (unsigned l = 0; l < 16; l++)
        for (unsigned i = 0; i < 4; i++)
            sums[i] += left[warp][turn][g + i / 2 * 8][l] * right[warp][turn][2 * t + i % 2][l];
}

__attribute__((noinline)) inline void mma_16x8x4(double *sums, const double *a, const double *b) {
    static double left[BLOCK_THREADS / 32][2][16][4], right[BLOCK_THREADS / 32][2][8][4];
    static int turns[BLOCK_THREADS];
    unsigned warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    int turn = turns[threadIdx.x] ^= 1;
    left[warp][turn][g][t] = a[0];
    left[warp][turn][g + 8][t] = a[1];
    right[warp][turn][g][t] = b[0];
    fibers_sync_warp();
    for (unsigned l = 0; l < 4; l++)
        for (unsigned i = 0; i < 4; i++)
            sums[i] += left[warp][turn][g + i / 2 * 8][l] * right[warp][turn][2 * t + i % 2][l];
}
