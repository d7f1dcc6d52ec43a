// From the children's lines to the poles of a secular equation.
#pragma once

#include "node.cuh"

namespace eigen {

// A thread for each index. Tearing a tridiagonal matrix changes the diagonal beside each tear.
DEVICE void make_leaf(const merge_args &args) {
    int i = thread_index();
    if (i >= args.order)
        return;
    const double *diagonal = reinterpret_cast<double *>(args.bands[0]);
    const double *beside = reinterpret_cast<double *>(args.bands[1]);
    double value = args.singular ? kNull
                                 : diagonal[i] - fabs(load_if(i > 0, beside[i - 1])) -
                                       fabs(load_if(i + 1 < args.order, beside[i]));
    reinterpret_cast<spectral_line *>(args.merged)[i] = {value, {1, 1}};
}

// A thread for each index. Of equal values, the first child's come first.
DEVICE void place_entry(const merge_args &args) {
    int i = thread_index();
    if (i >= args.order)
        return;
    Node node = Node::of(args, i);
    bool second = i >= node.middle;
    double value = node.lines[i].value, scale = node.scale(), unit = scale > 0 ? 1 / scale : 0;
    int low = second ? node.begin : node.middle, high = second ? node.middle : node.end;
    while (low < high) {
        int probe = (low + high) / 2;
        double other = node.lines[probe].value;
        if (other < value || (second && other == value))
            low = probe + 1;
        else
            high = probe;
    }

    double joint = node.joint(second || !args.singular) * unit;
    if (!args.singular)
        joint = copysign(sqrt(fabs(joint)), second ? joint : 1);
    double z = joint * node.lines[i].ends[!second];

    // The row that joins a bidiagonal node must have a pole at zero to belong to.
    if (args.singular && i == node.begin && node.is_joined() && fabs(z) <= kUlp)
        z = kUlp;
    else if (fabs(z) * (args.singular ? 1 : sqrt(2 * fabs(node.joint(1)) * unit)) <= kUlp)
        z = 0;
    int place = i + low - node.middle;
    node.entries[i] = {node.is_null(i) ? kNull : value * unit, z, 0, place, -1};
    reinterpret_cast<int *>(args.sorted)[place] = i;
}

// Values that round to the same multiple of the tolerance share a pole. Unlike a comparison of
// neighbours, this cannot chain distant values together.
DEVICE double bucket_of(double value) {
    return rint(value / (2 * kUlp));
}

// A warp for each node.
DEVICE void gather_poles(const merge_args &args) {
    int number = thread_index() / 32, lane = lane_index(), count = 0;
    if (number >= 1 << args.level)
        return;
    Node node{args, number};
    const int *sorted = reinterpret_cast<int *>(args.sorted);
    double last_bucket = INFINITY, last_sum = 0;
    for (int place = node.begin + lane; place - lane < node.end; place += 32) {
        bool inside = place < node.end;
        int index = sorted[min(place, node.end - 1)];
        double value = node.entries[index].value, z = inside ? node.entries[index].z : 0;
        double next = node.entries[sorted[min(place + 1, node.end - 1)]].value;
        double bucket = bucket_of(value), sum = z * z;
        for (int back = 1; back < 32; back *= 2) {
            double more = from_lane(sum, lane - back);
            bool same = from_lane(bucket, lane - back) == bucket;
            sum += same && lane >= back ? more : 0;
        }
        sum += bucket == last_bucket ? last_sum : 0;
        double bucket_before = from_lane(bucket, lane - 1), sum_before = from_lane(sum, lane - 1);
        double earlier = (lane ? bucket_before : last_bucket) != bucket ? 0
                         : lane                                         ? sum_before
                                                                        : last_sum;
        bool opens = z != 0 && earlier == 0;
        unsigned openers = __ballot_sync(~0u, opens);
        int pole = count + __popc(openers << (31 - lane)) - 1;
        if (z != 0) {
            node.entries[index].earlier = earlier;
            node.entries[index].pole = pole;
        }
        if (opens)
            node.poles[pole].value = !args.singular ? value : value < 0 ? 0 : fmax(value, kUlp / 2);
        if (inside && sum > 0 && (place + 1 == node.end || bucket_of(next) != bucket))
            node.poles[pole].weight = sum;
        count += __popc(openers);
        last_bucket = from_lane(bucket, 31);
        last_sum = from_lane(sum, 31);
    }
    if (lane == 0)
        node.pole_count() = count;
}

} // namespace eigen
