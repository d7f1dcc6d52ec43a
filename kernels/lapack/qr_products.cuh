// Products of reflectors with columns, and the start of their T.
//
// A multiply adds a long sum's terms one after another. If they are equal, it rounds them all the
// same way. And if reflectors are alike, a block of them magnifies the errors of those sums. So
// such reflectors are marked, and their products are made again here, summed by halves.
#pragma once

#include "block_sums.cuh"
#include "qr_reflector.cuh"
#include <ptx.cuh>

// A block makes a small tile of V^H * C, and its threads share out the rows. With no packing to
// pay for, that is also the quicker way to a product that has few rows or columns.
template <typename T>
struct ReflectorProducts {
    static constexpr int kRows = QR_TILE_ROWS, kCols = QR_TILE_COLS(sizeof(T));
    static constexpr int kRun = 32, kRuns = kRows * kCols / kRun;
    using Sums = SumsOverBlock<T, kRun>;

    struct Shared {
        typename Sums::Shared sums;
        bool marked[QR_MOST_BLOCK / kRows], is_last;
    } & shared;

    const qr_products_args &args;
    Sums sums{shared.sums};
    Fragment<T, kRun> terms[kRuns]; // the tile, by columns

    // What a row holds in memory becomes what it stands for.
    template <int N>
    static DEVICE void interpret(Fragment<T, N> &x, const raw_matrix &a, int row, int first) {
#pragma unroll
        for (int j = 0; j < N; j++)
            x[j] = a.conjugate ? Scalar<T>::conjugate(x[j]) : x[j];
        if (a.fill != FILL_UNIT || row >= first + N)
            return;
#pragma unroll
        for (int j = 0; j < N; j++)
            x[j] = row > first + j ? x[j] : row == first + j ? T{1} : T{};
    }

    DEVICE void multiply(int first_row, int first_col, int slice) {
        const raw_matrix &v = args.v, &c = args.c;
        PanelView<T> left(v.data, v.ld, v.transposed), right(c.data, c.ld, c.transposed);
        int begin = slice * args.slice_rows, end = min(begin + args.slice_rows, v.rows);
#pragma unroll 1
        for (int row = begin + threadIdx.x; row < end; row += BLOCK_THREADS) {
            Fragment<T, kRows> x;
            Fragment<T, kCols> y;
            left.load(x, row, first_row, v.depth - first_row);
            right.load(y, row, first_col, c.depth - first_col);
            interpret(x, v, row, first_row);
            interpret(y, c, row, first_col);
#pragma unroll
            for (int e = 0; e < kRows * kCols; e++)
                term(e) = plus_inner_product(term(e), x[e % kRows], y[e / kRows]);
        }
    }

    DEVICE T &term(int element) {
        return terms[element / kRun][element % kRun];
    }

    // Thread e gets element e of the tile.
    DEVICE T add_up() {
        T mine{};
#pragma unroll
        for (int run = 0; run < kRuns; run++) {
            T total = sums.add_up(terms[run]);
            mine = int(threadIdx.x) / kRun == run ? total : mine;
            terms[run].clear();
        }
        return mine;
    }

    // True in the last block to finish a slice of the tile, where each thread then has one slice's.
    DEVICE bool gather_slices(int tile, int slice, T mine) {
        auto *all =
            reinterpret_cast<Fragment<T, kRows * kCols> *>(args.partial_sums) + tile * args.slices;
        if (threadIdx.x < kRows * kCols)
            all[slice][threadIdx.x] = mine;
        __syncthreads();
        if (threadIdx.x == 0)
            shared.is_last =
                arrives_last(reinterpret_cast<unsigned *>(args.counters) + tile, args.slices);
        __syncthreads();
        if (shared.is_last && int(threadIdx.x) < args.slices)
#pragma unroll
            for (int e = 0; e < kRows * kCols; e++)
                term(e) = all[threadIdx.x][e];
        return shared.is_last;
    }

    DEVICE void make_tile(int tile, int slice, int first_row, int first_col) {
        multiply(first_row, first_col, slice);
        T mine;
#pragma unroll 1
        for (bool whole = args.slices == 1;; whole = true) {
            mine = add_up();
            if (whole)
                break;
            if (!gather_slices(tile, slice, mine))
                return;
        }
        int row = first_row + threadIdx.x % kRows, col = first_col + threadIdx.x / kRows;
        if (row >= args.v.depth || col >= min(args.c.depth, first_col + kCols))
            return;
        if (args.tau)
            mine = reinterpret_cast<const T *>(args.tau)[args.scales_columns ? col : row] * mine;
        Columns<T>(args.x, args.ldx)(row, col) = mine;
    }

    DEVICE bool read_marks(int groups) {
        if (int(threadIdx.x) < groups) {
            int first = threadIdx.x * kRows;
            Fragment<T, kRows> marks{T{1}};
            if (args.marks)
                Columns<T>(args.marks, args.ld_marks).load(marks, 0, first, args.v.depth - first);
            shared.marked[threadIdx.x] =
                real_part(sum_of<kRows>([&](int i) { return marks[i]; })) > 0;
        }
        __syncthreads();
        bool any = false;
        for (int group = lane_index(); group < groups; group += 32)
            any |= shared.marked[group];
        return __any_sync(~0u, any);
    }

    DEVICE void run() {
        int groups = (args.v.depth + kRows - 1) / kRows;
        int tiles = groups * ((args.c.depth + kCols - 1) / kCols);
        if (!read_marks(groups))
            return;
#pragma unroll 1
        for (int item = blockIdx.x; item < tiles * args.slices; item += gridDim.x) {
            int tile = item % tiles, row = tile % groups * kRows, col = tile / groups * kCols;
            bool wanted = shared.marked[row / kRows];
            if (args.c.fill == FILL_UNIT)
                wanted = row < col + kCols && (wanted || shared.marked[col / kRows]);
            if (wanted)
                make_tile(tile, item / tiles, row, col);
        }
    }
};

template <typename T>
DEVICE void qr_products(const qr_products_args &args) {
    __shared__ typename ReflectorProducts<T>::Shared shared;
    ReflectorProducts<T>{shared, args}.run();
}

// How many pairs of equal size this thread finds, in a sample of what lies under a reflector's one.
template <typename T>
DEVICE int count_repeats(const raw_matrix &v, int col) {
    constexpr int kPartners = 16, kDroppedBits = 8;
    __shared__ unsigned sizes[BLOCK_THREADS + kPartners];
    int row = col + 1 + threadIdx.x * max((v.rows - col - 1) / BLOCK_THREADS, 1), count = 0;
    unsigned size = __float_as_uint(float(magnitude(element_at<T>(v, row, col)))) >> kDroppedBits;
    sizes[threadIdx.x] = size;
    if (threadIdx.x < kPartners)
        sizes[BLOCK_THREADS + threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (int i = 1; i <= kPartners; i++)
        count += size != 0 && sizes[threadIdx.x + i] == size;
    return count;
}

// A reflector's likeness is the sum of its squared products with the earlier ones. Its products'
// errors grow as the root of that times its length.
template <typename T>
DEVICE void qr_triangle(const qr_triangle_args &args) {
    constexpr float kMostRepeats = 16, kMostLikeness = 3, kMostGrowth = 512;
    using Sums = SumsOverBlock<float, 2>;
    __shared__ typename Sums::Shared shared;
    Columns<T> gram(args.gram, args.ldg), t(args.t, args.ldt);
    int col = blockIdx.x;
    float likeness = 0;
    for (int row = threadIdx.x; row < int(gridDim.x); row += BLOCK_THREADS) {
        T tau = reinterpret_cast<const T *>(args.tau)[args.scales_columns ? col : row];
        if (row < col) {
            likeness += float(squared(gram(row, col)));
            gram(row, col) = tau * gram(row, col);
        }
        t(row, col) = row == col ? tau : T{};
    }
    Fragment<float, 2> terms{likeness, float(count_repeats<T>(args.v, col))};
    float total = Sums{shared}.add_up(terms), repeats = Sums::sum_at(total, 1);
    if (threadIdx.x > 0)
        return;
    bool alike = total > kMostLikeness && total * float(args.v.rows - col) > kMostGrowth;
    t(gridDim.x, col) = alike || repeats > kMostRepeats ? T{1} : T{};
}
