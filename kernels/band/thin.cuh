// A large matrix times a thin one, on tensor cores. Each element of the large one is used by one
// warp alone, so packing it would treble the traffic: lanes load small squares of it directly.
#pragma once

#include "width.cuh"
#include <ptx_copy.cuh>

namespace eigen {

template <typename T, typename Instruction>
struct ThinProduct {
    using Number = Real<T>;

    // Lane 4g + t has the square g down and t along a warp's step.
    static constexpr int kEdge = 4 / kNumbers<T>, kStep = 4 * kEdge, kWidth = kBandWidth<T>;
    static constexpr int kStageDepth = THIN_DEPTH_NUMBERS / kNumbers<T>;
    static constexpr int kColumnTiles = BAND_NUMBERS / 8, kStepsAhead = 4;
    using Run = Fragment<T, kEdge>;

    // The padding keeps the columns of neighbouring lanes in different banks.
    struct Column {
        Run runs[kStageDepth / kEdge];
        char padding[sizeof(Number) == 8 ? 16 : 64];
    };
    using Shared = Column[2][kWidth];
    static_assert(sizeof(Shared) <= THIN_SHARED_BYTES);

    const thin_args &args;
    Shared &shared = dynamic_shared<Shared>();
    int g = lane_index() / 4, t = lane_index() % 4;
    int row = (int(blockIdx.x * BLOCK_THREADS + threadIdx.x) / 4) * kEdge;
    int mirror = args.form == THIN_HERMITIAN ? 0 : args.form == THIN_PLAIN ? INT32_MAX : INT32_MIN;
    Run stored[kEdge];
    double sums[kEdge / 2][kColumnTiles][4] = {};

    DEVICE bool is_mirrored(int row_index, int depth) const { return depth - row_index > mirror; }

    // Beyond the matrix it is some other run, which meets zeros or is not wanted.
    DEVICE const Run *stored_run(int depth, int i) const {
        int across = min(row, (args.rows - 1) & -kEdge);
        int along = min(depth + t * kEdge, (args.depth - 1) & -kEdge);
        bool mirrored = is_mirrored(across, along);
        int col = min((mirrored ? across : along) + i, (mirrored ? args.rows : args.depth) - 1);
        return reinterpret_cast<const Run *>(
            &Columns<T>{args.a, args.ld}(mirrored ? along : across, col));
    }

    DEVICE void load(int depth) {
#pragma unroll
        for (int i = 0; i < kEdge; i++)
            stored[i] = *stored_run(depth, i);
    }

    DEVICE void fetch(int stage) const {
        constexpr int kPieces = kStageDepth * sizeof(T) / kVectorBytes;
        Columns<T> v{args.v, args.ld_v};
#pragma unroll
        for (int first = 0; first < kWidth * kPieces; first += BLOCK_THREADS) {
            int col = (first + int(threadIdx.x)) / kPieces, piece = int(threadIdx.x) % kPieces;
            start_copy(reinterpret_cast<uint4 *>(&shared[stage % 2][col]) + piece,
                       reinterpret_cast<const uint4 *>(&v(stage * kStageDepth, col)) + piece);
        }
    }

    // A row of the lane's square has four numbers, two for each instruction.
    DEVICE void arrange(int depth, Fragment<Number, 4> (&rows)[kEdge]) const {
#pragma unroll
        for (int i = 0; i < kEdge; i++) {
            Run run;
#pragma unroll
            for (int j = 0; j < kEdge; j++)
                run[j] =
                    is_mirrored(row + i, depth + t * kEdge + j) ? bar(stored[i][j]) : stored[j][i];
            memcpy(&rows[i], &run, sizeof run);
        }
    }

    // A complex column of V stands for two real ones, which give the two parts of the product.
    DEVICE Fragment<double, 4> right_operands(const Column *columns, int tile, int step) const {
        Run run = columns[(8 * tile + g) / kNumbers<T>].runs[4 * step + t];
        if constexpr (kNumbers<T> == 1)
            return {run[0], run[1], run[2], run[3]};
        else if (g % 2)
            return {run[0].im, run[0].re, run[1].im, run[1].re};
        else
            return {run[0].re, -run[0].im, run[1].re, -run[1].im};
    }

    DEVICE void multiply(int stage, int step) {
        int depth = stage * kStageDepth + step * kStep;
        Fragment<Number, 4> rows[kEdge];
        arrange(depth, rows);
        load(depth + kStep);
        prefetch_line(stored_run(depth + kStepsAhead * kStep, (g + t) % kEdge));
#pragma unroll
        for (int tile = 0; tile < kColumnTiles; tile++) {
            Fragment<double, 4> right = right_operands(shared[stage % 2], tile, step);
#pragma unroll
            for (int k = 0; k < 4; k += 2) {
#pragma unroll
                for (int i = 0; i < kEdge; i += 2) {
                    double left[4] = {rows[i][k], rows[i + 1][k], rows[i][k + 1],
                                      rows[i + 1][k + 1]};
                    Instruction::issue(sums[i / 2][tile], left, &right[k]);
                }
            }
        }
    }

    DEVICE void store() const {
        Columns<T> slices{args.slices, args.ld_slices};
#pragma unroll
        for (int tile = 0; tile < kColumnTiles; tile++) {
#pragma unroll
            for (int j = 0; j < 2; j += kNumbers<T>) {
                Run run;
#pragma unroll
                for (int i = 0; i < kEdge; i++) {
                    const double *sum = &sums[i / 2][tile][i % 2 * 2 + j];
                    run[i] = Scalar<T>::from(sum);
                }
                int col = int(blockIdx.y) * kWidth + (8 * tile + 2 * t + j) / kNumbers<T>;
                *reinterpret_cast<Run *>(&slices(row, col)) = run;
            }
        }
    }

    DEVICE void run() {
        int stages = (args.depth + kStageDepth - 1) / kStageDepth;
        int stage = stages * int(blockIdx.y) / args.slice_count;
        int end = stages * int(blockIdx.y + 1) / args.slice_count;
        fetch(stage);
        load(stage * kStageDepth);
#pragma unroll 1
        for (; stage < end; stage++) {
            finish_copies();
            __syncthreads();
            if (stage + 1 < end)
                fetch(stage + 1);
#pragma unroll 1
            for (int step = 0; step < kStageDepth / kStep; step++)
                multiply(stage, step);
        }
        store();
    }
};

template <typename T, typename Instruction>
DEVICE void multiply_thin(const thin_args &args) {
    ThinProduct<T, Instruction>{args}.run();
}

template <typename T>
DEVICE void add_slices(const thin_args &args) {
    int row = thread_index(), col = int(blockIdx.y);
    if (row >= args.rows)
        return;
    T sum{};
#pragma unroll 8
    for (int slice = 0; slice < args.slice_count; slice++)
        sum = sum + Columns<T>{args.slices, args.ld_slices}(row, slice * kBandWidth<T> + col);
    Columns<T>{args.product, args.ld_product}(row, col) = sum;
}

} // namespace eigen
