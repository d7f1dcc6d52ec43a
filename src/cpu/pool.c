#include "pool.h"

#include <pthread.h>
#include <ucontext.h>

#include "load.h"
#include "src/base/thread.h"
#include "symbol.h"

/* A pool's threads spin for 2^28 clock ticks after their last work, and then sleep. */
#define SPIN_SECONDS 0.2

/* gotoblas_pthread's frame has about 170 bytes for each thread that OpenBLAS was built for. */
enum { MOST_POOLS = 4, ASIDE_STACK_BYTES = 512 * 1024 };

static struct pool {
    int (*run)(int threads, void (*work)(void *), void *first, int step);
    const volatile int *is_up, *started, *wanted;
    void *const volatile *replacement; /* the program's own way to run threads, if it has one */
    void *library;
    bool is_kept;
    clockid_t witness; /* the CPU time of the thread that gets work first */
    double last_used;  /* by us */
} pools[MOST_POOLS];

/* OpenBLAS has the calling thread take part, and waits for the rest. On a stack of its own that
 * call can be left in the middle, so the caller's stack holds nothing of it, and a longjmp, a fork
 * or an exit can see it to its end. */
static struct {
    ucontext_t outside, inside;
    struct pool *pool;
    int threads;
    void (*work)(void *);
    _Alignas(16) char stack[ASIDE_STACK_BYTES];
} aside;

/* swapcontext would make a program that has AddressSanitizer print a warning. */
#define SWITCHES __attribute__((no_sanitize("address", "thread")))
SWITCHES static void switch_context(ucontext_t *from, const ucontext_t *to) {
    volatile bool is_back = false;
    getcontext(from);
    if (!is_back) {
        is_back = true;
        setcontext(to);
    }
}

SWITCHES static void take_part(void *member) {
    if (member == &aside)
        switch_context(&aside.inside, &aside.outside);
    else
        aside.work(NULL);
}

SWITCHES static void run_aside(void) {
    aside.pool->run(aside.threads + 1, take_part, &aside, 1);
}

void pool_start(struct pool *pool, int threads, void (*work)(void *)) {
    aside.pool = pool;
    aside.threads = threads;
    aside.work = work;
    getcontext(&aside.inside);
    aside.inside.uc_stack = (stack_t){.ss_sp = aside.stack, .ss_size = sizeof aside.stack};
    aside.inside.uc_link = &aside.outside;
    makecontext(&aside.inside, run_aside, 0);
    switch_context(&aside.outside, &aside.inside);
}

/* The program may have shut the pool down since its threads went back, and then they never answer.
 */
void pool_finish(void) {
    if (*aside.pool->is_up)
        switch_context(&aside.outside, &aside.inside);
    aside.pool->last_used = clock_seconds();
}

int pool_size(const struct pool *pool) {
    bool is_usable = *pool->is_up && !(pool->replacement && *pool->replacement);
    return is_usable ? (int)min64(*pool->started, *pool->wanted) : 1;
}

bool pool_keep(struct pool *pool) {
    return pool->is_kept || (pool->is_kept = keep_loaded((uintptr_t)pool->library, 0));
}

/* A fork or an unloading ends a pool's threads, so a live witness vouches for the pointers too. */
static bool read_witness(const struct pool *pool, struct timespec *time) {
    return pool->run && clock_gettime(pool->witness, time) == 0;
}

static bool is_at_work(const struct pool *pool) {
    struct timespec before, after;
    return read_witness(pool, &before) && read_witness(pool, &after) &&
           before.tv_nsec != after.tv_nsec && pool_size(pool) > 1;
}

static void bear_witness(void *unused) {
    (void)unused;
    pthread_getcpuclockid(pthread_self(), &aside.pool->witness);
}

static void meet(struct found found, void (*before_use)(void)) {
    struct pool *vacant = NULL;
    for (struct pool *pool = pools; pool < pools + MOST_POOLS; pool++) {
        if (!read_witness(pool, &(struct timespec){0}))
            vacant = pool;
        else if ((void *)pool->run == found.function)
            return;
    }
    struct pool fresh = {
        found.function,
        symbol_in_library(found.library, NAMES("blas_server_avail")).function,
        symbol_in_library(found.library, NAMES("blas_num_threads")).function,
        symbol_in_library(found.library, NAMES("blas_cpu_number")).function,
        symbol_in_library(found.library, NAMES("openblas_threads_callback_")).function,
        found.library};
    if (vacant && fresh.is_up && fresh.started && fresh.wanted && pool_size(&fresh) > 1) {
        before_use();
        *vacant = fresh;
        pool_start(vacant, 1, bear_witness);
        pool_finish();
    }
}

/* Our use keeps a pool spinning too. So one that spins for the program's reasons comes first, and
 * then the one that we used last, which lets any other fall asleep. */
static double claim_of(const struct pool *pool, double now) {
    return now - pool->last_used > SPIN_SECONDS ? now + 1 : pool->last_used;
}

struct pool *pool_at_work(void (*before_use)(void)) {
    static double next_search;
    double now = clock_seconds();
    if (now >= next_search) {
        next_search = now + SPIN_SECONDS;
        struct found found;
        for (int i = 0; (found = symbol_anywhere("gotoblas_pthread", i)).function; i++)
            meet(found, before_use);
    }
    struct pool *best = NULL;
    for (struct pool *pool = pools; pool < pools + MOST_POOLS; pool++)
        if (is_at_work(pool) && (!best || claim_of(pool, now) > claim_of(best, now)))
            best = pool;
    return best;
}

struct pool *pool_of(void *library) {
    void *run = symbol_in_library(library, NAMES("gotoblas_pthread")).function;
    for (struct pool *pool = pools; pool < pools + MOST_POOLS; pool++)
        if ((void *)pool->run == run && read_witness(pool, &(struct timespec){0}))
            return pool;
    return NULL;
}
