// The inline PTX that only the kernels of band matrices use. It needs sm_80.
#pragma once

#include "parts/fragment.cuh"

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
