/* A block's threads as fibers, each running until it reaches a barrier. A missing barrier then
 * shows as a wrong result, because some threads are a whole phase ahead of the others. */
#include <stdbool.h>

#include "internal.h"
#include "kernels/kernels.h"

enum { WARP = 32, STACK_WORDS = 8192 + 8 * 5, SAVED_REGISTERS = 6 };

struct index3 threadIdx, blockIdx;

struct barrier {
    int waiting[BLOCK_THREADS], count;
};

static _Alignas(16) uintptr_t stacks[BLOCK_THREADS][STACK_WORDS];
static void *stack_pointers[BLOCK_THREADS], *launcher;
static struct barrier runnable, block_barrier, warp_barriers[BLOCK_THREADS / WARP];
static const struct kernel *kernel;
static const void *kernel_args;
static int finished;

/* swapcontext would do, but its system call makes it fifty times slower. */
void fibers_switch(void **save, void *resume);
__asm__(".pushsection .text\n"
        "fibers_switch:\n"
        "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n"
        ".popsection");

static void run_next(void **save) {
    if (runnable.count == 0 && finished < BLOCK_THREADS)
        standin_misuse("some threads of a block never reached a barrier");
    if (runnable.count == 0) {
        fibers_switch(save, launcher);
        return;
    }
    threadIdx.x = (unsigned)runnable.waiting[--runnable.count];
    fibers_switch(save, stack_pointers[threadIdx.x]);
}

static void wait_at(struct barrier *barrier, int expected) {
    if (barrier->count + 1 < expected) {
        barrier->waiting[barrier->count++] = (int)threadIdx.x;
        run_next(&stack_pointers[threadIdx.x]);
        return;
    }
    for (int i = 0; i < barrier->count; i++)
        runnable.waiting[runnable.count++] = barrier->waiting[i];
    barrier->count = 0;
}

void fibers_sync_block(void) {
    wait_at(&block_barrier, BLOCK_THREADS);
}

void fibers_sync_warp(void) {
    wait_at(&warp_barriers[threadIdx.x / WARP], WARP);
}

static void fiber(void) {
    kernel->run(kernel_args);
    finished++;
    run_next(&stack_pointers[threadIdx.x]);
}

void fibers_launch(const struct kernel *launched, const void *args, struct grid grid) {
    unsigned x = grid.x, y = grid.y;
    if (grid.threads != BLOCK_THREADS || grid.shared_bytes || grid.together)
        standin_misuse("a launch that the emulator cannot run");
    kernel = launched;
    kernel_args = args;
    unsigned first = (unsigned)(standin_random() % ((uint64_t)x * y));
    for (unsigned block = 0; block < x * y; block++) {
        blockIdx = (struct index3){(first + block) % x, (first + block) / x % y, 0};
        int shuffle = (int)(standin_random() % BLOCK_THREADS);
        for (int thread = 0; thread < BLOCK_THREADS; thread++) {
            stacks[thread][STACK_WORDS - 2] = (uintptr_t)fiber;
            stack_pointers[thread] = &stacks[thread][STACK_WORDS - 2 - SAVED_REGISTERS];
            runnable.waiting[thread] = thread ^ shuffle;
        }
        runnable.count = BLOCK_THREADS;
        finished = 0;
        run_next(&launcher);
    }
}
