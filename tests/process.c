/* Living in someone else's process. These hold on the stand-in and on a real GPU. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <xmmintrin.h>

#include "support/check.h"
#include "support/probe.h"

enum { N = 200 };

static atomic_int calls_made;
static atomic_bool stop;

static void *call_random_routines(void *seed) {
    for (uint64_t i = 0; i < 12; i++) {
        uint64_t own = *(uint64_t *)seed * 100 + i;
        example_run(example_random(example_routines[own % 43], N, own));
    }
    return NULL;
}

static void many_threads(void) {
    pthread_t threads[6];
    uint64_t seeds[] = {1, 2, 3, 4, 5, 6};
    for (int i = 0; i < COUNT(threads); i++)
        CHECK(!pthread_create(&threads[i], NULL, call_random_routines, &seeds[i]));
    for (int i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    check_route("dgemm", N, "route=gpu");
}

static void check_in_child(const char *route) {
    pid_t child = fork();
    if (child == 0) {
        check_route("dgemm", N, route);
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_before_and_after(void) {
    check_in_child("route=gpu");
    check_route("dgemm", N, "route=gpu");
    check_in_child("why=forked");
    check_route("dgemm", N, "route=gpu");
}

/* With beta = 0 every call gives the same C, so the thread spends all its time in calls. */
static void *keep_calling(void *unused) {
    (void)unused;
    struct example example = plain_example("dgemm", N, 1);
    example.beta = 0;
    example_prepare(&example);
    for (; !stop; calls_made++)
        example_call(&example);
    example_verify(&example);
    example_free(&example);
    return NULL;
}

static pthread_t start_calling(void) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, keep_calling, NULL));
    while (calls_made < 2)
        sleep_milliseconds(1);
    return thread;
}

static void fork_during_calls(void) {
    pthread_t thread = start_calling();
    for (int i = 0; i < 8; i++)
        check_in_child("why=forked");
    stop = true;
    pthread_join(thread, NULL);
    CHECK(last_call_has("route=gpu"));
}

static void exit_during_calls(void) {
    pthread_detach(start_calling());
    CHECK(last_call_has("route=gpu"));
    exit(0);
}

static void call_late(void) {
    check_route("dgemm", N, "why=exiting");
}

static void call_at_exit(void) {
    atexit(call_late);
    check_route("dgemm", N, "route=gpu");
}

static void cancelled_caller(void) {
    pthread_t thread = start_calling();
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    check_route("dgemm", N, "route=gpu");
}

static atomic_int signals_here, signals_elsewhere;

static void count_signal(int number) {
    (void)number;
    (*(gettid() == getpid() ? &signals_here : &signals_elsewhere))++;
}

static void signal_storm(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; i < 20; i++)
        check_route("dgemm", N + i, "route=gpu");
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    CHECK(signals_here > 0 && signals_elsewhere == 0);
}

/* Rounding up and flushing to zero must neither be lost nor leak into the result. */
static void thread_state_is_kept(void) {
    struct example examples[2];
    for (int odd = 0; odd < 2; odd++) {
        examples[odd] = plain_example("sgemm", N, 1);
        examples[odd].data = REALS;
        example_prepare(&examples[odd]);
        sigset_t mask;
        sigemptyset(&mask);
        sigaddset(&mask, SIGUSR1);
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
        unsigned normal = _mm_getcsr(),
                 chosen = odd ? _MM_MASK_MASK | _MM_ROUND_UP | _MM_FLUSH_ZERO_ON : _MM_MASK_MASK;
        _mm_setcsr(chosen);
        errno = EDOM;
        example_call(&examples[odd]);
        CHECK(_mm_getcsr() == chosen && errno == EDOM);
        _mm_setcsr(normal);
        pthread_sigmask(SIG_SETMASK, NULL, &mask);
        for (int number = 1; number < SIGRTMIN - 2; number++)
            CHECK(sigismember(&mask, number) == (number == SIGUSR1));
    }
    CHECK(last_call_has("route=gpu"));
    CHECK(memcmp(examples[0].c.data, examples[1].c.data, examples[0].c.bytes) == 0);
    example_free(&examples[0]);
    example_free(&examples[1]);
}

static void program_uses_cuda(void) {
    CUcontext own, current;
    CHECK(!DRIVER(cuInit)(0));
    check_route("dgemm", N, "route=gpu");
    CHECK(!DRIVER(cuCtxGetCurrent)(&current) && !current);
    for (int round = 0; round < 2; round++) {
        CHECK(!DRIVER(cuDevicePrimaryCtxRetain)(&own, 0) && !DRIVER(cuCtxPushCurrent_v2)(own));
        check_route("dgemm", N, "route=gpu");
        CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
        CHECK(!DRIVER(cuThreadExchangeStreamCaptureMode)(&mode) &&
              mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
        CHECK(!DRIVER(cuCtxPopCurrent_v2)(&current) && current == own);
        CHECK(!DRIVER(cuDevicePrimaryCtxReset_v2)(0));
        if (round == 0) /* the program revives the context once, and leaves it to us once */
            CHECK(!DRIVER(cuDevicePrimaryCtxRetain)(&own, 0));
        check_route("dgemm", N, "route=gpu");
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(many_threads),      SCENARIO(fork_before_and_after), SCENARIO(fork_during_calls),
        SCENARIO(exit_during_calls), SCENARIO(call_at_exit),          SCENARIO(cancelled_caller),
        SCENARIO(signal_storm),      SCENARIO(thread_state_is_kept),  SCENARIO(program_uses_cuda)};
    setenv("GPUBLAS_MODE", "gpu", 1);
    log_calls();
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
