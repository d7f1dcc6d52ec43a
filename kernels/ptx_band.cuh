// The inline PTX that only the kernels of band matrices use. It needs sm_80.
#pragma once

#include "parts/fragment.cuh"

// A word that carries its own tag needs no fence, so it passes between blocks in half the time.
DEVICE void post_word(uint64_t *to, uint32_t word, uint32_t tag) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(uint64_t(word) << 32 | tag));
}

template <int N>
DEVICE void await_words(const uint64_t *from, int stride, uint32_t tag,
                        Fragment<uint32_t, N> &words) {
    uint64_t seen[N];
    for (bool all = false; !all;) {
#pragma unroll
        for (int i = 0; i < N; i++)
            asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
                         : "=l"(seen[i])
                         : "l"(from + i * stride));
        all = true;
#pragma unroll
        for (int i = 0; i < N; i++)
            all &= uint32_t(seen[i]) >= tag;
    }
#pragma unroll
    for (int i = 0; i < N; i++)
        words[i] = uint32_t(seen[i] >> 32);
}

DEVICE void prefetch_line(const void *at) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

// Of 16 bytes, into shared memory.
DEVICE void start_copy(void *to, const void *from) {
    uint32_t shared = uint32_t(__cvta_generic_to_shared(to));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from) : "memory");
}

// Those of this thread.
DEVICE void finish_copies() {
    asm volatile("cp.async.wait_all;" ::: "memory");
}
