// Turns a tile's sums into D = alpha * (sums + C).
#pragma once

#include "iterator.cuh"
#include "multiply/split_k.cuh"
#include "transform.cuh"

// The C/D iterator: walks a thread's columns of the tile. Columns are padded to OUTPUT_RUN, so
// one predicate covers a whole run of rows.
template <typename Math, typename T>
struct OutputIterator {
    static_assert(OUTPUT_RUN % Math::kRun == 0);
    using Column = Fragment<std::remove_const_t<T>, Math::kRows>;

    T *corner;
    int ld, cols_left;
    Predicates rows;

    DEVICE OutputIterator(device_address matrix, int ld, const multiply_args &args, int row,
                          int col)
        : corner(reinterpret_cast<T *>(matrix) + int64_t(col) * ld + row + Math::first_row()),
          ld(ld), cols_left(args.cols - col),
          rows(predicates_below<Math::kRows / Math::kRun>(row + Math::first_row(), Math::kRunStride,
                                                          args.rows)) {}

    DEVICE TileIterator<T, Math::kRun> column(int j) const {
        return {corner + Math::col(j) * ld, Math::kRunStride};
    }
    DEVICE Predicates mask(int j) const { return Math::col(j) < cols_left ? rows : 0; }
};

// `rank` is the block's place in its cluster. C, the sums of earlier slabs, is never 16-bit.
template <typename Math, typename Out>
DEVICE void epilogue(const multiply_args &args, const Work &work, int rank,
                     typename Math::Sums &sums, bool &shared_flag) {
    using Sum = typename Math::Sum;
    using Earlier = std::conditional_t<std::is_same_v<Out, Half>, float, Out>;
    if (work.split_tile >= 0 && !reduce_slices<Math>(args, work.split_tile * Math::kCluster + rank,
                                                     work.slice, sums, shared_flag))
        return;

    int col = work.col + rank * Math::kTileCols;
    OutputIterator<Math, const Earlier> c(args.c, args.ldc, args, work.row, col);
    OutputIterator<Math, Out> d(args.d, args.ldd, args, work.row, col);
    Sum alpha = Sum(args.alpha);

    // D may be C, so loads cannot pass stores: a batch of columns is loaded before any is stored.
    constexpr int kBatch = (Math::kCols + 3) / 4;
#pragma unroll
    for (int first = 0; first < Math::kCols; first += kBatch) {
        if (args.c) {
#pragma unroll
            for (int j = first; j < first + kBatch; j++) {
                typename decltype(c)::Column column;
                column.clear();
                iterator_load(c.column(j), column, c.mask(j));
#pragma unroll
                for (int i = 0; i < Math::kRows; i++)
                    sums[Math::sum_index(i, j)] += column[i];
            }
        }
#pragma unroll
        for (int j = first; j < first + kBatch; j++) {
            typename decltype(d)::Column column;
#pragma unroll
            for (int i = 0; i < Math::kRows; i++)
                column[i] = convert<Out>(alpha * sums[Math::sum_index(i, j)]);
            iterator_store(d.column(j), column, d.mask(j));
        }
    }
}
