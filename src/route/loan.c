#include "loan.h"

#include <pthread.h>
#include <stdlib.h>

#include "cpus.h"
#include "src/base/host.h"
#include "src/base/thread.h"
#include "src/cpu/loader.h"
#include "src/cpu/pool.h"
#include "src/gpu/copy_threads.h"
#include "src/gpu/pace.h"

/* Borrowed threads that only yield, to leave the agent a CPU. One that slept would be slow to come
 * back, and could wake behind another that spins. */
enum { MOST_IDLERS = 2 };

#define AT_ONCE_SECONDS 1e-3 /* for less than this, our threads spin after a call */
#define ALTERNATING_SECONDS 0.25

static _Atomic(void *) last_library, alternating_library;
static _Atomic double last_end, alternating_until;

/* A process has one loan at a time. The lock is held only with signals blocked. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct loan *_Atomic current;
static bool is_exiting;

static atomic_bool is_serving;
static atomic_int copiers, arrivals;

static void serve(void *unused) {
    (void)unused;
    int place = ++arrivals;
    if (place < copiers)
        copy_threads_stand_in();
    else if (place < copiers + MOST_IDLERS)
        while (is_serving)
            sched_yield();
}

static void give_threads_back(void) {
    if (atomic_exchange(&is_serving, false)) {
        copy_threads_relieve(false);
        pool_finish();
    }
}

/* OpenBLAS ends its threads before a fork and at exit, and hangs if they are busy. Its handlers
 * must come after ours, so these are registered again for each pool. */
static _Thread_local int handlers_entered;
static _Thread_local sigset_t mask_at_fork;

static void before_fork(void) {
    if (handlers_entered++ == 0) {
        mask_at_fork = thread_block_signals();
        pthread_mutex_lock(&lock);
        give_threads_back();
    }
}

static void after_fork(void) {
    if (--handlers_entered == 0) {
        pthread_mutex_unlock(&lock);
        thread_restore_signals(&mask_at_fork);
    }
}

static void after_fork_in_child(void) {
    current = NULL;
    after_fork();
}

static void at_exit(void) {
    before_fork();
    is_exiting = true;
    after_fork();
}

static void register_handlers(void) {
    static uint64_t generation;
    if (generation != loader_generation()) {
        generation = loader_generation();
        pthread_atfork(before_fork, after_fork, after_fork_in_child);
        atexit(at_exit);
    }
}

static bool are_cpus_short(int in_use, int copy_threads) {
    return in_use + copy_threads / 2 > host_description()->online;
}

/* Borrowed threads that were spinning no longer compete. If others still would, the loan's end
 * would wait several ticks until each of them has had a CPU. */
static void borrow(struct loan *loan, const struct blas *blas, int copy_threads, int in_use,
                   bool may_wake) {
    struct pool *pool = pool_of(blas->library, register_handlers);
    int threads = pool ? (int)min64(pool_size(pool), copy_threads + MOST_IDLERS) : 0;
    if (threads < copy_threads)
        return;
    int spinners = pool_is_spinning(pool) ? threads - 1 : 0;
    if (!(may_wake || spinners) || are_cpus_short(in_use - spinners, copy_threads))
        return;
    pace_set(false);
    current = loan;
    loan->is_open = true;
    copiers = (int)min64(copy_threads, threads - threads / 8);
    arrivals = 0;
    is_serving = true;
    copy_threads_relieve(true);
    pool_start(pool, threads - 1, serve);
}

void loan_begin(struct loan *loan, const struct blas *blas, const struct cpu_speed *cpu) {
    static pthread_once_t registered = PTHREAD_ONCE_INIT;
    last_library = blas->library;
    if (cpu->copy_threads == 1)
        pace_set(false); /* no copy thread would notice that CPUs are free again */
    if (cpu->copy_threads == 1 || current)
        return;
    sigset_t mask = thread_block_signals();
    int in_use = cpus_in_use();
    bool alternates = blas->library == alternating_library && clock_seconds() < alternating_until;
    if (blas->is_openblas && cpu->threads >= cpu->copy_threads &&
        (alternates || in_use + cpus_needed(cpu->copy_threads) > process_cpus()->count)) {
        pthread_once(&registered, register_handlers);
        if (pthread_mutex_trylock(&lock) == 0) {
            if (!current && !is_exiting)
                borrow(loan, blas, cpu->copy_threads, in_use, alternates);
            pthread_mutex_unlock(&lock);
        }
    }
    if (!loan->is_open)
        pace_set(are_cpus_short(in_use, cpu->copy_threads));
    thread_restore_signals(&mask);
}

void loan_note_forwarding(const struct blas *blas) {
    double now = clock_seconds();
    if (blas->library == last_library && now - last_end < AT_ONCE_SECONDS) {
        alternating_library = blas->library;
        alternating_until = now + ALTERNATING_SECONDS;
    }
}

void loan_end(struct loan *loan) {
    last_end = clock_seconds();
    if (!loan->is_open)
        return;
    sigset_t mask = thread_block_signals();
    pthread_mutex_lock(&lock);
    if (current == loan) {
        give_threads_back();
        current = NULL;
    }
    loan->is_open = false;
    pthread_mutex_unlock(&lock);
    thread_restore_signals(&mask);
}
