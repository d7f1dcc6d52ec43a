// Applies a window's U to what lies outside it, in place. A block takes a strip of 32 columns after
// the window, or of 32 rows of H or Z. A row of the grid has one window.
#pragma once

#include "window.cuh"

namespace schur {

// Element k of line i is at k * along + i * across. U^H * X is the adjoint of X^H * U.
template <typename T>
struct Strip {
    static constexpr int kWarps = STRIP_THREADS / 32, kPitch = STRIP_PITCH(sizeof(T));
    static constexpr int kEach = MOST_WINDOW * WINDOW_STRIP / STRIP_THREADS;

    T *data;
    int64_t along, across;
    int lines;
    bool from_left;

    // Visits this thread's elements, with their numbers and their places in shared memory.
    template <typename Visit>
    DEVICE void for_each(int order, Visit visit) const {
        constexpr int kParts = MOST_WINDOW / 32;
#pragma unroll
        for (int i = 0; i < kEach; i++) {
            int k = from_left ? lane_index() + i % kParts * 32 : warp_index() + i * kWarps;
            int line = from_left ? warp_index() + i / kParts * kWarps : lane_index();
            if (k < order && line < lines)
                visit(i, data[k * along + line * across], k * kPitch + line);
        }
    }

    DEVICE T oriented(T x) const {
        return from_left ? bar(x) : x;
    }
};

template <typename T>
DEVICE Strip<T> find_strip(const outside_args &args, const Window<T> &w) {
    auto padded = [](int lines) {
        return (max(lines, 0) + WINDOW_STRIP - 1) / WINDOW_STRIP * WINDOW_STRIP;
    };
    int at = int(blockIdx.x) * WINDOW_STRIP, after = w.first + w.order, ld = args.at.ld;
    if (after + at < args.cols_end)
        return {&w.whole(w.first, after + at), 1, ld, args.cols_end - after - at, true};
    at -= padded(args.cols_end - after);
    if (args.rows_begin + at < w.first)
        return {&w.whole(args.rows_begin + at, w.first), ld, 1, w.first - args.rows_begin - at};
    at += args.z_begin - padded(w.first - args.rows_begin);
    return {&Columns<T>(args.z, ld)(at, w.first), ld, 1, args.z_end - at};
}

// A thread has a run of results in each of four lines. Neighbouring lanes share their lines or
// their run, which halves the time of a wide load from shared memory.
template <typename T>
struct StripPart {
    static constexpr int kLines = 4, kVector = kVectorBytes / sizeof(T);
    static constexpr int kVectors = kLines / kVector, kPitch = Strip<T>::kPitch;
    using Vector = Fragment<T, kVector>;
    using Pair = Fragment<T, 2>;

    int line = lane_index() / 2 % 8 * kVector;
    int first = (warp_index() * 4 + lane_index() / 16 * 2 + lane_index() % 2) * WINDOW_RUN;
    Vector sums[WINDOW_RUN][kVectors]{};

    DEVICE Vector &vector(T *x, int k, int i) const {
        return *reinterpret_cast<Vector *>(x + k * kPitch + line + i * 8 * kVector);
    }

    DEVICE void multiply(T *x, const T *u, int order) {
        int pitch = WINDOW_PITCH(order);
#pragma unroll 4
        for (int k = 0; k < order; k++) {
            Vector own[kVectors];
            Pair row[WINDOW_RUN / 2];
#pragma unroll
            for (int i = 0; i < kVectors; i++)
                own[i] = vector(x, k, i);
#pragma unroll
            for (int j = 0; j < WINDOW_RUN / 2; j++)
                row[j] = reinterpret_cast<const Pair *>(u + k * pitch + first)[j];
#pragma unroll
            for (int n = 0; n < WINDOW_RUN * kLines; n++) {
                int j = n / kLines, i = n % kLines;
                T &sum = sums[j][i / kVector][i % kVector];
                sum = plus_product(sum, own[i / kVector][i % kVector], row[j / 2][j % 2]);
            }
        }
    }

    DEVICE void store(T *x, int order) const {
#pragma unroll
        for (int n = 0; n < WINDOW_RUN * kVectors; n++)
            if (first + n / kVectors < order)
                vector(x, first + n / kVectors, n % kVectors) = sums[n / kVectors][n % kVectors];
    }
};

template <typename T>
DEVICE void update_outside(const outside_args &args) {
    Window<T> w(args.at, blockIdx.y, &dynamic_shared<T>());
    Strip<T> strip = find_strip(args, w);
    if (strip.lines <= 0)
        return;
    constexpr int kVector = StripPart<T>::kVector;
    int u_elements = w.order * WINDOW_PITCH(w.order);
    T *u = w.data, *x = u + u_elements, fetched[Strip<T>::kEach];
    strip.for_each(w.order, [&](int i, T &element, int) { fetched[i] = element; });
#pragma unroll 6
    for (int i = threadIdx.x * kVector; i < u_elements; i += STRIP_THREADS * kVector)
        start_copy(u + i, w.unitary + i);
    strip.for_each(w.order, [&](int i, T &, int place) { x[place] = strip.oriented(fetched[i]); });
    finish_copies();
    __syncthreads();

    StripPart<T> part;
    if (part.first < w.order)
        part.multiply(x, u, w.order);
    __syncthreads();
    part.store(x, w.order);
    __syncthreads();
    strip.for_each(w.order,
                   [&](int, T &element, int place) { element = strip.oriented(x[place]); });
}

} // namespace schur
