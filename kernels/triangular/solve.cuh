// Substitution on one diagonal block of a triangle. It divides by the diagonal and inverts
// nothing, which is what keeps trsm backward stable.
#pragma once

#include "parts/divisor.cuh"
#include "parts/tile.cuh"

// Each lane owns a right-hand side and each warp a group of unknowns. The warps take turns: one
// solves for its group while those after it still subtract the contribution of the group before.
template <typename T>
struct Substitution {
    static constexpr int kGroups = BLOCK_THREADS / SOLVE_COLUMNS, kGroup = SOLVE_ORDER / kGroups;
    static constexpr int kFetched = kGroup * kGroup / SOLVE_COLUMNS;

    struct Shared {
        // For each warp, where its rows of the triangle meet one group's columns.
        TileAllocation<T, kGroup, kGroup, kVectorBytes / sizeof(T)> coefficients[kGroups];
        TileAllocation<T, SOLVE_COLUMNS, kGroup> solved;
        Divisor<T> divisors[SOLVE_ORDER];
    };

    const solve_args &args;
    Shared &shared;
    int order = args.triangle.rows, lane = threadIdx.x % SOLVE_COLUMNS;
    int warp = threadIdx.x / SOLVE_COLUMNS, first = warp * kGroup;
    int side = blockIdx.x * SOLVE_COLUMNS + lane, owned = side < args.count ? order - first : 0;
    TileView<T> coefficients = shared.coefficients[warp].view(), solved = shared.solved.view();
    Fragment<T, kGroup> x;
    Fragment<T, kFetched> fetched;

    // An upper triangle is a lower one counted from its far end.
    DEVICE int actual(int i) const { return args.triangle.lower ? i : order - 1 - i; }

    DEVICE T &entry(device_address matrix, int ld, int i) const {
        int64_t unknown = actual(first + i);
        return reinterpret_cast<T *>(
            matrix)[args.right ? side + unknown * ld : unknown + int64_t(side) * ld];
    }

    // visit(which of the lane's coefficients, its row, its column), along the memory's order.
    template <typename Visit>
    DEVICE void for_each_coefficient(Visit visit) const {
#pragma unroll
        for (int n = 0; n < kFetched; n++) {
            int inner = lane % kGroup, outer = n * (SOLVE_COLUMNS / kGroup) + lane / kGroup;
            visit(n, args.triangle.transposed ? outer : inner,
                  args.triangle.transposed ? inner : outer);
        }
    }

    // Nothing here may depend on a load, or the fetch would not overlap with the arithmetic.
    DEVICE void fetch(int group) {
        const raw_matrix &triangle = args.triangle;
        fetched.clear();
        for_each_coefficient([&](int n, int i, int l) {
            int64_t row = actual(first + i), col = actual(group * kGroup + l);
            if (first + i < order && first + i > group * kGroup + l)
                fetched[n] = reinterpret_cast<T *>(
                    triangle.data)[triangle.transposed ? col + row * triangle.ld
                                                       : row + col * triangle.ld];
        });
    }

    DEVICE void commit() {
        __syncwarp();
        for_each_coefficient([&](int n, int i, int l) {
            coefficients.at(i, l) =
                args.triangle.conjugate ? Scalar<T>::conjugate(fetched[n]) : fetched[n];
        });
        __syncwarp();
    }

    DEVICE void load() {
        fetch(0);
        x.clear();
#pragma unroll
        for (int i = 0; i < kGroup; i++)
            if (i < owned)
                x[i] = entry(args.b, args.ldb, i);
        int unknown = first + lane;
        if (lane < kGroup)
            shared.divisors[unknown] = Divisor<T>::of(
                unknown < order ? element_at<T>(args.triangle, actual(unknown), actual(unknown))
                                : Scalar<T>::one());
        bool subtracts = args.x != args.b;
#pragma unroll
        for (int i = 0; i < kGroup; i++) {
            T earlier = subtracts && i < owned ? entry(args.x, args.ldx, i) : T{};
            x[i] = Scalar<T>::scale(args.alpha, x[i]) - earlier;
        }
    }

    DEVICE void subtract_solved() {
#pragma unroll 4
        for (int l = 0; l < kGroup; l++) {
            T known = solved.at(lane, l);
#pragma unroll
            for (int i = 0; i < kGroup; i++)
                x[i] = x[i] - coefficients.at(i, l) * known;
        }
    }

    DEVICE void solve_group() {
#pragma unroll
        for (int l = 0; l < kGroup; l++) {
            if (args.triangle.fill != FILL_UNIT)
                x[l] = shared.divisors[first + l].divide(x[l]);
#pragma unroll
            for (int i = l + 1; i < kGroup; i++)
                x[i] = x[i] - coefficients.at(i, l) * x[l];
        }
    }

    DEVICE void run() {
        load();
        for (int group = 0; group * kGroup < order; group++) {
            if (warp >= group && first < order) {
                if (group > 0)
                    subtract_solved();
                commit();
                if (warp > group)
                    fetch(group + 1);
                else
                    solve_group();
            }
            __syncthreads();
            if (warp == group) {
#pragma unroll
                for (int i = 0; i < kGroup; i++)
                    solved.at(lane, i) = x[i];
            }
            __syncthreads();
            if (warp == group) {
#pragma unroll
                for (int i = 0; i < kGroup; i++)
                    if (i < owned)
                        entry(args.x, args.ldx, i) = x[i];
            }
        }
    }
};

template <typename T>
DEVICE void solve(const solve_args &args) {
    __shared__ typename Substitution<T>::Shared shared;
    Substitution<T>{args, shared}.run();
}
