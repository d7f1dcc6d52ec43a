// Multiplies on the ordinary floating-point units: one outer product per slice.
#pragma once

#include "layout.cuh"

template <typename Packed, typename T, int StepDepth, int Tile = PACK_ROWS>
struct FmaMath : WarpTiling<Packed, T, T, StepDepth, 1, kVectorBytes / sizeof(T), Tile, Tile> {
    using Small = FmaMath<Packed, T, StepDepth, SMALL_TILE>;

    static constexpr int kRun = FmaMath::WarpTiling::kRun, kRows = FmaMath::WarpTiling::kRows;

    template <bool Right>
    struct Side : FragmentOrder<typename FmaMath::WarpTiling, Right, Right ? 4 : 8> {
        // Neighbouring lanes pair up on both sides, which shared memory serves as broadcasts.
        static DEVICE int lane() {
            return Right ? threadIdx.x % 2 + threadIdx.x % 32 / 16 * 2 : threadIdx.x / 2 % 8;
        }
        static DEVICE Coordinate locate(unsigned position) {
            return Side::FragmentOrder::locate(position, [](int lane, int i) {
                return Coordinate{dealt<(Right ? 4 : 8), kRun>(lane, i), 0};
            });
        }
    };

    static DEVICE int first_row() { return FmaMath::warp_row() + Side<false>::lane() * kRun; }
    static DEVICE int col(int j) {
        return FmaMath::warp_col() + dealt<4, kRun>(Side<true>::lane(), j);
    }
    static DEVICE int sum_index(int i, int j) { return i + kRows * j; }

    static DEVICE void multiply(Fragment<T, 8 * kRows> &sums, const Fragment<T, kRows> &a,
                                const Fragment<T, 8> &b) {
#pragma unroll
        for (int j = 0; j < 8; j++)
#pragma unroll
            for (int n = 0; n < kRows; n++) {
                int i = j % 2 ? kRows - 1 - n : n; // serpentine, so one operand is always reused
                sums[sum_index(i, j)] += a[i] * b[j];
            }
    }
};
