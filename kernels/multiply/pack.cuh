// Rewrites a raw operand in the order that a multiply kernel reads it. Transposes, conjugation,
// symmetric fill, triangle masks and complex numbers all end here.
#pragma once

#include "parts/iterator.cuh"
#include "parts/scalar.cuh"
#include "parts/tile.cuh"
#include "parts/transform.cuh"

template <typename Source, typename Math>
struct Packer {
    using Packed = typename Math::Packed;
    static constexpr int kDepth = sizeof(Source) == 2 ? PACK_DEPTH_HALF : PACK_DEPTH;
    static constexpr int kPerThread = PACK_ROWS * kDepth / BLOCK_THREADS;
    using Tile = TileAllocation<Source, PACK_ROWS, kDepth, sizeof(Source) == 2 ? 2 : 1>;
    static_assert(kDepth % Math::kStepDepth == 0);

    const pack_args &args;
    TileView<Source> tile;
    int row, depth; // of this block's corner, in packed elements

    // A general real matrix is read in vectors along its contiguous direction.
    template <bool Transposed>
    DEVICE void load_general() const {
        constexpr int kVector = kVectorBytes / sizeof(Source);
        constexpr int kAcross = (Transposed ? kDepth : PACK_ROWS) / kVector;
        constexpr int kLines = BLOCK_THREADS / kAcross, kAccesses = kPerThread / kVector;
        const raw_matrix &source = args.source;
        int inner = threadIdx.x % kAcross * kVector, outer = threadIdx.x / kAcross;
        int first = (Transposed ? depth : row) + inner, line = (Transposed ? row : depth) + outer;
        int valid = (Transposed ? source.depth : source.rows) - first;
        int lines = valid <= 0 ? 0 : Transposed ? source.rows : source.depth;

        TileIterator<const Source> from{reinterpret_cast<Source *>(source.data) + first +
                                            int64_t(line) * source.ld,
                                        kLines * source.ld};
        Fragment<Source, kPerThread> fetched;
        fetched.clear();
        iterator_load(from, fetched, predicates_below<kAccesses>(line, kLines, lines));

        TileView<Source> to = Transposed ? tile.transposed() : tile;
#pragma unroll
        for (int i = 0; i < kPerThread; i++)
            to.at(inner + i % kVector, outer + i / kVector * kLines) =
                i % kVector < valid ? fetched[i] : Source{};
    }

    template <int Rows, int Depth, typename Visit>
    DEVICE void for_each_element(Visit visit) const {
        bool transposed = args.source.transposed;
#pragma unroll 4
        for (int i = threadIdx.x; i < Rows * Depth; i += BLOCK_THREADS)
            visit(transposed ? i / Depth : i % Rows, transposed ? i % Depth : i / Rows);
    }

    DEVICE void load_structured() const {
        for_each_element<PACK_ROWS, kDepth>([&](int i, int l) {
            tile.at(i, l) = element_at<Source>(args.source, row + i, depth + l);
        });
    }

    // The 1m method: on the left x becomes [re -im; im re], on the right [re im], and the real
    // product of those is the complex product, interleaved, with its usual four multiplications.
    template <bool Right>
    DEVICE void load_complex() const {
        using Number = Complex<Source>;
        constexpr int kRowsEach = Right ? 1 : 2;
        for_each_element<PACK_ROWS / kRowsEach, kDepth / 2>([&](int i, int l) {
            Number x = element_at<Number>(args.source, row / kRowsEach + i, depth / 2 + l);
            if (depth / 2 + l < args.source.depth)
                x = Scalar<Number>::scale(args.scale, x);
            tile.at(kRowsEach * i, 2 * l) = x.re;
            tile.at(kRowsEach * i, 2 * l + 1) = Right ? x.im : -x.im;
            if (!Right) {
                tile.at(2 * i + 1, 2 * l) = x.im;
                tile.at(2 * i + 1, 2 * l + 1) = x.re;
            }
        });
    }

    DEVICE void load() const {
        if constexpr (std::is_floating_point_v<Source>) {
            if (args.is_complex)
                return args.right ? load_complex<true>() : load_complex<false>();
            if (args.source.fill != FILL_GENERAL)
                return load_structured();
        }
        return args.source.transposed ? load_general<true>() : load_general<false>();
    }

    template <bool Right>
    DEVICE void store() const {
        constexpr int kVector = kVectorBytes / sizeof(Packed);
        Fragment<Packed, kPerThread> ordered;
#pragma unroll
        for (int i = 0; i < kPerThread; i++) {
            Coordinate at = Math::template Side<Right>::locate(
                (i / kVector * BLOCK_THREADS + threadIdx.x) * kVector + i % kVector);
            ordered[i] = convert<Packed>(tile.at(at.row, at.depth));
        }
        Packed *start = reinterpret_cast<Packed *>(args.packed + row / PACK_ROWS * args.tile_bytes);
        iterator_store(TileIterator<Packed>{start + depth * PACK_ROWS + threadIdx.x * kVector,
                                            BLOCK_THREADS * kVector},
                       ordered);
    }
};

// blockIdx.x follows the source's contiguous direction, so neighbouring blocks read neighbours.
template <typename Source, typename Math>
DEVICE void pack(const pack_args &args) {
    using Block = Packer<Source, Math>;
    __shared__ typename Block::Tile tile;
    bool transposed = args.source.transposed;
    Block block{args, tile.view(), int(transposed ? blockIdx.y : blockIdx.x) * PACK_ROWS,
                int(transposed ? blockIdx.x : blockIdx.y) * Block::kDepth};
    block.load();
    __syncthreads();
    if (args.right)
        block.template store<true>();
    else
        block.template store<false>();
}
