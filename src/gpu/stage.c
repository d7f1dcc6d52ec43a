#include "stage.h"

#include "src/base/finite.h"

/* The bytes of a column that are read. */
static struct range stored_bytes(const struct transfer *transfer, int64_t column) {
    int64_t size = type_sizes[transfer->from.type].input, width = transfer->from.width;
    int64_t diagonal = (transfer->from.diagonal + column) * size;
    return (struct range){transfer->from.part == PART_LOWER ? clamp64(diagonal, 0, width) : 0,
                          transfer->from.part == PART_UPPER ? clamp64(diagonal + size, 0, width)
                                                            : width};
}

static bool copy_run(const struct transfer *transfer, char *to, const char *from, int64_t bytes) {
    enum format format = input_format(transfer->from.type);
    if (transfer->from.bypasses_caches)
        return stream_is_finite(to, from, bytes, transfer->from.pitch, format) ||
               !transfer->from.finite_only;
    if (transfer->from.finite_only)
        return copy_is_finite(to, from, bytes, format);
    memcpy(to, from, (size_t)bytes);
    return true;
}

bool stage(const struct transfer *transfer, struct range columns, char *to) {
    const char *from = transfer->from.data + columns.begin * transfer->from.pitch;
    int64_t width = transfer->from.width;
    char *copy = transfer->from.copy;
    if (width == transfer->pitch && width == transfer->from.pitch &&
        transfer->from.part == PART_ALL && (!copy || width == transfer->from.copy_pitch)) {
        if (copy)
            memcpy(copy + columns.begin * width, from, (size_t)(width * length(columns)));
        return copy_run(transfer, to, from, width * length(columns));
    }

    for (int64_t j = columns.begin; j < columns.end; j++) {
        struct range stored = stored_bytes(transfer, j);
        if (transfer->from.part != PART_ALL) {
            memset(to, 0, (size_t)stored.begin);
            memset(to + stored.end, 0, (size_t)(width - stored.end));
        }
        if (!copy_run(transfer, to + stored.begin, from + stored.begin, length(stored)))
            return false;
        if (copy)
            memcpy(copy + j * transfer->from.copy_pitch + stored.begin, from + stored.begin,
                   (size_t)length(stored));
        to += transfer->pitch;
        from += transfer->from.pitch;
    }
    return true;
}
