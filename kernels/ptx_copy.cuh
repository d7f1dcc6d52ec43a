// The inline PTX that fills shared memory.
#pragma once

#include "parts/fragment.cuh"

DEVICE void prefetch_line(const void *at) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

// Whether a copy goes on while its thread computes. Turing makes it at once.
DEVICE bool copies_overlap() {
#if __CUDA_ARCH__ >= 800
    return true;
#else
    return false;
#endif
}

// Of 16 bytes, from global memory.
DEVICE void start_copy(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
    uint32_t shared = uint32_t(__cvta_generic_to_shared(to));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from) : "memory");
#else
    *static_cast<uint4 *>(to) = *static_cast<const uint4 *>(from);
#endif
}

DEVICE void end_copy_group() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Those of this thread, but for its last groups.
template <int Left>
DEVICE void finish_copy_groups() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(Left) : "memory");
#endif
}

DEVICE void finish_copies() {
    end_copy_group();
    finish_copy_groups<0>();
}

// With a branch, the compiler would move the work that makes x into it, and so put several such
// pieces of work one after another.
template <typename T>
DEVICE void store_shared_if(bool wanted, T *to, T x) {
#define STORE_IF(what, ...)                                                                        \
    asm volatile("{.reg .pred p; setp.ne.b32 p, %0, 0; @p st.shared" what ";}" ::"r"(int(wanted)), \
                 "r"(uint32_t(__cvta_generic_to_shared(to))), __VA_ARGS__                          \
                 : "memory")
    uint32_t words[4];
    memcpy(words, &x, sizeof x);
    if constexpr (sizeof x == 4)
        STORE_IF(".b32 [%1], %2", "r"(words[0]));
    else if constexpr (sizeof x == 8)
        STORE_IF(".v2.b32 [%1], {%2, %3}", "r"(words[0]), "r"(words[1]));
    else
        STORE_IF(".v4.b32 [%1], {%2, %3, %4, %5}", "r"(words[0]), "r"(words[1]), "r"(words[2]),
                 "r"(words[3]));
#undef STORE_IF
}
