// Multiplies vectors by the reflectors of the chase, on tensor cores. A warp slides a window down
// 16 columns. It holds the window's transpose as sums, which also serve as the left operand, so the
// vectors never pass through shared memory. A block makes one pass over its columns, and follows
// the block that makes the pass before.
#pragma once

#include "groups.cuh"
#include <ptx_copy.cuh>

namespace eigen {

template <typename Number, typename Instruction, int Fetched>
struct Window {
    static constexpr int kStride = kGroupChunks - 1, kChunks = PASS_GROUPS + kStride;
    static constexpr int kStages = PASS_GROUPS / Fetched;
    using Pair = Fragment<Number, 2>;

    // Registers are scarce, so what the block has to do is looked up each time.
    struct Shared {
        Group groups[2][Fetched];
        const Group *first_group;
        unsigned *progress, *leader; // the steps that are stored; no leader if it has ended
        int first_row, first_col;
    };
    static_assert(sizeof(Shared) <= UNDO_SHARED_BYTES(Fetched) && kStages % 2 == 0);

    const undo_args &args;
    Shared &shared = dynamic_shared<Shared>();
    int step = 0;
    double sums[kChunks][4];

    // Tickets follow the order in which blocks start, so a block waits only for one that runs.
    DEVICE void take_ticket() const {
        unsigned *words = reinterpret_cast<unsigned *>(args.progress);
        int ticket = int(atomicAdd(words, 1u));
        int tiles = (args.cols + UNDO_COLUMNS - 1) / UNDO_COLUMNS;
        int pass = args.last_pass - ticket / tiles;
        shared.first_group = groups_of(args, pass, 0);
        shared.progress = ticket + tiles < args.blocks ? words + 1 + ticket : nullptr;
        shared.leader = ticket >= tiles ? words + 1 + ticket - tiles : nullptr;
        shared.first_row = pass * PASS_NUMBERS;
        shared.first_col = ticket % tiles * UNDO_COLUMNS;
    }

    DEVICE int top() const { return shared.first_row + step * BAND_NUMBERS; }

    // A lane has two columns. It is given a place in each, and how many rows exist from there on.
    template <typename Visit>
    DEVICE void for_each_column(int row, Visit visit) const {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int col = shared.first_col + int(threadIdx.x) / 32 * 16 + 8 * half + lane_index() / 4;
            visit(half, reinterpret_cast<Number *>(args.vectors) + col * args.ld + row,
                  col < args.cols ? args.rows - row : 0);
        }
    }

    template <typename Visit>
    DEVICE void for_each_pair(int first, int end, Visit visit) {
        for_each_column(top() + lane_index() % 4 * 2, [&](int half, Number *column, int rows) {
#pragma unroll
            for (int chunk = first; chunk < end; chunk++)
                visit(&sums[chunk][half ? 2 : 0],
                      *reinterpret_cast<Pair *>(column + chunk * GROUP_NUMBERS),
                      chunk * GROUP_NUMBERS < rows);
        });
    }

    DEVICE void load(int first, int end) {
        for_each_pair(first, end, [](double *to, const Pair &from, bool exists) {
            Pair pair = load_if(exists, from);
            to[0] = pair[0];
            to[1] = pair[1];
        });
    }

    DEVICE void store() {
        for_each_pair(0, kStride, [](const double *from, Pair &to, bool exists) {
            if (exists)
                to = {Number(from[0]), Number(from[1])};
        });
    }

    DEVICE void prefetch() const {
        int row = top() + kChunks * GROUP_NUMBERS + lane_index() % 4 * (BAND_NUMBERS / 4);
        for_each_column(row, [](int, const Number *column, int rows) {
            if (rows > 0)
                prefetch_line(column);
        });
    }

    // Stages are counted from the start of the pass.
    DEVICE void fetch(int stage) const {
        constexpr int kPieces = Fetched * GROUP_BYTES / kVectorBytes;
        if (shared.first_row + stage / kStages * BAND_NUMBERS >= args.rows)
            return;
        const Group *groups = shared.first_group + stage * Fetched;
        const uint4 *from = reinterpret_cast<const uint4 *>(groups) + threadIdx.x;
        uint4 *to = reinterpret_cast<uint4 *>(shared.groups[stage % 2]) + threadIdx.x;
#pragma unroll
        for (int i = 0; i < kPieces; i += BLOCK_THREADS)
            if (i + BLOCK_THREADS <= kPieces || i + int(threadIdx.x) < kPieces)
                start_copy(to + i, from + i);
    }

    // A lane's columns 2t and 2t + 1 of a sum stand for the depths t and t + 4 of an operand.
    static DEVICE void multiply(double *to, const double *left, Fragment<double, 2> right) {
        double operand[4] = {left[0], left[2], left[1], left[3]};
        Instruction::issue(to, operand, right.elements);
    }

    DEVICE void apply(const Group &group, int first) {
        double halves[2][4] = {}, products[4];
#pragma unroll
        for (int chunk = 0; chunk < kGroupChunks; chunk++) {
            multiply(halves[chunk % 2], sums[first + chunk], group.v[chunk][lane_index()]);
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            products[i] = halves[0][i] + halves[1][i];
#pragma unroll
        for (int chunk = 0; chunk < kGroupChunks; chunk++) {
            multiply(sums[first + chunk], products, group.y[chunk][lane_index()]);
        }
    }

    DEVICE void report_progress() const {
        if (threadIdx.x == 0 && step > 0 && shared.progress)
            count_up(shared.progress);
    }

    DEVICE void run() {
        if (threadIdx.x == 0)
            take_ticket();
        __syncthreads();
        fetch(0);
        load(0, PASS_GROUPS);
#pragma unroll 1
        for (; top() < args.rows; step++) {
            if (threadIdx.x == 0 && shared.leader && top() + PASS_NUMBERS < args.rows)
                wait_for_count(shared.leader, unsigned(step + 1));
#pragma unroll
            for (int turn = 0; turn < kStages; turn++) {
                int stage = step * kStages + turn;
                finish_copies();
                __syncthreads();
                if (turn == 0)
                    load(PASS_GROUPS, kChunks);
                fetch(stage + 1);
                if (turn == kStages / 2) { // the stores are done by now, so the fence is short
                    report_progress();
                    prefetch();
                }
#pragma unroll
                for (int i = 0; i < Fetched; i++)
                    apply(shared.groups[turn % 2][i], PASS_GROUPS - 1 - turn * Fetched - i);
            }
            store();
#pragma unroll
            for (int i = 0; i < 4 * PASS_GROUPS; i++)
                sums[i / 4][i % 4] = sums[i / 4 + kStride][i % 4];
        }
        __syncthreads();
        report_progress();
    }
};

template <typename Number, typename Instruction, int Fetched>
DEVICE void undo_chase(const undo_args &args) {
    Window<Number, Instruction, Fetched>{args}.run();
}

} // namespace eigen
