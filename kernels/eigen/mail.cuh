// Small values on their way to other blocks. A place must not be used again until it has been read.
#pragma once

#include <ptx_mail.cuh>

namespace eigen {

// The words of a letter, and then those of the next, lie Stride apart.
template <typename Letter, int Stride>
struct Mail {
    static constexpr int kWords = sizeof(Letter) / sizeof(uint32_t), kSpan = kWords * Stride;

    uint64_t *words;
    uint32_t tag; // greater than any before it at the same place

    DEVICE void post(int place, const Letter &letter) const {
        Fragment<uint32_t, kWords> parts;
        memcpy(&parts, &letter, sizeof letter);
#pragma unroll
        for (int i = 0; i < kWords; i++)
            post_word(&words[i * Stride + place], parts[i], tag);
    }

    // Those after the first `count` become zero.
    template <int N>
    DEVICE void await(int place, int count, Letter *letters) const {
        Fragment<uint32_t, N * kWords> parts;
        await_words(words + place, Stride, count * kWords, tag, parts);
        memcpy(letters, &parts, N * sizeof(Letter));
    }

    DEVICE Letter await(int place) const {
        Letter letter;
        await<1>(place, 1, &letter);
        return letter;
    }
};

} // namespace eigen
