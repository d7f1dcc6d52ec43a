// Divide and conquer finds singular values to within rounding of the largest. A bidiagonal matrix
// determines even the smallest to full precision, and counting by Sturm's rule keeps that.
#pragma once

#include "node.cuh"

namespace eigen {

// From the signs of the pivots of [0 B; B^T 0] - x * I, in its tridiagonal order.
DEVICE int values_under(const refine_args &args, double x) {
    constexpr double kLeastPivot = 0x1p-900;
    double pivot = -x;
    int negatives = 1;
#pragma unroll 4
    for (int i = 0; i < 2 * args.count - 1; i++) {
        double b = reinterpret_cast<double *>(i % 2 ? args.bands[1] : args.bands[0])[i / 2];
        pivot = fma(-b, b / pivot, -x);
        pivot = fabs(pivot) < kLeastPivot ? -kLeastPivot : pivot;
        negatives += pivot < 0;
    }
    return negatives - args.count;
}

// A warp for each value, which tries 32 points at a time, evenly spaced by their bits.
DEVICE void refine_value(const refine_args &args) {
    constexpr double kSmall = 0x1p-22, kLeast = 0x1p-880;
    int rank = thread_index() / 32;
    if (rank >= args.count)
        return;
    const spectral_line *lines = reinterpret_cast<spectral_line *>(args.lines) + 1;
    double value = lines[rank].value, small = kSmall * lines[args.count - 1].value;
    if (value < small) {
        long long low = __double_as_longlong(kLeast), high = __double_as_longlong(small);
        while (high - low > 1) {
            long long stride = (high - low + 30) / 31;
            long long point = min(low + lane_index() * stride, high);
            bool above = values_under(args, __longlong_as_double(point)) > rank || point == high;
            int first = __ffs(int(__ballot_sync(~0u, above))) - 1;
            high = min(low + first * stride, high);
            low += max(first - 1, 0) * stride;
        }
        value = high == __double_as_longlong(kLeast) ? 0 : __longlong_as_double(high);
    }
    if (lane_index() == 0)
        reinterpret_cast<double *>(args.values)[args.count - 1 - rank] = value;
}

} // namespace eigen
