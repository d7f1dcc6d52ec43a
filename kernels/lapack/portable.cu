// The LAPACK kernels for compute capability 7.5 and up.
#include "args.h"

constexpr int kLuWidth = LU_PORTABLE_WIDTH, kLuSharedBytes = LU_PORTABLE_SHARED_BYTES;
#define AWAIT_EARLIER_KERNELS // none is launched early

#include "entry_points.cuh"
