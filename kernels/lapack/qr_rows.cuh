// One block's rows of a QR panel, in registers if they fit. Both kinds have the same verbs:
//   begin(col)   sets the column's top row aside, and makes what is under it the pivot column
//   multiply()   leaves each thread's part of pivot^H * A in `parts`
//   subtract(x)  A -= pivot * x, where each thread brings the x of its own column; stores v
#pragma once

#include "column_sums.cuh"
#include "qr_reflector.cuh"
#include "warp_sums.cuh"

// Thread t stands for column t % width, in group t / width.
template <typename T>
struct BlockSums {
    alignas(kVectorBytes) T parts[BLOCK_THREADS];
    SumRow<T> top;
};

template <typename T>
struct QrBlock : PanelView<T> {
    int first, end, cols;

    DEVICE explicit QrBlock(const qr_panel_args &args)
        : PanelView<T>(args.a, args.ld, args.transposed), first(int(blockIdx.x) * args.block_rows),
          end(min(args.rows, first + args.block_rows)), cols(args.cols) {}

    DEVICE bool holds(int row) const { return row >= first && row < end; }

    template <typename Visit>
    DEVICE void for_rows_under(int top, Visit visit) const {
#pragma unroll 1
        for (int row = first + threadIdx.x; row < end; row += BLOCK_THREADS)
            if (row > top)
                visit(row);
    }
};

// A thread holds some rows of one column, so a dot product needs no shuffles. Rows that have been
// the top one are zeros from then on.
template <typename T>
struct RowsInRegisters : QrBlock<T> {
    static constexpr int kRows = QR_THREAD_ROWS(sizeof(T)), kChunks = kRows / QR_CHUNK;
    using Chunk = Fragment<T, QR_CHUNK>;

    struct Shared {
        Chunk pivots[2][BLOCK_THREADS / 32 * kChunks];
    } & shared;

    Chunk x[kChunks], *pivots;
    int column, chunks, first_chunk;
    bool live;

    DEVICE RowsInRegisters(Shared &memory, const qr_panel_args &args)
        : QrBlock<T>(args), shared(memory), column(threadIdx.x % args.width),
          chunks(args.block_rows * args.width / BLOCK_THREADS / QR_CHUNK),
          first_chunk(threadIdx.x / args.width * chunks) {
        int row = this->first + first_chunk * QR_CHUNK;
        int count = column < args.cols ? min(chunks * QR_CHUNK, this->end - row) : 0;
        const T *from = &this->at(row, column);
#pragma unroll
        for (int i = 0; i < kRows; i++, from += this->row_step)
            x[i / QR_CHUNK][i % QR_CHUNK] = i < count ? *from : T{};
    }

    DEVICE T &pivot(int row, int) const {
        return reinterpret_cast<T *>(pivots)[row - this->first];
    }

    template <typename Visit>
    DEVICE void for_each_chunk(Visit visit) {
#pragma unroll
        for (int n = 0; n < kChunks; n++)
            if (n < chunks)
                visit(x[n], first_chunk + n);
    }

    DEVICE void begin(int col, BlockSums<T> &sums) {
        pivots = shared.pivots[col % 2];
        live = (column | 31) >= col && (column & ~31) < this->cols;
        unsigned top = col - this->first;
        unsigned top_chunk = top / QR_CHUNK - first_chunk;

        // Comparing numbers in place of bits would make the compiler index the registers.
        if (live && top_chunk < unsigned(chunks))
            for_each_chunk([&](Chunk &chunk, int number) {
                if ((1u << top_chunk >> (number - first_chunk) & 1) == 0)
                    return;
                T found{};
#pragma unroll
                for (int i = 0; i < QR_CHUNK; i++) {
                    if (1u << top % QR_CHUNK >> i & 1) {
                        found = chunk[i];
                        chunk[i] = T{};
                    }
                }
                sums.top[column] = found;
            });
        if (column == col)
            for_each_chunk([&](Chunk &chunk, int number) { pivots[number] = chunk; });
    }

    DEVICE void multiply(int, BlockSums<T> &sums) {
        if (!live)
            return;
        Fragment<T, 4> sum{};
        for_each_chunk([&](Chunk &chunk, int number) {
            Chunk p = pivots[number];
#pragma unroll
            for (int i = 0; i < QR_CHUNK; i++)
                sum[i % 4] = plus_inner_product(sum[i % 4], p[i], chunk[i]);
        });
        sums.parts[threadIdx.x] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    }

    DEVICE void subtract(int col, T factor, T to_v) {
        if (live)
            for_each_chunk([&](Chunk &chunk, int number) {
                Chunk p = pivots[number];
#pragma unroll
                for (int i = 0; i < QR_CHUNK; i++)
                    chunk[i] = minus_product(chunk[i], p[i], factor);
            });
        this->for_rows_under(col, [&](int row) { this->at(row, col) = pivot(row, col) * to_v; });
    }
};

// A thread takes whole rows of a narrow panel, and a group is a warp. The pass that subtracts one
// column also makes the products of the next.
template <typename T>
struct RowsInMemory : QrBlock<T> {
    static constexpr int kCols = QR_TALL_WIDTH(sizeof(T)), kAtOnce = 4;
    using Row = Fragment<T, kCols>;

    struct Shared {
        T factors[QR_LEAST_WIDTH];
    } & shared;

    T product{}; // of this lane's column
    bool has_product = false;

    DEVICE RowsInMemory(Shared &memory, const qr_panel_args &args)
        : QrBlock<T>(args), shared(memory) {}

    DEVICE T &pivot(int row, int col) const { return this->at(row, col); }

    // Visits the thread's rows under the top one, from the pivot column on. Several are loaded
    // before any is used, to keep the memory busy. A pass starts where the last one ended, since
    // those rows are still in the cache.
    template <typename Visit>
    DEVICE void for_each_row(int col, Visit visit) const {
        constexpr int kStep = kAtOnce * BLOCK_THREADS;
        int steps = (this->end - this->first + kStep - 1) / kStep;
#pragma unroll 1
        for (int step = 0; step < steps; step++) {
            int base = this->first + threadIdx.x + (col % 2 ? step : steps - 1 - step) * kStep;
            Row x[kAtOnce];
#pragma unroll
            for (int n = 0; n < kAtOnce; n++)
                this->load(x[n], min(base + n * BLOCK_THREADS, this->end - 1), col,
                           this->cols - col);
#pragma unroll
            for (int n = 0; n < kAtOnce; n++)
                if (int row = base + n * BLOCK_THREADS; row > col && row < this->end)
                    visit(row, x[n]);
        }
    }

    DEVICE void keep_product(int col, Row &terms) {
        int index = lane_index() - col;
        product = from_lane(share_out_sums(terms), (index & (kCols - 1)) * (32 / kCols));
    }

    DEVICE void begin(int col, BlockSums<T> &sums) const {
        __syncthreads();
        if (this->holds(col) && int(threadIdx.x) < this->cols)
            sums.top[threadIdx.x] = this->at(col, threadIdx.x);
    }

    DEVICE void multiply(int col, BlockSums<T> &sums) {
        if (!has_product) {
            Row terms{};
            for_each_row(col, [&](int, const Row &x) {
#pragma unroll
                for (int j = 0; j < kCols; j++)
                    terms[j] = plus_inner_product(terms[j], x[0], x[j]);
            });
            keep_product(col, terms);
        }
        has_product = false;
        sums.parts[threadIdx.x] = product;
    }

    DEVICE void subtract(int col, T factor, T to_v) {
        if (threadIdx.x < QR_LEAST_WIDTH)
            shared.factors[threadIdx.x] = factor;
        __syncthreads();
        Row terms{};
        for_each_row(col, [&](int row, Row &x) {
            T *element = &this->at(row, col);
            *element = x[0] * to_v;
#pragma unroll
            for (int j = 1; j < kCols; j++) {
                if (col + j >= this->cols)
                    break;
                element += this->col_step;
                *element = x[j] = minus_product(x[j], x[0], shared.factors[col + j]);
                if (row > col + 1)
                    terms[j - 1] = plus_inner_product(terms[j - 1], x[1], x[j]);
            }
        });
        keep_product(col + 1, terms);
        has_product = true;
    }
};
