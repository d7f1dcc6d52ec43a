// Stands in for kernels/ptx_band.cuh.
#pragma once

#include "parts/fragment.cuh"

inline void prefetch_line(const void *) {}

inline void start_copy(void *to, const void *from) {
    *static_cast<uint4 *>(to) = *static_cast<const uint4 *>(from);
}

inline void finish_copies() {}
