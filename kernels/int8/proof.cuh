// Decides, entry by entry, whether the product of the rounded rows is as good as FP64's.
//
// Rounding moves each element of a row by at most e, which is 1/2 or 0. So it moves the product of
// rows a and b by at most e_a * sum|b| + e_b * sum|a|. That may be (sqrt(n) - 1) * u * |a|.|b|,
// where n counts the elements of the sparser row that are not zero. With the one rounding of the
// result, the error is then within sqrt(n) * u * |a|.|b|, where FP64 promises n * u * |a|.|b|. A
// single term, as in a product with a permutation, is allowed no error. The plane of magnitudes,
// which are rounded down, bounds |a|.|b| from below.
#pragma once

#include "products.cuh"

namespace int8 {

struct RowBounds {
    float error, sum, slack, magnitude_unit;
    int exponent;

    static DEVICE RowBounds of(const row_scale &scale) {
        return {scale.is_rounded ? 0.5f : 0.f, scale.sum, scale.slack,
                power_of_two(scale.magnitude_shift), scale.exponent};
    }
};

// Near the ends of the range, FP64 itself must decide what overflows or underflows.
DEVICE bool is_in_range(int exponent) {
    return exponent > -Number::kBias && exponent < Number::kBias - 2 * kNormBits;
}

DEVICE bool is_proved(const RowBounds &a, const RowBounds &b, int magnitudes, float roundoff) {
    float allowed = fminf(a.slack, b.slack) * float(magnitudes) *
                    (a.magnitude_unit * roundoff * b.magnitude_unit);
    return is_in_range(a.exponent + b.exponent) & !(a.error * b.sum + b.error * a.sum > allowed);
}

DEVICE bool is_written(const multiply_args &product, int row, int col) {
    int top = row >> product.is_complex, bottom = (row + PATCH - 1) >> product.is_complex;
    return row < product.rows && col < product.cols &&
           (!is_triangular(product.mask) ||
            (bottom - col >= product.mask.begin && top - (col + PATCH - 1) < product.mask.end));
}

DEVICE bool all_are_proved(const int8_args &args, int row, int col, const Int8Math::Sums &sums) {
    using Math = Int8Math;
    const row_scale *left = scales_from(args, false, row) + Math::first_row();
    const row_scale *right = scales_from(args, true, col);
    RowBounds rows[2 * Math::kSquares];
#pragma unroll
    for (int i = 0; i < 2 * Math::kSquares; i++)
        rows[i] = RowBounds::of(left[i / 2 * Math::kSquare + i % 2]);

    bool proved = true;
#pragma unroll
    for (int j = 0; j < 4 * Math::kSquares; j++) {
        RowBounds column = RowBounds::of(right[j / 4 * Math::kSquare + Math::col(j % 4)]);
#pragma unroll
        for (int i = 0; i < 2 * Math::kSquares; i++)
            proved &= is_proved(rows[i], column,
                                sums[Math::square_index(i / 2, j / 4) * Math::kSquareSums +
                                     Math::sum_index(i % 2, j % 4)],
                                args.unit_roundoff);
    }
    return !__any_sync(~0u, !proved);
}

DEVICE void prove(const int8_args &args) {
    Tile tile(args);
    int row = tile.patch_row(threadIdx.x / 32), col = tile.patch_col(threadIdx.x / 32);
    bool is_wanted = is_written(args.product, row, col);
    uint8_t outcome = PATCH_NOT_WANTED;
    multiply_planes(
        args, tile, MAGNITUDE_PLANE, 1, is_wanted, [&](int, const Int8Math::Sums &sums) {
            outcome = all_are_proved(args, row, col, sums) ? PATCH_PROVED : PATCH_UNPROVED;
        });
    if (threadIdx.x % 32 == 0)
        outcome_at(args, row, col) = outcome;
}

} // namespace int8
