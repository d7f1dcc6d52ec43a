/* A test-only libcuda.so.1. It runs the portable kernels' own source on the CPU, defers stream
 * work and runs it in seeded legal orders, and aborts on any misuse of the driver.
 *
 *   STANDIN_SEED        the order of stream work
 *   STANDIN_DEVICES     how many GPUs (1)
 *   STANDIN_CAPABILITY  their compute capability (75)
 *   STANDIN_FP64_RATIO  FP32 speed over FP64 speed (2)
 *   STANDIN_FREE_MIB    free device memory (4096)
 *   STANDIN_VERSION     the driver's CUDA version
 *   STANDIN_FAIL        a function that always fails, with STANDIN_ERROR (out of memory)
 *   STANDIN_REPORT      a file that gets a line of counts at exit
 */
#ifndef STANDIN_H
#define STANDIN_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

struct standin_counts {
    int64_t calls, failures, launches, split_launches;
    int64_t bytes_up, bytes_down, memory, peak_memory;
    int64_t up_before_failure, down_before_failure;
    int device;
};

struct standin_counts standin_counts(void);

/* Fails the driver call that comes after `calls` more, and if `sticky` all that follow. */
void standin_fail_after(int64_t calls, CUresult error, bool sticky);

/* Calls `hook` at the next launch, with no lock held. */
void standin_on_launch(void (*hook)(void));

#endif
