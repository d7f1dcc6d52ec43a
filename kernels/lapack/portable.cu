// The LAPACK kernels for compute capability 7.5 and up.
#include "args.h"
