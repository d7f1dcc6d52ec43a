/* A block's threads as fibers, each running until it must wait. A missing barrier then shows as a
 * wrong result, because some threads, or blocks, are a whole phase ahead of the others. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

enum { WARP = 32, MOST_THREADS = 1024, MOST_RESIDENT = 1024, SAVED_WORDS = 7 };
enum { STACK_WORDS = 8192 + 8 * 5, MOST_SHARED_BYTES = 99 * 1024, INTERLEAVED = 3 };

struct index3 threadIdx, blockIdx, blockDim, gridDim;

struct fiber {
    void *stack_pointer;
    struct fiber *next; /* in the one list that it is on */
    unsigned thread, turn;
    const unsigned *counter; /* that it waits for */
    unsigned awaited;
};

struct barrier {
    struct fiber *first, *last;
    unsigned count;
};

struct block {
    struct index3 index;
    unsigned unfinished, stack_count;
    struct fiber *runnable, *polling;
    struct barrier barrier, warp_barriers[MOST_THREADS / WARP];
    uint64_t offers[MOST_THREADS / WARP][2][WARP];
    struct fiber fibers[MOST_THREADS];
    uintptr_t *stacks;
    _Alignas(16) char shared[MOST_SHARED_BYTES];
};

static struct block *blocks[MOST_RESIDENT], *block;
static unsigned resident;
static void *launcher;
static const struct kernel *kernel;
static const void *kernel_args;

/* Returns `result` when it is resumed. swapcontext would do, but its system call makes it fifty
 * times slower. The CPU mispredicts a return after a switch, so this one is a jump, and the common
 * ways here are tail calls. */
const uint64_t *fibers_switch(void **save, void *resume, const uint64_t *result);
__asm__(".pushsection .text\n"
        "fibers_switch:\n"
        "push %rdx; push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; pop %rax\n"
        "pop %rcx; jmp *%rcx\n"
        ".popsection");

static void push(struct fiber **list, struct fiber *fiber) {
    fiber->next = *list;
    *list = fiber;
}

static struct fiber *running(void) {
    return &block->fibers[threadIdx.x];
}

static const uint64_t *run_next(void **save, const uint64_t *result) {
    struct fiber *next = block->runnable;
    if (next) {
        block->runnable = next->next;
        threadIdx.x = next->thread;
    }
    return fibers_switch(save, next ? next->stack_pointer : launcher, result);
}

static void release(struct barrier *barrier) {
    if (barrier->count) {
        barrier->last->next = block->runnable;
        block->runnable = barrier->first;
        *barrier = (struct barrier){0};
    }
}

static const uint64_t *wait_at(struct barrier *barrier, unsigned expected, const uint64_t *result) {
    struct fiber *self = running();
    if (barrier->count + 1 < expected) {
        if (barrier->count++ == 0)
            barrier->last = self;
        push(&barrier->first, self);
        return run_next(&self->stack_pointer, result);
    }
    release(barrier);
    return result;
}

void fibers_sync_block(void) {
    bool last = block->barrier.count + 1 == blockDim.x;
    if (last && resident > 1 && standin_random() % 4 == 0) {
        release(&block->barrier);
        push(&block->runnable, running());
        fibers_switch(&running()->stack_pointer, launcher, NULL);
    } else {
        wait_at(&block->barrier, blockDim.x, NULL);
    }
}

static const uint64_t *wait_for_warp(const uint64_t *result) {
    unsigned warp = threadIdx.x / WARP, rest = blockDim.x - warp * WARP;
    return wait_at(&block->warp_barriers[warp], rest < WARP ? rest : WARP, result);
}

void fibers_sync_warp(void) {
    wait_for_warp(NULL);
}

/* Two rows in turn, so that a lane may fill one while others still read the other. */
const uint64_t *fibers_share_in_warp(uint64_t value) {
    uint64_t *offers = block->offers[threadIdx.x / WARP][running()->turn ^= 1];
    offers[threadIdx.x % WARP] = value;
    return wait_for_warp(offers);
}

void fibers_wait_for_count(const unsigned *counter, unsigned count) {
    struct fiber *self = running();
    if (*counter >= count)
        return;
    self->counter = counter;
    self->awaited = count;
    push(&block->polling, self);
    run_next(&self->stack_pointer, NULL);
}

void *fibers_dynamic_shared(void) {
    return block->shared;
}

void fibers_use_static_shared(void) {
    if (resident > 1)
        standin_misuse("blocks that run at once must have dynamic shared memory alone");
}

static void run_thread(void) {
    kernel->run(kernel_args);
    block->unfinished--;
    run_next(&running()->stack_pointer, NULL);
}

static void start_block(unsigned slot, unsigned number, unsigned shared_bytes) {
    if (!blocks[slot])
        blocks[slot] = calloc(1, sizeof(struct block));
    block = blocks[slot];
    if (block && block->stack_count < blockDim.x) {
        free(block->stacks);
        block->stacks = malloc(sizeof(uintptr_t) * STACK_WORDS * blockDim.x);
        block->stack_count = blockDim.x;
    }
    if (!block || !block->stacks)
        standin_misuse("no memory for the emulator");
    block->index = (struct index3){number % gridDim.x, number / gridDim.x % gridDim.y, 0};
    block->unfinished = blockDim.x;
    memset(block->shared, 0xff, shared_bytes); /* NaN in every type */

    unsigned shuffle = (unsigned)(standin_random() % (blockDim.x & -blockDim.x));
    for (unsigned i = 0; i < blockDim.x; i++) {
        unsigned thread = i ^ shuffle;
        uintptr_t *top = block->stacks + (thread + 1) * (size_t)STACK_WORDS - 2;
        *top = (uintptr_t)run_thread;
        block->fibers[thread] = (struct fiber){top - SAVED_WORDS, .thread = thread};
        push(&block->runnable, &block->fibers[thread]);
    }
}

/* Runs a block for a while. False if all its threads still wait. */
static bool resume_block(unsigned slot) {
    block = blocks[slot];
    struct fiber *polling = block->polling;
    block->polling = NULL;
    while (polling) {
        struct fiber *fiber = polling;
        polling = fiber->next;
        push(*fiber->counter >= fiber->awaited ? &block->runnable : &block->polling, fiber);
    }
    if (!block->runnable)
        return false;
    blockIdx = block->index;
    run_next(&launcher, NULL);
    return true;
}

void fibers_launch(const struct kernel *launched, const void *args, struct grid grid) {
    unsigned count = grid.x * grid.y, started = 0, finished = 0;
    resident = grid.together ? count : grid.shared_bytes ? INTERLEAVED : 1;
    resident = resident < count ? resident : count;
    if (grid.threads > MOST_THREADS || grid.shared_bytes > MOST_SHARED_BYTES ||
        resident > MOST_RESIDENT)
        standin_misuse("a launch is too large for a Turing GPU");
    kernel = launched;
    kernel_args = args;
    blockDim = (struct index3){grid.threads, 1, 1};
    gridDim = (struct index3){grid.x, grid.y, 1};

    unsigned first = (unsigned)(standin_random() % count);
    for (; started < resident; started++)
        start_block(started, first + started, grid.shared_bytes);
    while (finished < count) {
        unsigned slot = resident > 1 ? (unsigned)(standin_random() % resident) : 0;
        for (unsigned tried = 1; !resume_block(slot); tried++, slot = (slot + 1) % resident)
            if (tried == resident)
                standin_misuse("deadlock: threads wait at a barrier or a counter for ever");
        if (block->unfinished == 0) {
            finished++;
            if (started < count)
                start_block(slot, first + started++, grid.shared_bytes);
        }
    }
}
