#include "element.h"

const struct type_sizes type_sizes[TYPE_COUNT] = {
    [TYPE_S] = {4, 4, 4, 1},    [TYPE_D] = {8, 8, 8, 1}, [TYPE_C] = {8, 8, 8, 2},
    [TYPE_Z] = {16, 16, 16, 2}, [TYPE_H] = {2, 2, 4, 1}, [TYPE_SH] = {2, 4, 4, 1},
    [TYPE_SB] = {2, 4, 4, 1},
};

enum precision type_precision(enum element_type type) {
    int64_t bytes = type_sizes[type].input / type_sizes[type].parts;
    return bytes == 2 ? PRECISION_HALF : bytes == 4 ? PRECISION_SINGLE : PRECISION_DOUBLE;
}
