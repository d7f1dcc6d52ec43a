#include "survey.h"

#include <ctype.h>
#include <stdio.h>

#include "src/base/host.h"
#include "src/base/log.h"
#include "src/base/settings.h"

enum { LEAST_CAPABILITY = 75, MOST_GPUS = 64 };

/* Zero if the driver will not say. */
static int attribute(CUdevice device, CUdevice_attribute which) {
    int value = 0;
    return driver.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? value : 0;
}

static bool identify(int index, struct gpu_description *gpu) {
    gpu->index = index;
    if (driver.cuDeviceGet(&gpu->device, index) != CUDA_SUCCESS ||
        driver.cuDeviceGetName(gpu->name, sizeof gpu->name, gpu->device) != CUDA_SUCCESS)
        return false;
    gpu->capability = 10 * attribute(gpu->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                      attribute(gpu->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    return gpu->capability >= LEAST_CAPABILITY;
}

/* Gigatransfers a second over all streams that a PCI device allows; zero if it does not say. The
 * current speed is no guide, because an idle link slows down. */
static int64_t link_capacity(const char *bus_id, const char *relative) {
    return host_read_number("/sys/bus/pci/devices/%s/%smax_link_speed", bus_id, relative) *
           host_read_number("/sys/bus/pci/devices/%s/%smax_link_width", bus_id, relative);
}

static double link_rate(const struct gpu_description *gpu) {
    char bus_id[32] = "";
    driver.cuDeviceGetPCIBusId(bus_id, sizeof bus_id, gpu->device);
    for (char *c = bus_id; *c; c++)
        *c = (char)tolower(*c);
    int64_t capacity = link_capacity(bus_id, ""), slot = link_capacity(bus_id, "../");
    if (capacity == 0) /* sixteen streams of the generation that the GPU came with */
        capacity = (int64_t)16 * (gpu->capability >= 90 ? 32 : gpu->capability >= 80 ? 16 : 8);

    /* A virtual machine's bridge often claims a single slow stream, which is not the real link. */
    if (slot >= 32)
        capacity = min64(capacity, slot);
    return (double)capacity * 1e8;
}

static void rate(struct gpu_description *gpu, int sharers) {
    int ratio = attribute(gpu->device, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
    int count = (int)max64(1, attribute(gpu->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    int streams = gpu->capability <= 80 ? 64 : 128;
    double hertz = 1e3 * (double)max64(1, attribute(gpu->device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE));

    /* The Hopper family computes FP32 products in FP64, which some export models lack. */
    bool hopper = gpu->capability == 90 && ratio == 2 && !settings()->portable_kernels;
    gpu->speed = (struct gpu_speed){
        .family = hopper ? &hopper_family : &portable_family,
        .multiprocessors = count,
        .fp32_peak = 2.0 * count * streams * hertz,
        .fp64_ratio = ratio > 0 ? ratio : 64,
        .link = link_rate(gpu),
        .sharers = sharers,
    };
}

bool survey_gpus(struct gpu_description *gpu, struct obstacle *obstacle) {
    int count = 0, usable[MOST_GPUS], usable_count = 0;
    if (driver.cuDeviceGetCount(&count) != CUDA_SUCCESS || count == 0)
        return obstruct(obstacle, "no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    for (int index = 0; index < count && index < MOST_GPUS; index++)
        if (identify(index, gpu))
            usable[usable_count++] = index;

    int chosen = settings()->device;
    if (chosen >= count)
        log_warning("GPUBLAS_DEVICE=%d is ignored: it takes an index from 0 to %d", chosen,
                    count - 1);
    if (chosen < 0 || chosen >= count)
        chosen = usable_count ? usable[settings()->local_rank % usable_count] : 0;
    if (!identify(chosen, gpu))
        return obstruct(obstacle,
                        "GPU %d (%s) has compute capability %d.%d; use one with 7.5 or later",
                        chosen, gpu->name, gpu->capability / 10, gpu->capability % 10);
    rate(gpu, (int)ceil_div(settings()->local_ranks, max64(1, usable_count)));
    return true;
}
