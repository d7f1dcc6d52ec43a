#include "loan.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cpus.h"
#include "src/base/thread.h"
#include "src/cpu/loader.h"
#include "src/cpu/openmp.h"
#include "src/cpu/pool.h"
#include "src/gpu/copy_threads.h"

/* Borrowed threads that sleep, so that the agent finds a free CPU. */
enum { MOST_SLEEPERS = 2 };

/* A process has one loan at a time. The lock is held only with signals blocked. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct loan *current;
static bool is_from_pool, is_exiting;

static atomic_uint terms; /* odd during a loan */
static atomic_int arrivals, copiers;

static void serve(void *unused) {
    (void)unused;
    unsigned term = terms;
    int place = ++arrivals;
    if (place < copiers)
        copy_threads_stand_in();
    else if (place < copiers + MOST_SLEEPERS)
        while (term % 2 && terms == term)
            thread_sleep_on(&terms, term, 1);
}

static void dismiss(void) {
    if (terms % 2) {
        copy_threads_relieve(false);
        thread_wake(&terms, MOST_SLEEPERS);
    }
    if (is_from_pool)
        pool_finish();
    is_from_pool = false;
}

/* OpenBLAS ends its threads before a fork and at exit, and hangs if they are busy. Its handlers
 * must come after ours, so these are registered again for each pool. */
static _Thread_local int handlers_entered;
static _Thread_local sigset_t mask_at_fork;

static void before_fork(void) {
    if (handlers_entered++ == 0) {
        mask_at_fork = thread_block_signals();
        pthread_mutex_lock(&lock);
        dismiss();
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

/* The kernel counts the threads that want a CPU now, on the whole machine. */
static bool cpus_are_short(int copy_threads) {
    char text[128] = "";
    int file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC), runnable = 0;
    if (file >= 0 && read(file, text, sizeof text - 1) > 0)
        sscanf(text, "%*s %*s %*s %d", &runnable); /* NOLINT(cert-err34-c) */
    if (file >= 0)
        close(file);
    int wanting = runnable - copy_threads_awake() + copy_threads - 1;
    return wanting > process_cpus()->count + copy_threads / 4;
}

static void open_loan(struct loan *loan, int threads, int copy_threads) {
    current = loan;
    loan->is_open = true;
    arrivals = 0;
    copiers = (int)min64(copy_threads, threads - threads / 8);
    terms++;
    copy_threads_relieve(true);
}

/* A region is opened only where the BLAS would have opened it, with as many threads: OpenMP would
 * end those that were left out, and a first region would make a later fork unsafe. And a loan keeps
 * a pool spinning, as only an OpenBLAS would have. */
static void borrow(struct loan *loan, const struct blas *blas, const struct cpu_speed *cpu) {
    struct openmp openmp = openmp_of(blas);
    if (openmp.begin && !openmp.is_inside()) {
        open_loan(loan, cpu->threads, cpu->copy_threads);
        openmp.begin(serve, NULL, (unsigned)cpu->threads);
        loan->end_region = openmp.end;
    } else if (!openmp.begin && blas->is_openblas) {
        struct pool *pool = pool_at_work(register_handlers);
        int threads = pool ? (int)min64(pool_size(pool), cpu->copy_threads + MOST_SLEEPERS) : 0;
        if (threads >= cpu->copy_threads) {
            open_loan(loan, threads, cpu->copy_threads);
            pool_start(pool, threads - 1, serve);
            is_from_pool = true;
        }
    }
}

void loan_begin(struct loan *loan, const struct blas *blas, const struct cpu_speed *cpu) {
    static pthread_once_t registered = PTHREAD_ONCE_INIT;
    if (cpu->copy_threads == 1 || cpu->threads < cpu->copy_threads || terms % 2)
        return;
    sigset_t mask = thread_block_signals();
    if (cpus_are_short(cpu->copy_threads)) {
        pthread_once(&registered, register_handlers);
        if (pthread_mutex_trylock(&lock) == 0) {
            if (!current && !is_exiting)
                borrow(loan, blas, cpu);
            pthread_mutex_unlock(&lock);
        }
    }
    thread_restore_signals(&mask);
}

void loan_end(struct loan *loan) {
    if (!loan->is_open)
        return;
    sigset_t mask = thread_block_signals();
    pthread_mutex_lock(&lock);
    if (current == loan) {
        dismiss();
        if (loan->end_region)
            loan->end_region();
        current = NULL;
    }
    loan->is_open = false;
    pthread_mutex_unlock(&lock);
    thread_restore_signals(&mask);
}
