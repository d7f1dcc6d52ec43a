// The LAPACK kernels for compute capability 9.0.
#include "args.h"
