// Multiplies on tensor cores with mma.sync: up to 4 x 4 instructions of 16 x 8 per warp and slice.
#pragma once

#include "layout.cuh"
#include <ptx.cuh>

template <typename T>
struct HalfInstruction {
    using Element = T;
    using Sum = float;
    static constexpr int kDepth = 16, kPerRegister = 2, kRun = 8;

    static DEVICE void issue(float *sums, const T *a, const T *b) {
        mma_16x8x16<T>(sums, reinterpret_cast<const uint32_t *>(a),
                       reinterpret_cast<const uint32_t *>(b));
    }
};

struct DoubleInstruction {
    using Element = double;
    using Sum = double;
    static constexpr int kDepth = 4, kPerRegister = 1, kRun = 2;

    static DEVICE void issue(double *sums, const double *a, const double *b) {
        mma_16x8x4(sums, a, b);
    }
};

// The instruction gives lane 4g + t the rows g and g + 8. Packing permutes the rows of the left
// operand so that those of one thread are neighbours in C and can be stored as vectors.
template <typename Packed, typename Instruction, int StepDepth, int... Tile>
struct MmaMath : WarpTiling<Packed, typename Instruction::Element, typename Instruction::Sum,
                            StepDepth, Instruction::kDepth, Instruction::kRun, Tile...> {
    using Small = MmaMath<Packed, Instruction, StepDepth, SMALL_TILE, SMALL_TILE>;

    static constexpr int kRun = Instruction::kRun, kPair = Instruction::kPerRegister;
    static constexpr int kLeft = Instruction::kDepth / 2, kRight = Instruction::kDepth / 4;

    template <bool Right>
    struct Side : FragmentOrder<typename MmaMath::WarpTiling, Right, 32> {
        static DEVICE int lane() { return threadIdx.x % 32; }
        static DEVICE Coordinate locate(unsigned position) {
            return Side::FragmentOrder::locate(position, [](int lane, int i) {
                int g = lane / 4, t = lane % 4;
                if (Right)
                    return Coordinate{i / kRight * 8 + g, dealt<4, kPair>(t, i % kRight)};
                int reg = i % kLeft / kPair;
                return Coordinate{dealt<8, kRun>(g, i / kLeft * 2 + reg % 2),
                                  dealt<4, kPair>(t, reg / 2 * kPair + i % kPair)};
            });
        }
    };

    static DEVICE int first_row() { return MmaMath::warp_row() + threadIdx.x % 32 / 4 * kRun; }
    static DEVICE int col(int j) { return MmaMath::warp_col() + dealt<4, 2>(threadIdx.x % 4, j); }
    static DEVICE int sum_index(int i, int j) {
        return (i / 2 * 4 + j / 2) * 4 + i % 2 * 2 + j % 2;
    }

    template <typename Sums, typename Left, typename Right>
    static DEVICE void multiply(Sums &sums, const Left &a, const Right &b) {
#pragma unroll
        for (int i = 0; i < MmaMath::kRows / 2; i++)
#pragma unroll
            for (int n = 0; n < 4; n++) {
                int j = i % 2 ? 3 - n : n;
                Instruction::issue(&sums[sum_index(2 * i, 2 * j)], &a[i * kLeft], &b[j * kRight]);
            }
    }
};
