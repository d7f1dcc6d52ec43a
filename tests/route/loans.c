/* loans SCENARIO: the CPU BLAS's spinning threads make the copies, and come back whatever happens
 * meanwhile. A is protected, so that a handler sees who reads it. */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/support/check.h"
#include "tests/support/probe.h"

enum { N = 192, BYTES = sizeof(double) * N * N };

static double *a, b[N * N], c[N * N];
static const char *blas;
static pthread_t caller;
static atomic_bool is_borrowed;
static void (*in_loan)(void);

/* OpenBLAS's threads yield as they spin. Beside busy processes they would hardly ever be on a CPU,
 * and so not be borrowed. */
__attribute__((visibility("default"))) int sched_yield(void) {
    return pthread_equal(pthread_self(), caller) ? (int)syscall(SYS_sched_yield) : 0;
}

static void multiply_with(__typeof__(dgemm_) *gemm) {
    memset(c, 0, sizeof c);
    gemm("N", "N", &(int){N}, &(int){N}, &(int){N}, &(double){1}, a, &(int){N}, b, &(int){N},
         &(double){1}, c, &(int){N});
    for (int i = 0; i < N * N; i++)
        CHECK(c[i] == N * (i % N));
}

static void multiply_on_cpu(void) {
    multiply_with(dlsym(dlopen(blas, RTLD_NOW), "dgemm_"));
}

static void on_read(int number) {
    (void)number;
    char name[16];
    prctl(PR_GET_NAME, name);
    if (!pthread_equal(pthread_self(), caller) && strcmp(name, "gpublas-copy") != 0 &&
        !atomic_exchange(&is_borrowed, true) && in_loan)
        in_loan();
    sleep_milliseconds(20);
    mprotect(a, BYTES, PROT_READ);
}

/* On a busy machine the threads may be off their CPUs when gpublas looks. */
static bool call_is_on_loan(void) {
    multiply_on_cpu();
    mprotect(a, BYTES, PROT_NONE);
    multiply_with(dgemm_);
    return is_borrowed;
}

static void call_until(void (*action)(void)) {
    in_loan = action;
    is_borrowed = false;
    AWAIT(call_is_on_loan());
    CHECK(last_call_has("route=gpu"));
    multiply_on_cpu();
}

static void spinning_threads_copy(void) {
    for (int i = 0; i < 3; i++)
        call_until(NULL);
}

static void threads_beside_others_are_left_alone(void) {
    call_until(NULL);
    setenv("RUNNABLE_THREADS", "9999", 1);
    is_borrowed = false;
    for (int i = 0; i < 10; i++)
        CHECK(!call_is_on_loan() && last_call_has("route=gpu"));
}

double ddot_(const int *count, const double *x, const int *x_step, const double *y,
             const int *y_step);

static bool is_on_loan_after_a_dot(void) {
    dgemm_("N", "N", &(int){N}, &(int){N}, &(int){N}, &(double){1}, a, &(int){N}, b, &(int){N},
           &(double){0}, c, &(int){N});
    CHECK(ddot_(&(int){N}, b, &(int){1}, b, &(int){1}) == N);
    sleep_milliseconds(50);
    mprotect(a, BYTES, PROT_NONE);
    multiply_with(dgemm_);
    return is_borrowed;
}

static void sleeping_threads_copy_between_cpu_calls(void) {
    setenv("OPENBLAS_THREAD_TIMEOUT", "4", 1);
    setenv("RUNNABLE_THREADS", "1", 1);
    for (int round = 0; round < 3; round++) {
        is_borrowed = false;
        for (int tries = 0; !is_on_loan_after_a_dot(); tries++)
            CHECK(tries < 100);
    }
}

static void pool_is_shut_down(void) {
    call_until(NULL);
    sleep_milliseconds(300);
    int (*shut_down)(void) = dlsym(dlopen(blas, RTLD_NOW), "blas_thread_shutdown_");
    CHECK(shut_down && shut_down() == 0);
    multiply_with(dgemm_);
}

static sem_t cue;

static void give_cue(void) {
    sem_post(&cue);
}

static bool is_child;

static void become_child(void) {
    is_child = true;
}

/* The child lacks the thread that is in a call, and so cannot reach that call's memory. */
__attribute__((visibility("default"))) int skips_leak_check(void) __asm__("__lsan_is_turned_off");

int skips_leak_check(void) {
    return is_child;
}

static void *fork_on_cue(void *unused) {
    sem_wait(&cue);
    in_child(become_child);
    return unused;
}

static void another_thread_forks(void) {
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, fork_on_cue, NULL));
        in_loan = give_cue;
        is_borrowed = false;
        AWAIT(call_is_on_loan());
        pthread_join(thread, NULL);
    }
    multiply_on_cpu();
}

static atomic_bool is_unloaded;

static void *unload_on_cue(void *library) {
    sem_wait(&cue);
    CHECK(dlclose(library) == 0);
    is_unloaded = true;
    return NULL;
}

static void wait_for_unloading(void) {
    give_cue();
    AWAIT(is_unloaded);
}

/* Its threads spin too, from the moment that it is loaded. */
static void another_openblas_is_unloaded(void) {
    const char *path = getenv("OTHER_OPENBLAS");
    call_until(NULL);
    void *library = dlopen(path, RTLD_NOW);
    pthread_t thread;
    CHECK(library && !pthread_create(&thread, NULL, unload_on_cue, library));
    call_until(wait_for_unloading);
    pthread_join(thread, NULL);
    CHECK(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

static void *exit_on_cue(void *unused) {
    (void)unused;
    sem_wait(&cue);
    exit(0);
}

static void another_thread_exits(void) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, exit_on_cue, NULL));
    in_loan = give_cue;
    AWAIT(call_is_on_loan());
    pthread_join(thread, NULL);
}

static void signal_caller(void) {
    pthread_kill(caller, SIGUSR1);
}

static void leave(int number) {
    exit(number != SIGUSR1); /* NOLINT(bugprone-signal-handler): as programs do */
}

static void handler_exits(void) {
    signal(SIGUSR1, leave);
    call_until(signal_caller);
    CHECK(false);
}

static sigjmp_buf back;

static void jump_back(int number) {
    siglongjmp(back, number);
}

static void handler_jumps(void) {
    signal(SIGUSR1, jump_back);
    if (!sigsetjmp(back, 1)) {
        call_until(signal_caller);
        CHECK(false);
    }
    call_until(NULL);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(spinning_threads_copy),
                                                SCENARIO(another_openblas_is_unloaded),
                                                SCENARIO(pool_is_shut_down),
                                                SCENARIO(another_thread_forks),
                                                SCENARIO(another_thread_exits),
                                                SCENARIO(handler_exits),
                                                SCENARIO(handler_jumps),
                                                SCENARIO(sleeping_threads_copy_between_cpu_calls),
                                                SCENARIO(threads_beside_others_are_left_alone)};
    setenv("GPUBLAS_MODE", "gpu", 1);
    log_calls();
    a = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < N * N; i++) {
        a[i] = i % N;
        b[i] = 1;
    }
    CHECK((blas = getenv("GPUBLAS_BLAS")));
    caller = pthread_self();
    sem_init(&cue, 0, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_read}, NULL);
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
