// The kernels of band matrices for compute capability 9.0.
#include "args.h"
#include "ptx_hopper.cuh"

struct BandInstruction {
    static DEVICE void issue(double *sums, const double *a, const double *b) {
        mma_16x8<8>(sums, a, b);
    }
};

constexpr int kFetchedGroups = UNDO_HOPPER_GROUPS;

#include "entry_points.cuh"
