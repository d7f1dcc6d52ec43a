// Index maps of the kernels whose operands pass through registers. Eight warps, two down and four
// across, share a 128 x 128 tile of C; each thread holds 8 x 8 sums. The small tile, 64 x 64, has
// four warps and 4 x 8 sums.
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

// One operand's side of the tile. A slice is the depth of one instruction. A step is packed warp
// by warp in the order it is read, so that a warp's vector loads are consecutive and free of bank
// conflicts, and so that half a step is a step of the small tile.
template <typename Tiling, bool Right, int Lanes>
struct FragmentOrder {
    static constexpr int kPackedRows = Right ? 32 : 64; // of one warp in a large tile
    static constexpr int kWarpRows = Right ? 32 : Tiling::kTileRows / 2;
    static constexpr int kElements =
        kWarpRows * Tiling::kSliceDepth / Lanes; // per thread and slice
    static constexpr int kVector = kVectorBytes / sizeof(typename Tiling::Packed);
    static constexpr int kAccessStride = Lanes * kVector;
    static constexpr int kSliceElements = kPackedRows * Tiling::kSliceDepth;

    static DEVICE int first_position(int lane) {
        int row = Right ? Tiling::warp_col() : Tiling::warp_row();
        return row / kPackedRows * kPackedRows * Tiling::kStepDepth +
               row % kPackedRows * Tiling::kSliceDepth + lane * kVector;
    }

    // The inverse, for packing. `within` places a lane's fragment element in the warp's slice.
    template <typename Within>
    static DEVICE Coordinate locate(unsigned position, Within within) {
        constexpr unsigned kWarps = PACK_ROWS / kPackedRows;
        unsigned slice = position / kSliceElements, warp = slice / Tiling::kSlices;
        unsigned in_slice = position % kSliceElements;
        Coordinate at = within(in_slice / kVector % Lanes,
                               in_slice / kAccessStride * kVector + in_slice % kVector);
        return {int(warp % kWarps * kPackedRows) + at.row,
                int(warp / kWarps * Tiling::kStepDepth +
                    slice % Tiling::kSlices * Tiling::kSliceDepth) +
                    at.depth};
    }
};

// What the multiplying policies have in common.
template <typename PackedType, typename ElementType, typename SumType, int StepDepth,
          int SliceDepth, int Run, int Edge = PACK_ROWS>
struct WarpTiling {
    static constexpr int kTileRows = Edge, kTileCols = Edge, kCluster = 1, kThreads = 2 * Edge;
    static constexpr int kStepDepth = StepDepth; // of one shared-memory stage
    static constexpr int kSliceDepth = SliceDepth, kSlices = StepDepth / SliceDepth;
    static constexpr int kRows = Edge / 16, kCols = 8;     // of one thread
    static constexpr int kRun = Run, kRunStride = 8 * Run; // its adjacent rows of C

    using Packed = PackedType;   // in memory
    using Element = ElementType; // as multiplied
    using Sum = SumType;
    using Sums = Fragment<Sum, kRows * kCols>;

    static DEVICE int warp_row() { return threadIdx.x / 32 % 2 * (Edge / 2); }
    static DEVICE int warp_col() { return threadIdx.x / 64 * 32; }
};
