// Stands in for kernels/ptx_mail.cuh. A word's tag is its lower half.
#pragma once

#include "parts/fragment.cuh"

inline void post_word(uint64_t *to, uint32_t word, uint32_t tag) {
    *to = uint64_t(word) << 32 | tag;
}

template <int N>
void await_words(const uint64_t *from, int stride, int count, uint32_t tag,
                 Fragment<uint32_t, N> &words) {
    words.clear();
    for (int i = 0; i < min(count, N); i++, from += stride) {
        fibers_wait_for_count(reinterpret_cast<const unsigned *>(from), tag);
        if (uint32_t(*from) != tag)
            standin_misuse("a word was replaced before it was read");
        words[i] = uint32_t(*from >> 32);
    }
}
