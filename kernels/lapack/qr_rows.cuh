// One block's rows of a QR panel, in registers if they fit. Both kinds have the same verbs:
//   begin(col)   sets the column's top row aside, and makes what is under it the pivot column
//   multiply()   leaves each thread's part of pivot^H * A in `parts`
//   subtract(x)  A -= pivot * x, where each thread brings the x of its own column
#pragma once

#include "column_sums.cuh"

// Thread t stands for column t % width, in group t / width.
template <typename T>
struct BlockSums {
    alignas(kVectorBytes) T parts[BLOCK_THREADS];
    SumRow<T> top;
};

template <typename T>
struct QrBlock {
    T *data;
    int64_t row_step, col_step;
    int first, end, cols;

    DEVICE explicit QrBlock(const qr_panel_args &args)
        : data(reinterpret_cast<T *>(args.a)), row_step(args.transposed ? args.ld : 1),
          col_step(args.transposed ? 1 : args.ld), first(int(blockIdx.x) * args.block_rows),
          end(min(args.rows, first + args.block_rows)), cols(args.cols) {}

    DEVICE T &at(int row, int col) const { return data[row * row_step + col * col_step]; }
    DEVICE bool holds(int row) const { return row >= first && row < end; }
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

    DEVICE void subtract(int, T factor) {
        if (live)
            for_each_chunk([&](Chunk &chunk, int number) {
                Chunk p = pivots[number];
#pragma unroll
                for (int i = 0; i < QR_CHUNK; i++)
                    chunk[i] = minus_product(chunk[i], p[i], factor);
            });
    }
};

// A thread takes whole rows, of a panel that is QR_LEAST_WIDTH wide: a group is a warp.
template <typename T>
struct RowsInMemory : QrBlock<T> {
    static constexpr int kBatch = sizeof(T) < 8 ? 32 : sizeof(T) < 16 ? 16 : 8, kAtOnce = 2;
    using Batch = Fragment<T, kBatch>;

    struct Shared {
        T factors[QR_LEAST_WIDTH];
    } & shared;

    DEVICE RowsInMemory(Shared &memory, const qr_panel_args &args)
        : QrBlock<T>(args), shared(memory) {}

    DEVICE T &pivot(int row, int col) const { return this->at(row, col); }

    // Visits the thread's rows under the top one, in the columns from `from` on. Several rows are
    // loaded before any is used, to keep the memory busy.
    template <typename Visit>
    DEVICE void for_each_row(int col, int from, Visit visit) const {
#pragma unroll 1
        for (int base = this->first + threadIdx.x; base < this->end;
             base += kAtOnce * BLOCK_THREADS) {
            Batch x[kAtOnce];
            T p[kAtOnce];
#pragma unroll
            for (int n = 0; n < kAtOnce; n++) {
                int row = min(base + n * BLOCK_THREADS, this->end - 1);
                const T *element = &this->at(row, from);
                p[n] = pivot(row, col);
#pragma unroll
                for (int j = 0; j < kBatch; j++, element += this->col_step)
                    x[n][j] = from + j < this->cols ? *element : T{};
            }
#pragma unroll
            for (int n = 0; n < kAtOnce; n++)
                if (int row = base + n * BLOCK_THREADS; row > col && row < this->end)
                    visit(row, p[n], x[n]);
        }
    }

    DEVICE void begin(int col, BlockSums<T> &sums) const {
        __syncthreads();
        if (this->holds(col) && int(threadIdx.x) < this->cols)
            sums.top[threadIdx.x] = this->at(col, threadIdx.x);
    }

    DEVICE void multiply(int col, BlockSums<T> &sums) const {
        T mine{};
#pragma unroll 1
        for (int from = col; from < this->cols; from += kBatch) {
            Batch sum{};
            for_each_row(col, from, [&](int, T p, const Batch &x) {
#pragma unroll
                for (int j = 0; j < kBatch; j++)
                    sum[j] = plus_inner_product(sum[j], p, x[j]);
            });
            int lane = threadIdx.x % 32;
#pragma unroll 1
            for (int flipped = 1; flipped < 32; flipped *= 2)
#pragma unroll
                for (int j = 0; j < kBatch; j++)
                    sum[j] = sum[j] + from_lane(sum[j], lane ^ flipped);
#pragma unroll
            for (int j = 0; j < kBatch; j++)
                mine = lane == from + j ? sum[j] : mine;
        }
        sums.parts[threadIdx.x] = mine;
    }

    DEVICE void subtract(int col, T factor) const {
        if (threadIdx.x < QR_LEAST_WIDTH)
            shared.factors[threadIdx.x] = factor;
        __syncthreads();
#pragma unroll 1
        for (int from = col + 1; from < this->cols; from += kBatch)
            for_each_row(col, from, [&](int row, T p, const Batch &x) {
                T *element = &this->at(row, from);
#pragma unroll
                for (int j = 0; j < kBatch; j++, element += this->col_step)
                    if (from + j < this->cols)
                        *element = minus_product(x[j], p, shared.factors[from + j]);
            });
    }
};
