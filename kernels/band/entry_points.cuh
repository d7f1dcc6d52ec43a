// The kernels of band matrices. The family defines BandInstruction and kFetchedGroups first.
#pragma once

#include "chase.cuh"
#include "lapack/define_kernel.cuh"
#include "thin.cuh"
#include "undo.cuh"

#define BAND_KERNEL(name, Args, blocks_per_sm, ...)                                                \
    DEFINE_KERNEL(name, Args, BLOCK_THREADS, blocks_per_sm, eigen::__VA_ARGS__(args))

#define TYPED_KERNELS(type, T)                                                                     \
    BAND_KERNEL(multiply_thin_##type, thin_args, 1, multiply_thin<T, BandInstruction>)             \
    BAND_KERNEL(add_slices_##type, thin_args, 1, add_slices<T>)                                    \
    BAND_KERNEL(chase_##type, chase_args, STATIONS_PER_SM, chase<T>)                               \
    BAND_KERNEL(gather_groups_##type, undo_args, 1, gather_group<T>)

FOR_EACH_TYPE(TYPED_KERNELS)

BAND_KERNEL(undo_chase_s, undo_args, 1, undo_chase<float, BandInstruction, kFetchedGroups>)
BAND_KERNEL(undo_chase_d, undo_args, 1, undo_chase<double, BandInstruction, kFetchedGroups>)
