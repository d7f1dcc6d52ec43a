#include "rating.h"

#include <string.h>

#include "images.h"
#include "pci_link.h"

enum { FULL_RATE = 2, SLOW_RATE = 64, LEAST_READ_RATE_GB = 4 /* for each multiprocessor */ };

/* Of a multiprocessor in a cycle, on every GPU that gains by them. An A100 or H100 does more. */
enum { INT8_OPERATIONS = 2048 };

/* These export models are an H100 with nearly all of its FP64 turned off. */
static bool is_export_hopper(const char *name) {
    return strstr(name, "H800") || (strstr(name, "H20") && !strstr(name, "H200"));
}

/* Where the ratio is known to be poor, a better one from the driver is not believed. */
static int fp64_ratio(const struct gpu_facts *facts) {
    int major = facts->capability / 10, minor = facts->capability % 10;
    bool slow = (major == 8 && minor > 0) || facts->capability == 103 || major == 12 ||
                is_export_hopper(facts->name) || facts->fp64_ratio <= 0;
    return (int)max64(facts->fp64_ratio, slow ? SLOW_RATE : 1);
}

/* Its FP64 must be slow and its INT8 fast. Turing's smallest chips have no tensor cores, and the
 * B300 has little INT8. */
static bool gains_by_int8(const struct gpu_facts *facts) {
    int capability = facts->capability;
    bool has_fast_int8 = capability == 75
                             ? strstr(facts->name, "RTX") || strcmp(facts->name, "Tesla T4") == 0
                             : capability <= 90 || capability / 10 == 12;
    return has_fast_int8 && fp64_ratio(facts) > FULL_RATE;
}

/* The Hopper family computes even FP32 products in FP64. Where FP64 is slow, its tensor cores are
 * no faster than its ordinary units. */
static enum family_id best_family(const struct gpu_facts *facts, int ratio) {
    int capability = facts->capability;
    if (gains_by_int8(facts))
        return FAMILY_INT8;
    if (ratio > FULL_RATE || capability < 80)
        return FAMILY_PORTABLE;
    return capability == 90 && family_image(FAMILY_HOPPER, IMAGE_MULTIPLY) ? FAMILY_HOPPER
                                                                           : FAMILY_TENSOR;
}

struct gpu_speed rate_gpu(const struct gpu_facts *facts, enum family_id best) {
    int count = (int)max64(1, facts->multiprocessors), ratio = fp64_ratio(facts);
    int lanes = facts->capability <= 80 ? 64 : 128;
    enum family_id family =
        best == FAMILY_INT8 ? best : (enum family_id)min64(best, best_family(facts, ratio));
    double memory_rate = 2e3 * facts->memory_kilohertz * facts->memory_bits / 8;
    return (struct gpu_speed){
        .family = family_of(family),
        .multiprocessors = count,
        .fp32_peak = 2e3 * count * lanes * (double)max64(1, facts->kilohertz),
        .fp64_ratio = ratio,
        .link = pci_link_rate(facts->pci_folder, facts->capability),
        .memory_rate = memory_rate > 0 ? memory_rate : 1e9 * LEAST_READ_RATE_GB * count,
        .plain_tensor_rate = family == FAMILY_TENSOR && facts->capability != 80,
        .lacks_bfloat = facts->capability < 80,
        .int8_peak = 1e3 * count * INT8_OPERATIONS * (double)max64(1, facts->kilohertz),
    };
}
