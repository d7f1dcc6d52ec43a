#include "survey.h"

#include <ctype.h>
#include <stdio.h>

#include "src/base/host.h"

enum { LEAST_CAPABILITY = 75 };

/* Zero if the driver will not say. */
static int attribute(CUdevice device, CUdevice_attribute which) {
    int value = 0;
    return driver.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? value : 0;
}

static bool identify(int index, struct gpu_description *gpu, CUdevice *device) {
    gpu->index = index;
    if (driver.cuDeviceGet(device, index) != CUDA_SUCCESS ||
        driver.cuDeviceGetName(gpu->name, sizeof gpu->name, *device) != CUDA_SUCCESS)
        return false;
    gpu->capability = 10 * attribute(*device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                      attribute(*device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    return gpu->capability >= LEAST_CAPABILITY;
}

/* Gigatransfers a second over all lanes that a PCI device allows; zero if it does not say. The
 * current speed is no guide, because an idle link slows down. */
static int64_t link_capacity(const char *bus_id, const char *relative) {
    return host_read_number(0, "/sys/bus/pci/devices/%s/%smax_link_speed", bus_id, relative) *
           host_read_number(0, "/sys/bus/pci/devices/%s/%smax_link_width", bus_id, relative);
}

static double link_rate(const struct gpu_description *gpu, CUdevice device) {
    char bus_id[32] = "";
    driver.cuDeviceGetPCIBusId(bus_id, sizeof bus_id, device);
    for (char *c = bus_id; *c; c++)
        *c = (char)tolower(*c);
    int64_t capacity = link_capacity(bus_id, ""), slot = link_capacity(bus_id, "../");
    if (capacity == 0) /* sixteen lanes of the generation that the GPU came with */
        capacity = (int64_t)16 * (gpu->capability >= 90 ? 32 : gpu->capability >= 80 ? 16 : 8);

    /* A virtual machine's bridge often claims a single slow lane, which is not the real link. */
    if (slot >= 32)
        capacity = min64(capacity, slot);
    return (double)capacity * 1e8;
}

static void rate(struct gpu_description *gpu, CUdevice device, bool portable) {
    int ratio = attribute(device, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
    int count = (int)max64(1, attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    int lanes = gpu->capability <= 80 ? 64 : 128;
    double hertz = 1e3 * (double)max64(1, attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE));

    /* The Hopper family computes FP32 products in FP64, which some export models lack. */
    gpu->family =
        gpu->capability == 90 && ratio == 2 && !portable ? FAMILY_HOPPER : FAMILY_PORTABLE;
    gpu->speed = (struct gpu_speed){
        .multiprocessors = count,
        .fp32_peak = 2.0 * count * lanes * hertz,
        .fp64_ratio = ratio > 0 ? ratio : 64,
        .link = link_rate(gpu, device),
    };
}

bool survey_gpus(int index, bool portable, struct greeting *greeting, CUdevice *device) {
    struct obstacle *obstacle = &greeting->verdict.obstacle;
    struct gpu_description *gpu = &greeting->gpu;
    if (driver.cuDeviceGetCount(&greeting->gpu_count) != CUDA_SUCCESS || greeting->gpu_count == 0)
        return obstruct(obstacle, "no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    for (int other = 0; other < greeting->gpu_count && other < MOST_GPUS; other++)
        greeting->usable |= (uint64_t)identify(other, gpu, device) << other;
    if (index >= greeting->gpu_count)
        return obstruct(obstacle, "there is no GPU %d", index);
    if (!identify(index, gpu, device))
        return obstruct(obstacle,
                        "GPU %d (%s) has compute capability %d.%d; use one with 7.5 or later",
                        index, gpu->name, gpu->capability / 10, gpu->capability % 10);
    gpu->driver_version = driver.version;
    gpu->toolkit_version = CUDA_VERSION;
    gpu->exclusive = attribute(*device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != CU_COMPUTEMODE_DEFAULT;
    rate(gpu, *device, portable);
    return true;
}
