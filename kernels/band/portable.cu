// The kernels of band matrices serve only GPUs with FP64 tensor cores.
#if __CUDA_ARCH__ >= 800
#include "tensor_entry_points.cuh"
#endif
