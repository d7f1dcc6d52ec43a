// Stands in for kernels/ptx_copy.cuh.
#pragma once

#include <stdlib.h>

#include "parts/fragment.cuh"

static const bool is_ampere = strtol(getenv("STANDIN_CAPABILITY") ?: "0", nullptr, 10) >= 80;

inline void prefetch_line(const void *) {}

inline bool copies_overlap() {
    return is_ampere;
}

inline void start_copy(void *to, const void *from) {
    *static_cast<uint4 *>(to) = *static_cast<const uint4 *>(from);
}

inline void end_copy_group() {}

template <int Left>
void finish_copy_groups() {}

inline void finish_copies() {}

template <typename T>
void store_shared_if(bool wanted, T *to, T x) {
    if (wanted)
        *to = x;
}
