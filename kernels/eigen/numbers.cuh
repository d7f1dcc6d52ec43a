// Scaling and conversion. The grid's rows cut the columns, and its columns take them in turn.
#pragma once

#include "sums.cuh"

namespace eigen {

DEVICE double number_at(const numbers &x, int64_t row, int64_t col) {
    int64_t index = row * x.row_step + col * x.col_step;
    return x.is_double ? reinterpret_cast<double *>(x.address)[index]
                       : reinterpret_cast<float *>(x.address)[index];
}

DEVICE void set_number(const numbers &x, int64_t row, int64_t col, double value) {
    int64_t index = row * x.row_step + col * x.col_step;
    if (x.is_double)
        reinterpret_cast<double *>(x.address)[index] = value;
    else
        reinterpret_cast<float *>(x.address)[index] = float(value);
}

DEVICE void rescale(const rescale_args &args) {
    int64_t row = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    const double *divisors = reinterpret_cast<double *>(args.divisors);
    for (int64_t col = blockIdx.y; col < args.cols && row < args.rows; col += gridDim.y) {
        double x = args.factor * number_at(args.from, row, col);
        set_number(args.to, row, col, divisors ? x / divisors[col] : x);
    }
}

DEVICE void find_largest(const largest_args &args) {
    int64_t row = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    unsigned largest = 0;
#pragma unroll 4
    for (int64_t col = blockIdx.y; col < args.cols && row < args.rows; col += gridDim.y) {
        uint64_t bits = uint64_t(__double_as_longlong(number_at(args.from, row, col))) << 1;
        largest = max(largest, unsigned(bits >> 33) | (bits != 0));
    }
    largest = warp_max(largest);
    if (lane_index() == 0)
        atomicMax(reinterpret_cast<unsigned *>(args.word), largest);
}

} // namespace eigen
