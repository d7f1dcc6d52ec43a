// Index maps of the kernels whose operands pass through registers. Eight warps, two down and four
// across, share a 128 x 128 tile of C; each thread holds 8 x 8 sums.
#pragma once

#include "fragment.cuh"

struct Coordinate {
    int row, depth;
};

// Deals runs of Run indices to Lanes lanes in turn: where a lane's i-th index falls.
template <int Lanes, int Run>
DEVICE int dealt(int lane, int i) {
    return i / Run * (Lanes * Run) + lane * Run + i % Run;
}

// One operand's side of the tile. A slice is the depth of one instruction. It is packed in the
// order it is read, so that a warp's vector loads are consecutive and free of bank conflicts.
template <typename Packed, bool Right, int Lanes, int SliceDepth>
struct FragmentOrder {
    static constexpr int kWarpRows = Right ? 32 : 64;
    static constexpr int kElements = kWarpRows * SliceDepth / Lanes; // per thread and slice
    static constexpr int kVector = kVectorBytes / sizeof(Packed);
    static constexpr int kAccessStride = Lanes * kVector;
    static constexpr int kWarpElements = kWarpRows * SliceDepth;
    static constexpr int kSliceElements = PACK_ROWS * SliceDepth;

    static DEVICE int warp() { return Right ? threadIdx.x / 64 : threadIdx.x / 32 % 2; }
    static DEVICE int first_position(int lane) { return warp() * kWarpElements + lane * kVector; }

    // The inverse, for packing. `within` places a lane's fragment element in the warp's slice.
    template <typename Within>
    static DEVICE Coordinate locate(unsigned position, Within within) {
        unsigned in_warp = position % kWarpElements;
        Coordinate at = within(in_warp / kVector % Lanes,
                               in_warp / kAccessStride * kVector + in_warp % kVector);
        return {int(position % kSliceElements / kWarpElements * kWarpRows) + at.row,
                int(position / kSliceElements * SliceDepth) + at.depth};
    }
};

// What the multiplying policies below have in common.
template <typename PackedType, typename ElementType, typename SumType, int StepDepth,
          int SliceDepth, int Run>
struct WarpTiling {
    using Packed = PackedType;   // in memory
    using Element = ElementType; // as multiplied
    using Sum = SumType;
    using Sums = Fragment<Sum, 64>;

    static constexpr int kTileRows = PACK_ROWS, kTileCols = PACK_ROWS, kCluster = 1;
    static constexpr int kStepDepth = StepDepth; // of one shared-memory stage
    static constexpr int kSlices = StepDepth / SliceDepth;
    static constexpr int kRows = 8, kCols = 8;
    static constexpr int kRun = Run, kRunStride = 8 * Run; // a thread's adjacent rows of C

    static DEVICE int warp_row() { return threadIdx.x / 32 % 2 * 64; }
    static DEVICE int warp_col() { return threadIdx.x / 64 * 32; }
};
