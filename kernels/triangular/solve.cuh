// Substitution on one diagonal block of a triangle. It divides by the diagonal and inverts
// nothing, which is what keeps trsm backward stable.
#pragma once

#include "parts/divisor.cuh"
#include "parts/iterator.cuh"
#include "parts/tile.cuh"
#include <ptx.cuh>

// Each warp owns a group of unknowns, and the warps take turns: one solves for its group while
// those after it still subtract the contribution of the group before. Until its turn a lane holds a
// small square of the group's entries, which saves loads; in its turn, one right-hand side.
template <typename T>
struct Substitution {
    static constexpr int kGroups = BLOCK_THREADS / SOLVE_COLUMNS, kGroup = SOLVE_ORDER / kGroups;
    static constexpr int kLines = SOLVE_COLUMNS / kGroup; // of a group's length, in a warp's access
    static constexpr int kFetched = kGroup / kLines;
    static constexpr int kSquare = 4, kLanesDown = kGroup / kSquare,
                         kLanesAcross = SOLVE_COLUMNS / kSquare;

    struct Shared {
        // For each warp, where its rows of the triangle meet one group's columns.
        TileAllocation<T, kGroup, kGroup, kVectorBytes / sizeof(T)> coefficients[kGroups];
        TileAllocation<T, SOLVE_COLUMNS, kGroup, 1> solved[2]; // by groups in turn
        Divisor<T> divisors[SOLVE_ORDER];
    };
    static_assert(sizeof(Shared) <= SOLVE_SHARED_BYTES(sizeof(T)));

    const solve_args &args;
    Shared &shared;
    int order = args.triangle.rows, lane = threadIdx.x % SOLVE_COLUMNS;
    int warp = __shfl_sync(~0u, threadIdx.x / SOLVE_COLUMNS, 0), first = warp * kGroup;
    int inner = lane % kGroup, outer = lane / kGroup;
    int first_side = blockIdx.x * SOLVE_COLUMNS, sides = args.count - first_side;
    TileView<T> coefficients = shared.coefficients[warp].view();
    int own_unknown = lane % 2 + lane / 16 * 2, own_side = lane / 2 % 8; // pairs share a broadcast
    Fragment<T, kSquare> square[kSquare];                                // by right-hand side
    Fragment<T, kFetched> fetched;

    // An upper triangle is a lower one counted from its far end.
    DEVICE int actual(int i) const { return args.triangle.lower ? i : order - 1 - i; }
    DEVICE int direction() const { return args.triangle.lower ? 1 : -1; }

    // From one entry of B or X on, by steps of so many unknowns and right-hand sides.
    DEVICE TileIterator<T, 1> entries(device_address matrix, int64_t ld, int unknown, int side,
                                      int unknown_step, int side_step) const {
        int64_t down = args.right ? ld : 1, across = args.right ? 1 : ld;
        return {reinterpret_cast<T *>(matrix) + actual(unknown) * down +
                    (first_side + side) * across,
                unknown_step * direction() * down + side_step * across};
    }

    // What lies below the diagonal, in lines along the memory's order. It is committed a turn
    // later.
    DEVICE void fetch(int group) {
        const raw_matrix &triangle = args.triangle;
        int left = group * kGroup, across = triangle.transposed ? kLines : 0;
        int along = inner + (across ? left : first), line = outer + (across ? first : left);
        int row = across ? line : along, col = across ? along : line;
        Predicates below = predicates_below<kFetched>(col - row, across ? -kLines : kLines, 0);
        fetched.clear();
        iterator_load(TileIterator<const T, 1>{reinterpret_cast<T *>(triangle.data) +
                                                   actual(along) +
                                                   actual(line) * int64_t(triangle.ld),
                                               kLines * direction() * int64_t(triangle.ld)},
                      fetched, below & predicates_below<kFetched>(row, across, order));
    }

    DEVICE void commit() {
        TileView<T> to = args.triangle.transposed ? coefficients.transposed() : coefficients;
        __syncwarp();
#pragma unroll
        for (int n = 0; n < kFetched; n++)
            to.at(inner, outer + n * kLines) =
                args.triangle.conjugate ? Scalar<T>::conjugate(fetched[n]) : fetched[n];
        __syncwarp();
    }

    template <typename Visit>
    static DEVICE void for_square(Visit visit) {
#pragma unroll
        for (int n = 0; n < kSquare * kSquare; n++)
            visit(n % kSquare, n / kSquare);
    }

    DEVICE void load_square(device_address matrix, int ld, Fragment<T, kSquare> *to) const {
        Predicates rows = predicates_below<kSquare>(first + own_unknown, kLanesDown, order);
        TileIterator<T, 1> from = entries(matrix, ld, first + own_unknown, own_side, kLanesDown, 0);
        int64_t across = kLanesAcross * int64_t(args.right ? 1 : ld);
#pragma unroll
        for (int j = 0; j < kSquare; j++, from.pointer += across)
            iterator_load(from, to[j], own_side + j * kLanesAcross < sides ? rows : 0);
    }

    DEVICE void load() {
        Fragment<T, kSquare> earlier[kSquare];
        for_square([&](int i, int j) { square[j][i] = earlier[j][i] = T{}; });
        fetch(0);
        load_square(args.b, args.ldb, square);
        if (args.x != args.b)
            load_square(args.x, args.ldx, earlier);
        int unknown = first + inner;
        T diagonal = unknown < order
                         ? element_at<T>(args.triangle, actual(unknown), actual(unknown))
                         : Scalar<T>::one();
        for_square([&](int i, int j) {
            square[j][i] = Scalar<T>::scale(args.alpha, square[j][i]) - earlier[j][i];
        });
        if (outer == 0)
            shared.divisors[unknown] = Divisor<T>::of(diagonal);
    }

    DEVICE void subtract(TileView<T> solved) {
#pragma unroll 4
        for (int l = 0; l < kGroup; l++)
            for_square([&](int i, int j) {
                square[j][i] = square[j][i] - coefficients.at(own_unknown + i * kLanesDown, l) *
                                                  solved.at(own_side + j * kLanesAcross, l);
            });
    }

    // False, with `solved` as it was, if a quotient is in doubt.
    template <bool Divides>
    DEVICE bool try_to_substitute(TileView<T> solved) const {
        Fragment<T, kGroup> x;
        bool doubt = false;
#pragma unroll
        for (int i = 0; i < kGroup; i++)
            x[i] = solved.at(lane, i);
#pragma unroll
        for (int l = 0; l < kGroup; l++) {
            if (Divides) {
                x[l] = shared.divisors[first + l].try_to_divide(x[l], doubt);
                if (l % 4 == 3) // or the checks are put off, and keep their dividends in registers
                    doubt = __any_sync(~0u, doubt);
            }
#pragma unroll
            for (int i = l + 1; i < kGroup; i++)
                x[i] = x[i] - coefficients.at(i, l) * x[l];
        }
#pragma unroll
        for (int i = 0; i < kGroup; i++)
            if (!doubt)
                solved.at(lane, i) = x[i];
        return !doubt;
    }

    // The same operations in the same order, for numbers near the ends of the range.
    DEVICE void substitute_slowly(TileView<T> solved) const {
#pragma unroll 1
        for (int l = 0; l < kGroup; l++) {
            T known = solved.at(lane, l) = shared.divisors[first + l].divide(solved.at(lane, l));
#pragma unroll 1
            for (int i = l + 1; i < kGroup; i++)
                solved.at(lane, i) = solved.at(lane, i) - coefficients.at(i, l) * known;
        }
    }

    DEVICE void solve_group(TileView<T> solved) const {
        for_square([&](int i, int j) {
            solved.at(own_side + j * kLanesAcross, own_unknown + i * kLanesDown) = square[j][i];
        });
        __syncwarp();
        if (args.triangle.fill == FILL_UNIT)
            try_to_substitute<false>(solved);
        else if (!try_to_substitute<true>(solved))
            substitute_slowly(solved);
    }

    // Passing through `solved` lets the warp write along the memory's order.
    DEVICE void store(TileView<T> solved) const {
        int i = args.right ? 0 : inner, side = args.right ? lane : outer;
        int down = args.right ? 1 : 0, across = args.right ? 0 : kLines;
        TileIterator<T, 1> to = entries(args.x, args.ldx, first + i, side, down, across);
#pragma unroll 4
        for (int n = 0; n < kGroup; n++, i += down, side += across, to.pointer += to.stride)
            if (first + i < order && side < sides)
                *to.pointer = solved.at(side, i);
    }

    // Every warp comes to the barrier once for each group, when that group's turn is over.
    DEVICE void run() {
        int group = 0;
        if (first < order) {
            load();
            for (commit(); group < warp; group++, commit()) {
                fetch(group + 1);
                sync_computing_threads<BLOCK_THREADS>();
                subtract(shared.solved[group % 2].view());
            }
            TileView<T> solved = shared.solved[group++ % 2].view();
            solve_group(solved);
            sync_computing_threads<BLOCK_THREADS>();
            store(solved);
        }
        for (; group * kGroup < order; group++)
            sync_computing_threads<BLOCK_THREADS>();
    }
};

template <typename T>
DEVICE void solve(const solve_args &args) {
    Substitution<T>{args, dynamic_shared<typename Substitution<T>::Shared>()}.run();
}
