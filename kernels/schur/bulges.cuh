// A part of a multishift QR sweep, as LAPACK's laqr5. A block has one chain of bulges in a window.
//
// In a step, each element is read and written by one thread, so the block meets once. Where one
// reflector's rows cross another's columns, a thread applies both to the 3 x 3 block. The threads
// of the diagonal blocks go on to make the next step's reflectors.
#pragma once

#include "window.cuh"

namespace schur {

template <typename T>
struct Chain {
    static constexpr int kLineThreads = 32 * CHAIN_BULGES;
    static constexpr int kDiagonalWarp = CHAIN_THREADS / 32 - 1;
    static_assert(kLineThreads + CHAIN_BULGES * (CHAIN_BULGES - 1) / 2 <= 32 * kDiagonalWarp);

    const bulges_args &args;
    Reflector<T> *reflectors = &dynamic_shared<Reflector<T>>();
    Window<T> w{args.at, int(blockIdx.x), reinterpret_cast<T *>(reflectors + 2 * CHAIN_BULGES)};
    int top = args.top - w.first, end = args.end - w.first;
    int lead = args.lead[blockIdx.x] - w.first, bulges = args.bulges[blockIdx.x];

    DEVICE int row_of(int bulge, int step) const { return lead + step - 3 * bulge; }

    DEVICE bool is_inside(int bulge, int step) const {
        return (bulge < bulges) & (unsigned(row_of(bulge, step) - top) < unsigned(end - 1 - top));
    }

    DEVICE Reflector<T> &reflector(int bulge, int step) const {
        return reflectors[step % 2 * CHAIN_BULGES + bulge];
    }

    // `x` is the column before the reflector, in its rows. The first has no such column.
    DEVICE void make_reflector(int bulge, int step, Three<T> &x) const {
        const auto *shifts = reinterpret_cast<Shifts<Real<T>> *>(args.shifts);
        if (row_of(bulge, step) == top)
            x = w.new_bulge(top, shifts[args.first_bulge[blockIdx.x] + bulge]);
        reflector(bulge, step) = Reflector<T>::reducing(x);
    }

    DEVICE void begin(int bulge) const {
        int k = row_of(bulge, 0);
        if (!is_inside(bulge, 0))
            return;
        Line<T> column{&w(k, k - 1), 1};
        Three<T> x = k > top ? column.load() : Three<T>{};
        make_reflector(bulge, 0, x);
        if (k > top)
            column.store(x);
    }

    struct Square {
        Three<T> cols[3];

        DEVICE void load(const Window<T> &w, int row, int col) {
#pragma unroll
            for (int j = 0; j < 3; j++)
                cols[j] = Line<T>{&w(row, col + j), 1}.load();
        }

        DEVICE void reflect(Reflector<T> left, Reflector<T> right) {
#pragma unroll
            for (Three<T> &x : cols)
                left.conjugate().times_row(x.x0, x.x1, x.x2);
            right.times_row(cols[0].x0, cols[1].x0, cols[2].x0);
            right.times_row(cols[0].x1, cols[1].x1, cols[2].x1);
            right.times_row(cols[0].x2, cols[1].x2, cols[2].x2);
        }

        DEVICE void store(const Window<T> &w, int row, int col) const {
#pragma unroll
            for (int j = 0; j < 3; j++)
                Line<T>{&w(row, col + j), 1}.store(cols[j]);
        }
    };

    // The bulge spreads to the row under its block, which has only its subdiagonal element.
    DEVICE void advance_diagonal(int bulge, int step) const {
        int k = row_of(bulge, step);
        bool is_here = is_inside(bulge, step), has_under = k + 3 < end;
        Square square{};
        Three<T> under{};
        if (is_here) {
            Reflector<T> h = reflector(bulge, step);
            square.load(w, k, k);
            under.x2 = load_if(has_under, w(k + 3, k + 2));
            square.reflect(h, h);
            h.times_row(under.x0, under.x1, under.x2);
        }
        Three<T> x{square.cols[0].x1, square.cols[0].x2, under.x0};
        if (step + 1 < args.steps && is_inside(bulge, step + 1))
            make_reflector(bulge, step + 1, x);
        if (!is_here)
            return;
        square.cols[0] = {square.cols[0].x0, x.x0, x.x1};
        square.store(w, k, k);
        Line<T>{&w(k + 3, k), w.ld}.store_if(has_under, {x.x2, under.x1, under.x2});
    }

    DEVICE void advance_crossing(int behind, int ahead, int step) const {
        if (!(is_inside(behind, step) & is_inside(ahead, step)))
            return;
        Square square;
        square.load(w, row_of(behind, step), row_of(ahead, step));
        square.reflect(reflector(behind, step), reflector(ahead, step));
        square.store(w, row_of(behind, step), row_of(ahead, step));
    }

    // A warp's lanes share the rows over the chain, the columns after it, and the rows of U. In
    // these columns that is zero above where the bulge started, and beyond two more rows for each
    // bulge ahead.
    DEVICE void advance_lines(int bulge, int step) const {
        if (!is_inside(bulge, step))
            return;
        int k = row_of(bulge, step), u_top = max(row_of(bulge, 0), 0);
        int over = k - 3 * min(bulges - 1 - bulge, int(unsigned(k - top) / 3));
        int after = k + 3 + 3 * min(bulge, int(unsigned(end - 2 - k) / 3));
        int counts[] = {over, w.order - after, min(k + 3 + 2 * bulge, w.order) - u_top};
        Reflector<T> h = reflector(bulge, step);
        int lane = lane_index(), across[] = {32, 32 * w.ld, 32};
        Line<T> lines[] = {
            {&w(lane, k), w.ld}, {&w(k, after + lane), 1}, {&w.u(u_top + lane, k), w.ld}};

        // Several lines are under way at once.
        constexpr int kEach = sizeof(T) == 16 ? 1 : 2;
#pragma unroll 1
        for (int i = lane; i < max(max(counts[0], counts[1]), counts[2]); i += 32 * kEach) {
            Three<T> x[3 * kEach];
            auto line = [&](int j) {
                return Line<T>{lines[j % 3].data + j / 3 * across[j % 3], lines[j % 3].step};
            };
            auto exists = [&](int j) { return i + j / 3 * 32 < counts[j % 3]; };
#pragma unroll
            for (int j = 0; j < 3 * kEach; j++)
                x[j] = line(j).load_if(exists(j));
#pragma unroll
            for (int j = 0; j < 3 * kEach; j++)
                (j % 3 == 1 ? h.conjugate() : h).times_row(x[j].x0, x[j].x1, x[j].x2);
#pragma unroll
            for (int j = 0; j < 3 * kEach; j++)
                line(j).store_if(exists(j), x[j]);
#pragma unroll
            for (int j = 0; j < 3; j++)
                lines[j].data += kEach * across[j];
        }
    }

    DEVICE void chase() const {
        // The warps between the others have the pairs of bulges, row by row of a triangle.
        int warp = warp_index(), behind = int(threadIdx.x) - kLineThreads + 1, ahead = 0;
        for (; behind >= CHAIN_BULGES && ahead < CHAIN_BULGES - 1; ahead++)
            behind -= CHAIN_BULGES - 2 - ahead;

        w.load();
        if (warp == kDiagonalWarp)
            begin(lane_index());
        __syncthreads();
        for (int step = 0; step < args.steps; step++) {
            if (warp == kDiagonalWarp)
                advance_diagonal(lane_index(), step);
            else if (warp < CHAIN_BULGES)
                advance_lines(warp, step);
            else
                advance_crossing(behind, ahead, step);
            __syncthreads();
        }
        w.store();
    }
};

} // namespace schur
