// The portable kernels of band matrices, which portable.cu includes from sm_80 on.
#pragma once

#include "args.h"
#include <ptx.cuh>

struct BandInstruction {
    static DEVICE void issue(double *sums, const double *a, const double *b) {
        mma_16x8x4(sums, a, b);
        mma_16x8x4(sums, a + 2, b + 1);
    }
};

constexpr int kFetchedGroups = UNDO_PORTABLE_GROUPS;

#include "entry_points.cuh"
