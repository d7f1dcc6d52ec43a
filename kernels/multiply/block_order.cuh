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

    struct Place {
        int down, across;
    };

    const multiply_args &args;

    DEVICE int split_tiles() const { return args.tiles - args.whole_tiles; }
    DEVICE int size() const { return args.whole_tiles + split_tiles() * args.slices; }

    static DEVICE int count(unsigned size, unsigned each) { return (size + each - 1) / each; }

    // Divisions are slow enough to show in a shallow tile's time, so the usual cases avoid them.
    static DEVICE Place in_group(int top, unsigned height, unsigned within) {
        unsigned across = height == kGroupRows ? within / kGroupRows : within / height;
        return {top + int(within - across * height), int(across)};
    }

    static DEVICE Place in_rectangle(unsigned index, int rows, int cols) {
        int top = index / (kGroupRows * cols) * kGroupRows;
        return in_group(top, min(kGroupRows, rows - top), index - top * cols);
    }

    // A group of rows is a rectangle, and then a small triangle.
    static DEVICE Place in_lower_triangle(int index, int rows, int cols) {
        int top = 0;
#pragma unroll 1
        while (triangle_squares(top + kGroupRows, cols) <= index)
            top += kGroupRows;
        int height = min(kGroupRows, rows - top), within = index - triangle_squares(top, cols);
        if (within < top * height)
            return in_group(top, height, within);
        within -= top * height;
#pragma unroll 1
        for (; within >= height; top++)
            within -= height--;
        return {top + within, top};
    }

    // A triangle is covered with squares. Of complex elements, a square is two tiles.
    DEVICE Place place(int tile) const {
        int cols = count(args.cols, kCols);
        bool lower = args.mask.begin != -MASK_OPEN;
        if (!Math::kUpdates || !is_triangular(args.mask))
            return in_rectangle(tile, count(args.rows, Math::kTileRows), cols);
        int two = args.is_complex, rows = count(args.rows >> two, Math::kTileRows);
        Place at = in_lower_triangle(tile >> two, lower ? rows : cols, lower ? cols : rows);
        return {((lower ? at.down : at.across) << two) + (tile & two), lower ? at.across : at.down};
    }

    DEVICE Work operator[](int index) const {
        Work work{};
        int tile = index;
        work.split_tile = -1;
        if (index >= args.whole_tiles) {
            work.split_tile = (index - args.whole_tiles) % split_tiles();
            work.slice = (index - args.whole_tiles) / split_tiles();
            tile = args.whole_tiles + work.split_tile;
        }

        auto [down, across] = place(tile);
        work.row = down * Math::kTileRows;
        work.col = across * kCols;

        const band &band = args.band;
        int edge =
            min(max(band.offset + (band.right ? across : down) * band.stride, 0), args.depth);
        int begin = (band.kind == BAND_BEGINS ? edge : 0) / Math::kStepDepth;
        int steps = (band.kind == BAND_ENDS ? edge : args.depth) / Math::kStepDepth - begin;
        if (Math::kUpdates && work.row >= args.rows)
            steps = 0; // the lower half of a last square
        work.first_step = begin;
        work.steps = steps;
        if (work.split_tile >= 0) {
            work.first_step += steps * work.slice / args.slices;
            work.steps = begin + steps * (work.slice + 1) / args.slices - work.first_step;
        }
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
