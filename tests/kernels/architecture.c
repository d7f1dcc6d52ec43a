#include "architecture.h"

#include "tests/support/check.h"

/* From the CUDA Programming Guide's technical specifications, and cuda_occupancy.h. */
static const struct architecture architectures[] = {
    {75, 1024, 16, 64, 0},      {80, 2048, 32, 164, 1024},  {86, 1536, 16, 100, 1024},
    {89, 1536, 24, 100, 1024},  {90, 2048, 32, 228, 1024},  {100, 2048, 32, 228, 1024},
    {103, 2048, 32, 228, 1024}, {120, 1536, 24, 100, 1024},
};

enum {
    WARP = 32,
    PARTITIONS = 4, /* of a multiprocessor; a warp's registers are all in one */
    PARTITION_REGISTERS = 16 * 1024,
    REGISTER_UNIT = 256,
    MOST_THREAD_REGISTERS = 255,
    MOST_BLOCK_THREADS = 1024,
    MOST_STATIC_BYTES = 48 * 1024,
    MOST_GRID_ROWS = 65535,
    RESERVED_STACK_BYTES = 1024 /* more makes the driver drain the GPU, and take more memory */
};

const struct architecture *architecture_of(int capability) {
    const struct architecture *found = architectures;
    while (found->capability != capability)
        CHECK(++found < architectures + COUNT(architectures));
    return found;
}

int resident_blocks(int capability, const struct kernel_needs *needs,
                    const struct launch_shape *shape) {
    const struct architecture *limits = architecture_of(capability);
    if (needs->registers > MOST_THREAD_REGISTERS || needs->static_bytes > MOST_STATIC_BYTES ||
        shape->threads > (needs->most_threads ? needs->most_threads : MOST_BLOCK_THREADS))
        return 0;
    int64_t warps = ceil_div(shape->threads, WARP);
    int64_t warp_registers = round_up((int64_t)needs->registers * WARP, REGISTER_UNIT);
    int64_t bytes =
        round_up(needs->static_bytes + shared_bytes_on(capability, shape) + limits->reserved_bytes,
                 capability < 80 ? 256 : 128);
    int64_t by_registers = PARTITION_REGISTERS / warp_registers * PARTITIONS / warps;
    int64_t by_memory = limits->shared_kib * KIB / max64(bytes, 1);
    return (int)min64(min64(limits->blocks, limits->threads / WARP / warps),
                      min64(by_registers, by_memory));
}

const char *objection_to(const struct machine *machine, const struct kernel_needs *needs,
                         const struct launch_shape *shape, const unsigned grid[2]) {
    int64_t resident = resident_blocks(machine->facts.capability, needs, shape);
    int64_t cluster = shape->blocks == BLOCKS_IN_CLUSTER ? grid[0] : (unsigned)needs->cluster;
    if (resident == 0)
        return "a block does not fit a multiprocessor";
    if (needs->stack_bytes > RESERVED_STACK_BYTES)
        return "its stack is larger than the driver reserves";
    if (grid[0] == 0 || grid[1] == 0 || grid[0] > INT32_MAX || grid[1] > MOST_GRID_ROWS)
        return "the grid has an impossible size";
    if (cluster > machine->cluster_blocks || (cluster && grid[0] % cluster))
        return "the GPU has no such cluster";
    if (shape->blocks == BLOCKS_TOGETHER &&
        (int64_t)grid[0] * grid[1] > resident * machine->facts.multiprocessors)
        return "its blocks wait for each other, but cannot all be resident";
    return NULL;
}
