// Copies what a raw matrix stands for. It passes through shared memory, so that both sides are
// walked along their contiguous direction.
#pragma once

#include "parts/scalar.cuh"
#include "parts/tile.cuh"

template <typename T>
DEVICE void copy_tile(const copy_args &args) {
    __shared__ TileAllocation<T, COPY_TILE, COPY_TILE, 1> storage;
    TileView<T> tile = storage.view();
    const raw_matrix &from = args.from;
    unsigned tiles_down = (from.rows + COPY_TILE - 1) / COPY_TILE;
    int top = blockIdx.x % tiles_down * COPY_TILE, left = blockIdx.x / tiles_down * COPY_TILE;

    auto for_each_element = [&](bool along_rows, auto visit) {
#pragma unroll
        for (int n = 0; n < COPY_TILE * COPY_TILE; n += BLOCK_THREADS) {
            int inner = threadIdx.x % COPY_TILE, outer = (n + threadIdx.x) / COPY_TILE;
            int row = top + (along_rows ? outer : inner), col = left + (along_rows ? inner : outer);
            if (row < from.rows && col < from.depth && row - col >= args.mask.begin &&
                row - col < args.mask.end)
                visit(row, col, tile.at(row - top, col - left));
        }
    };
    for_each_element(from.transposed, [&](int row, int col, T &x) {
        x = from.data ? element_at<T>(from, row, col)
                      : Scalar<T>::from(row == col ? args.diagonal : args.elsewhere);
    });
    __syncthreads();
    for_each_element(false, [&](int row, int col, T &x) {
        bool real = args.mask.real_diagonal && row == col;
        reinterpret_cast<T *>(args.to)[row + int64_t(col) * args.ld] =
            real ? Scalar<T>::real(x) : x;
    });
}
