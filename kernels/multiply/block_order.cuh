// Which tile of C, and which part of k, each unit of work covers.
#pragma once

#include "parts/fragment.cuh"

struct Work {
    int row, col;          // of the tile's corner
    int first_step, steps; // along k
    int split_tile, slice; // split_tile is negative for a tile that is computed whole
};

template <typename Math>
struct BlockOrder {
    // Tiles run down this many rows before moving across, so a wave shares its operands in L2.
    static constexpr int kGroupRows = 8;
    static constexpr int kCols = Math::kTileCols * Math::kCluster;

    const multiply_args &args;
    int tile_rows, tile_cols;

    DEVICE explicit BlockOrder(const multiply_args &args)
        : args(args), tile_rows((args.rows + Math::kTileRows - 1) / Math::kTileRows),
          tile_cols((args.cols + kCols - 1) / kCols) {}

    DEVICE int split_tiles() const { return tile_rows * tile_cols - args.whole_tiles; }
    DEVICE int size() const { return args.whole_tiles + split_tiles() * args.slices; }

    DEVICE Work operator[](int index) const {
        Work work{};
        int tile = index, slices = 1;
        work.split_tile = -1;
        if (index >= args.whole_tiles) {
            work.split_tile = (index - args.whole_tiles) % split_tiles();
            work.slice = (index - args.whole_tiles) / split_tiles();
            tile = args.whole_tiles + work.split_tile;
            slices = args.slices;
        }

        int top = tile / (kGroupRows * tile_cols) * kGroupRows;
        int height = min(kGroupRows, tile_rows - top), within = tile - top * tile_cols;
        int down = top + within % height, across = within / height;
        work.row = down * Math::kTileRows;
        work.col = across * kCols;

        const band &band = args.band;
        int edge =
            min(max(band.offset + (band.right ? across : down) * band.stride, 0), args.depth);
        int begin = (band.kind == BAND_BEGINS ? edge : 0) / Math::kStepDepth;
        int steps = (band.kind == BAND_ENDS ? edge : args.depth) / Math::kStepDepth - begin;
        work.first_step = begin + steps * work.slice / slices;
        work.steps = begin + steps * (work.slice + 1) / slices - work.first_step;
        return work;
    }

    // Where the work starts in a packed operand, for the tile whose first row is `row`.
    DEVICE const typename Math::Packed *packed(device_address operand, int row,
                                               const Work &work) const {
        return reinterpret_cast<typename Math::Packed *>(operand +
                                                         row / PACK_ROWS * args.tile_bytes) +
               (int64_t(work.first_step) * PACK_ROWS + row % PACK_ROWS) * Math::kStepDepth;
    }
};
