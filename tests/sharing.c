/* When CUDA starts, and what gpublas takes from the machine. These need the stand-in. */
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include "support/check.h"
#include "support/probe.h"

static bool fails_thread_creation;

__attribute__((visibility("default"))) int pthread_create(pthread_t *thread,
                                                          const pthread_attr_t *attr,
                                                          void *(*start_routine)(void *),
                                                          void *arg) {
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return fails_thread_creation ? 11 : real(thread, attr, start_routine, arg);
}

static void force_gpu(void) {
    setenv("GPUBLAS_MODE", "gpu", 1);
}

static bool cuda_is_loaded(void) {
    return dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != NULL;
}

/* Returns the number of calls that it took. */
static int call_until_started(int n) {
    struct example example = plain_example("dgemm", n, 1);
    example.beta = 0;
    example_prepare(&example);
    int calls = 0;
    do {
        CHECK(!cuda_is_loaded() && ++calls < 1000);
        example_call(&example);
    } while (last_call_has("why=not-started"));
    example_verify(&example);
    example_free(&example);
    return calls;
}

/* On one thread a call of n = 700 is modelled to lose between 5 and 17 ms. */
static void cuda_starts_when_it_pays(void) {
    for (int i = 0; i < 100; i++)
        check_route("dgemm", 100, "why=small");
    int calls = call_until_started(700);
    CHECK(calls > 20 && calls < 100 && last_call_has("route=gpu"));
    check_route("dgemm", 500, "route=gpu");
    check_route("dgemm", 100, "why=small");
}

static void weak_fp64_stays_on_cpu(void) {
    setenv("STANDIN_FP64_RATIO", "256", 1);
    call_until_started(700);
    CHECK(last_call_has("why=small"));
    check_route("sgemm", 700, "route=gpu");
}

/* The exact sum, 1 + 2^-80, rounds up only if the program's own BLAS computes it. */
static void directed_rounding_stays_on_cpu(void) {
    enum { N = 500 };
    static double a[N * N] = {1, 0x1p-40}, c[N * N];
    const int n = N;
    const double one = 1, zero = 0;
    call_until_started(700);
    dgemm_("T", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
    CHECK(last_call_has("route=gpu") && c[0] == 1);
    fesetround(FE_UPWARD);
    dgemm_("T", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
    CHECK(last_call_has("why=rounding") && c[0] > 1);
}

static void *call_beside(void *unused) {
    (void)unused;
    check_route("dgemm", 50, "why=small");
    return NULL;
}

static bool hook_ran;

static void wait_for_other_caller(void) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, call_beside, NULL) && !pthread_join(thread, NULL));
    hook_ran = true;
}

/* The other thread's call must end while this one is held inside the driver. */
static void forwarded_calls_never_wait(void) {
    call_until_started(700);
    DRIVER(standin_on_launch)(wait_for_other_caller);
    check_route("dgemm", 500, "route=gpu");
    CHECK(hook_ran);
}

static void exit_now(void) {
    exit(0);
}

static void exit_inside_a_call(void) {
    force_gpu();
    DRIVER(standin_on_launch)(exit_now);
    example_run(plain_example("dgemm", 200, 1));
    CHECK(!"the process has ended");
}

static void no_threads_can_start(void) {
    force_gpu();
    setenv("GPUBLAS_THREADS", "4", 1);
    fails_thread_creation = true;
    check_route("dgemm", 300, "route=gpu");
    CHECK(count_entries("/proc/self/task") == 1 && DRIVER(standin_counts)().memory == 0);
}

/* Beside the copy threads, which include the caller, one thread gives memory back. */
static void check_copy_threads(int expected) {
    force_gpu();
    check_route("dgemm", 300, "route=gpu");
    CHECK(count_entries("/proc/self/task") == expected + 1);
}

static void threads_follow_the_blas(void) {
    check_copy_threads(1);
}

static void threads_follow_the_setting(void) {
    cpu_set_t mask;
    CHECK(!sched_getaffinity(0, sizeof mask, &mask));
    setenv("GPUBLAS_THREADS", "2", 1);
    check_copy_threads(CPU_COUNT(&mask) > 1 ? 2 : 1);
}

static void threads_follow_the_affinity(void) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    CHECK(!sched_setaffinity(0, sizeof mask, &mask));
    setenv("GPUBLAS_THREADS", "8", 1);
    check_copy_threads(1);
}

static long context_switches(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void idle_gives_memory_back(void) {
    force_gpu();
    setenv("GPUBLAS_THREADS", "2", 1);
    check_route("dgemm", 300, "route=gpu");
    for (int waits = 0; DRIVER(standin_counts)().memory > 0; waits++) {
        CHECK(waits < 600);
        sleep_milliseconds(100);
    }
    long switches = context_switches();
    clock_t used = clock();
    sleep_milliseconds(500);
    CHECK(context_switches() - switches < 5 && clock() - used < CLOCKS_PER_SEC / 20);
    check_route("dgemm", 300, "route=gpu");
}

static void memory_is_half_of_what_is_free(void) {
    force_gpu();
    setenv("STANDIN_FREE_MIB", "9", 1);
    check_route("dgemm", 600, "route=gpu");
    CHECK(DRIVER(standin_counts)().peak_memory <= (9 << 20) / 2);
}

static void full_gpu_affects_one_call(void) {
    force_gpu();
    setenv("STANDIN_FREE_MIB", "1", 1);
    check_route("dgemm", 300, "why=memory");
    setenv("STANDIN_FREE_MIB", "100", 1);
    check_route("dgemm", 300, "route=gpu");
}

static void deep_products_split_k(void) {
    force_gpu();
    struct example example = plain_example("dgemm", 100, 1);
    example.k = 2000;
    example_run(example);
    CHECK(DRIVER(standin_counts)().split_launches > 0);
}

static long resident_pages(void) {
    char text[128];
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtol(strchr(text, ' '), NULL, 10);
}

static void resources_stay_flat(void) {
    static double a[25 * 25], c[25 * 25], one = 1;
    long pages = 0, threads = 0, files = 0, memory = 0;
    force_gpu();
    setenv("GPUBLAS_THREADS", "2", 1);
    for (int i = 0; i < 25 * 25; i++)
        a[i] = 1;
    for (int i = 0; i < 10000; i++) {
        int m = 1 + i % 25, n = 1 + i / 25 % 25, k = 1 + i / 625;
        c[0] = 0;
        dgemm_("N", "N", &m, &n, &k, &one, a, &m, a, &k, &one, c, &m);
        CHECK(c[0] == k);
        if (i != 1000)
            continue;
        pages = resident_pages();
        threads = count_entries("/proc/self/task");
        files = count_entries("/proc/self/fd");
        memory = DRIVER(standin_counts)().memory;
    }
    CHECK(DRIVER(standin_counts)().launches == 30000 &&
          DRIVER(standin_counts)().peak_memory == memory);
    CHECK(count_entries("/proc/self/task") == threads && count_entries("/proc/self/fd") == files);
    CHECK(resident_pages() - pages < 64);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(cuda_starts_when_it_pays),   SCENARIO(weak_fp64_stays_on_cpu),
        SCENARIO(forwarded_calls_never_wait), SCENARIO(exit_inside_a_call),
        SCENARIO(no_threads_can_start),       SCENARIO(threads_follow_the_blas),
        SCENARIO(threads_follow_the_setting), SCENARIO(threads_follow_the_affinity),
        SCENARIO(idle_gives_memory_back),     SCENARIO(memory_is_half_of_what_is_free),
        SCENARIO(full_gpu_affects_one_call),  SCENARIO(deep_products_split_k),
        SCENARIO(resources_stay_flat),        SCENARIO(directed_rounding_stays_on_cpu)};
    log_calls();
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
