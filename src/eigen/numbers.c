#include "numbers.h"

enum {
    BLOCKS_PER_SM = 16,
    NORMAL_EXPONENT =
        15, /* of the largest, once scaled; more slows QR panels in single precision */
    DOUBLE_BIAS = 1023,
    MOST_DOUBLE_EXPONENT = 1000, /* beyond these, a result might not be representable */
    MOST_SINGLE_EXPONENT = 108,
};

static struct numbers real_parts(struct matrix a) {
    int64_t parts = type_sizes[a.type].parts, steps[2] = {parts, parts * a.ld};
    return (struct numbers){a.address, steps[a.transposed], steps[!a.transposed],
                            real_type(a.type) == TYPE_D};
}

static struct matrix all_parts(struct matrix a) {
    int64_t parts = type_sizes[a.type].parts;
    return (struct matrix){a.address, parts * a.rows, a.cols, parts * a.ld, real_type(a.type)};
}

static void launch_over(struct matrix_stream *stream, enum kernel kernel, struct matrix a,
                        const void *args) {
    if (is_empty(a))
        return;
    int64_t across = ceil_div(a.rows, MERGE_THREADS);
    int64_t turns = ceil_div((int64_t)BLOCKS_PER_SM * stream->capacity->multiprocessors, across);
    struct launch launch = launch_of(kernel, across, min64(turns, ceil_div(a.cols, 4)), args);
    matrix_launch(stream, &launch);
}

void numbers_convert(struct matrix_stream *stream, double factor, struct matrix from,
                     device_address divisors, struct matrix to) {
    struct rescale_args args = {real_parts(from), real_parts(to), divisors,
                                factor,           to.rows,        to.cols};
    launch_over(stream, KERNEL_rescale, to, &args);
}

void numbers_scale(struct matrix_stream *stream, double factor, struct matrix a) {
    numbers_convert(stream, factor, all_parts(a), 0, all_parts(a));
}

double numbers_normalise(struct matrix_stream *stream, struct matrix_stream *down, struct matrix a,
                         device_address word, uint32_t *host_word) {
    struct matrix parts = all_parts(a);
    matrix_fill(stream, 0, 0, (struct matrix){word, 1, 1, 1, TYPE_S});
    launch_over(stream, KERNEL_find_largest, parts,
                &(struct largest_args){real_parts(parts), word, parts.rows, parts.cols});
    matrix_follow(down, stream);
    matrix_download_bytes(down, word, host_word, sizeof *host_word);
    if (!matrix_host_wait(down, matrix_mark(down)))
        return 0;
    if (*host_word == 0)
        return 1;

    int64_t exponent = (int64_t)(*host_word >> 20) - DOUBLE_BIAS;
    if (max64(exponent, -exponent) >
        (parts.type == TYPE_D ? MOST_DOUBLE_EXPONENT : MOST_SINGLE_EXPONENT))
        return 0;
    int64_t bits = (NORMAL_EXPONENT - exponent + DOUBLE_BIAS) << 52;
    double factor;
    memcpy(&factor, &bits, sizeof factor);
    numbers_scale(stream, factor, a);
    return factor;
}
