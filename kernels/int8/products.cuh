// The product of one plane of each operand, and the kernel that makes those of the residues.
#pragma once

#include "moduli.cuh"
#include "multiply/main_loop.cuh"
#include "parts/global_stream.cuh"
#include "parts/tile.cuh"
#include "tiles.cuh"

namespace int8 {

// A stage has a step of two tiles of the left operand, and of one of the right.
struct PlaneStages {
    struct OneTile : Int8Math {
        static constexpr int kTileRows = PACK_ROWS, kTileCols = PACK_ROWS;
    };
    using Stream = GlobalStream<OneTile>;
    static constexpr int kWords = INT8_STAGE_BYTES / sizeof(uint32_t);
    static_assert(kWords == 3 * Stream::kStepElements);

    Stream tiles[3];
    int steps, gap; // of a plane, and the steps from its last to the next plane's first
    int planes, uncopied = steps, current = 0;

    // Calls `visit` with each tile's stream, at the next step that there is to copy.
    template <typename Visit>
    DEVICE void copy_next(Visit visit) {
        if (uncopied == 0 && planes > 1) {
            planes--;
            uncopied = steps;
#pragma unroll
            for (int i = 0; i < 3; i++)
                tiles[i].source.pointer += gap * Stream::kStepElements;
        }
        if (uncopied == 0)
            return;
        uncopied--;
#pragma unroll
        for (int i = 0; i < 3; i++)
            visit(tiles[i], i);
    }

    DEVICE uint32_t *tile(int stage, int i) const {
        return &dynamic_shared<uint32_t>() + stage * kWords + i * Stream::kStepElements;
    }

    DEVICE void release() {}
    DEVICE uint32_t *left() {
        return tile(current, 0);
    }
    DEVICE uint32_t *right() {
        return tile(current, 2);
    }
};

// Through registers into two stages.
struct RegisterPlaneFeed : PlaneStages {
    DEVICE void begin() { current = 1; }

    DEVICE void copy() {
        copy_next([](Stream &stream, int) { stream.copy(); });
    }

    DEVICE void commit() {
        current ^= 1;
#pragma unroll
        for (int i = 0; i < 3; i++)
            tiles[i].commit(tile(current, i));
        sync_computing_threads<BLOCK_THREADS>();
    }
};

// Straight into three. A step is shorter than the latency of a load, so two are under way.
struct DirectPlaneFeed : PlaneStages {
    int filled = 0;

    static DEVICE int after(int stage) { return stage == 2 ? 0 : stage + 1; }

    DEVICE void begin() {
        current = 2;
        copy();
    }

    DEVICE void copy() {
        copy_next([&](Stream &stream, int i) { stream.start_copy_to(tile(filled, i)); });
        end_copy_group();
        filled = after(filled);
    }

    DEVICE void commit() {
        finish_copy_groups<1>();
        current = after(current);
        sync_computing_threads<BLOCK_THREADS>();
    }
};

// A warp whose patch is not wanted only helps to feed the others.
template <typename Feed, typename Use>
DEVICE void multiply_steps(Feed feed, bool is_wanted, Use use) {
    int planes = feed.planes;
    feed.begin();
#pragma unroll 1
    for (int plane = 0; plane < planes; plane++) {
        if (is_wanted) {
            Int8Math::Sums sums;
            sums.clear();
            main_loop<Int8Math>(feed, sums, feed.steps);
            use(plane, sums);
            continue;
        }
#pragma unroll 1
        for (int step = 0; step < feed.steps; step++) {
            feed.copy();
            feed.commit();
        }
    }
}

// Calls `use` with the number and the sums of each product. The next plane arrives meanwhile.
template <typename Use>
DEVICE void multiply_planes(const int8_args &args, const Tile &tile, int plane, int planes,
                            bool is_wanted, Use use) {
    const multiply_args &product = args.product;
    int lower_row = tile.row + (tile.row + PACK_ROWS < product.rows ? PACK_ROWS : 0);
    Depths depths = depths_of(args.band, (args.band.right ? tile.col : tile.row) / PACK_ROWS,
                              (args.band.right ? tile.col : lower_row) / PACK_ROWS, product.depth);
    int first = depths.begin / INT8_STEP;
    int steps = tile.col < product.cols ? (depths.end + INT8_STEP - 1) / INT8_STEP - first : 0;
    auto stream = [&](bool right, int row) {
        char *start = converted_tile(args, right, row) + plane_offset(plane, product.depth);
        return PlaneStages::Stream(reinterpret_cast<uint32_t *>(start) +
                                   first * PlaneStages::Stream::kStepElements);
    };
    PlaneStages stages{{stream(false, tile.row), stream(false, lower_row), stream(true, tile.col)},
                       steps,
                       (product.depth + INT8_STEP - 1) / INT8_STEP - steps,
                       planes};
    if (copies_overlap())
        multiply_steps(DirectPlaneFeed{stages}, is_wanted, use);
    else
        multiply_steps(RegisterPlaneFeed{stages}, is_wanted, use);
}

DEVICE void store_residues(const Int8Math::Sums &sums, Modulus modulus, uint32_t *to) {
    Fragment<uint32_t, Int8Math::Sums::kSize / 4> words;
#pragma unroll
    for (int i = 0; i < words.kSize; i++)
        words[i] = low_bytes(modulus.residue(sums[4 * i]), modulus.residue(sums[4 * i + 1]),
                             modulus.residue(sums[4 * i + 2]), modulus.residue(sums[4 * i + 3]));
    iterator_store(TileIterator<uint32_t, SquareBytes::kSize>{to, kSquareWords}, words);
}

// The grid's rows share the moduli, so that blocks which run together share their planes in L2.
DEVICE void multiply_residues(const int8_args &args) {
    static_assert(TILE_PATCHES == sizeof(uint64_t) && !(PATCH_PROVED & PATCH_UNPROVED));
    Tile tile(args);
    uint64_t proved = reinterpret_cast<uint64_t &>(outcome_at(args, tile.row, tile.col)) &
                      uint64_t(0x0101010101010101) * PATCH_PROVED;
    if (!proved)
        return;
    int patch = threadIdx.x / 32, planes = MODULI / gridDim.y, first = blockIdx.y * planes;
    bool is_wanted = proved >> 8 * patch & PATCH_PROVED;
    multiply_planes(args, tile, first, planes, is_wanted, [&](int i, const Int8Math::Sums &sums) {
        store_residues(sums, Modulus::at(first + i),
                       Tile::residues(args, patch) + (first + i) * kPatchWords);
    });
}

} // namespace int8
