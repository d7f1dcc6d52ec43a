// The reflectors that a few successive sweeps leave at one station are I - Y * V^H together. A warp
// writes V and -Y as real matrices, in the order that the tensor cores take them.
#pragma once

#include "width.cuh"

namespace eigen {

// The rows of a group, and of the vectors, are cut into chunks of GROUP_NUMBERS.
constexpr int kGroupChunks = BAND_NUMBERS / GROUP_NUMBERS + 1;

// Lane 4g + t has rows 2t and 2t + 1 of V's column g, and columns 2t and 2t + 1 of Y's row g.
struct Group {
    Fragment<double, 2> v[kGroupChunks][32], y[kGroupChunks][32];

    DEVICE void set(int row, int col, double of_v, double of_y) {
        int chunk = row / GROUP_NUMBERS, within = row % GROUP_NUMBERS;
        v[chunk][4 * col + within / 2][within % 2] = of_v;
        y[chunk][4 * within + col / 2][col % 2] = -of_y;
    }

    DEVICE void set(int row, int col, Complex<double> of_v, Complex<double> of_y) {
        set(2 * row, 2 * col, of_v.re, of_y.re);
        set(2 * row + 1, 2 * col, of_v.im, of_y.im);
        set(2 * row, 2 * col + 1, -of_v.im, -of_y.im);
        set(2 * row + 1, 2 * col + 1, of_v.re, of_y.re);
    }
};
static_assert(sizeof(Group) == GROUP_BYTES);

// In the order that they are applied, which is from the last sweep back.
DEVICE Group *groups_of(const undo_args &args, int pass, int station) {
    return reinterpret_cast<Group *>(args.groups) +
           (int64_t(args.last_pass - pass) * args.steps + station) * PASS_GROUPS;
}

DEVICE double widened(double x) {
    return x;
}

template <typename T>
DEVICE Complex<double> widened(Complex<T> x) {
    return {x.re, x.im};
}

template <typename T>
DEVICE void gather_group(const undo_args &args) {
    using Wide = decltype(widened(T{}));
    constexpr int kWidth = kBandWidth<T>, kCount = GROUP_NUMBERS / kNumbers<T>;
    constexpr int kRows = (kWidth + kCount + 31) / 32;
    for (int i = thread_index(); i <= args.blocks && blockIdx.y == 0; i += gridDim.x * blockDim.x)
        reinterpret_cast<unsigned *>(args.progress)[i] = 0;

    int pass = args.last_pass - int(blockIdx.y), number = thread_index() / 32;
    int station = number / PASS_GROUPS, turn = number % PASS_GROUPS;
    int first_sweep = ((pass + 1) * PASS_GROUPS - 1 - turn) * kCount - 1;
    int top = first_sweep + 1 + station * kWidth;
    Wide v[kCount][kRows], y[kCount][kRows], taus[kCount];
#pragma unroll
    for (int j = 0; j < kCount; j++) {
        const T *kept =
            reinterpret_cast<T *>(args.reflectors) + chased_column(args.order, first_sweep + j);
        bool exists = first_sweep + j >= 0 && top + j < args.order;
        taus[j] = widened(load_if(exists, kept[top + j]));
#pragma unroll
        for (int i = 0; i < kRows; i++) {
            int row = 32 * i + lane_index();
            bool stored = exists && row > j && row < j + kWidth && top + row < args.order;
            v[j][i] = row == j ? Scalar<Wide>::one() : widened(load_if(stored, kept[top + row]));
        }
    }

    Group &group = groups_of(args, pass, station)[turn];
#pragma unroll
    for (int j = 0; j < kCount; j++) {
#pragma unroll
        for (int i = 0; i < kRows; i++)
            y[j][i] = v[j][i];
#pragma unroll
        for (int earlier = 0; earlier < j; earlier++) {
            Wide dot =
                sum_over_lanes(sum_of<kRows>([&](int i) { return bar(v[earlier][i]) * v[j][i]; }));
#pragma unroll
            for (int i = 0; i < kRows; i++)
                y[j][i] = minus_product(y[j][i], y[earlier][i], dot);
        }
#pragma unroll
        for (int i = 0; i < kRows; i++) {
            y[j][i] = taus[j] * y[j][i];
            if (32 * i + lane_index() < kWidth + kCount)
                group.set(32 * i + lane_index(), j, v[j][i], y[j][i]);
        }
    }
}

} // namespace eigen
