// Words that carry their own tags need no fence, so they pass between blocks in half the time.
#pragma once

#include "parts/fragment.cuh"

DEVICE void post_word(uint64_t *to, uint32_t word, uint32_t tag) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(uint64_t(word) << 32 | tag));
}

// The words after the first `count` become zero.
template <int N>
DEVICE void await_words(const uint64_t *from, int stride, int count, uint32_t tag,
                        Fragment<uint32_t, N> &words) {
    for (bool all = false; !all;) {
        uint64_t seen[N];
#pragma unroll
        for (int i = 0; i < N; i++) {
            seen[i] = tag;
            if (i < count)
                asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
                             : "=l"(seen[i])
                             : "l"(from + i * stride));
        }
        all = true;
#pragma unroll
        for (int i = 0; i < N; i++) {
            all &= uint32_t(seen[i]) >= tag;
            words[i] = uint32_t(seen[i] >> 32);
        }
    }
}
