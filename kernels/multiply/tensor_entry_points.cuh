// The portable family's kernels for FP64 tensor cores, which portable.cu includes from sm_80 on.
#pragma once

using TensorMath = MmaMath<double, DoubleInstruction, 8>;

KERNEL(pack_tensor_d, pack_args, 4, pack<double, TensorMath>)
MULTIPLY_AND_UPDATE(tensor_d, TensorMath, double)
MULTIPLY_AND_UPDATE(small_tensor_d, TensorMath::Small, double)
