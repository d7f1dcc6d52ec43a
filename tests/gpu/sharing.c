/* Where calls go, and what gpublas takes from the machine. These need the stand-in. */
#include <fenv.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "src/gpu/protocol.h"
#include "tests/support/check.h"
#include "tests/support/probe.h"

enum { COUNTERS = 2 * COUNTER_BYTES }; /* that an open lane always holds */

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

static struct standin_state *state;

/* A call's route does not depend on those before it. */
static void routes_have_no_history(void) {
    for (int i = 0; i < 100; i++)
        check_route("dgemm", 100, "why=small");
    CHECK(state->calls == 0);
    for (int round = 0; round < 2; round++) {
        check_route("dgemm", 700, "route=gpu");
        check_route("dgemm", 100, "why=small");
    }
}

static void weak_fp64_stays_on_cpu(void) {
    setenv("STANDIN_FP64_RATIO", "256", 1);
    check_route("dgemm", 700, "why=small");
    check_route("sgemm", 900, "route=gpu");
}

/* The exact sum, 1 + 2^-80, rounds up only if the program's own BLAS computes it. */
static void directed_rounding_stays_on_cpu(void) {
    enum { N = 700 };
    static double a[N * N] = {1, 0x1p-40}, c[N * N];
    const int n = N;
    const double one = 1, zero = 0;
    dgemm_("T", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
    CHECK(last_call_has("route=gpu") && c[0] == 1);
    fesetround(FE_UPWARD);
    dgemm_("T", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
    CHECK(last_call_has("why=rounding") && c[0] > 1);
}

static void *call_on_gpu(void *unused) {
    (void)unused;
    example_run(plain_example("dgemm", 700, 1));
    return NULL;
}

static pthread_t hold_a_call(void) {
    pthread_t thread;
    state->holds_launches = true;
    CHECK(!pthread_create(&thread, NULL, call_on_gpu, NULL));
    AWAIT(state->is_holding);
    return thread;
}

static void forwarded_calls_never_wait(void) {
    pthread_t thread = hold_a_call();
    check_route("dgemm", 50, "why=small");
    state->holds_launches = false;
    pthread_join(thread, NULL);
    CHECK(last_call_has("route=gpu"));
}

static void hold_and_exit(void) {
    pthread_detach(hold_a_call());
}

static void exit_inside_a_call(void) {
    in_child(hold_and_exit);
    state->holds_launches = false;
    AWAIT(state->memory == 0 && state->pinned == 0);
}

static void no_threads_can_start(void) {
    force_gpu();
    setenv("GPUBLAS_THREADS", "4", 1);
    fails_thread_creation = true;
    check_route("dgemm", 300, "route=gpu");
    CHECK(count_entries("/proc/self/task") == 1);
}

/* The caller is one of them. */
static void check_copy_threads(int expected) {
    force_gpu();
    check_route("dgemm", 300, "route=gpu");
    CHECK(count_entries("/proc/self/task") == expected);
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

static bool copy_thread_mask(cpu_set_t *mask) {
    glob_t names;
    bool found = false;
    CHECK(!glob("/proc/self/task/*/comm", 0, NULL, &names));
    for (size_t i = 0; i < names.gl_pathc && !found; i++) {
        char name[32] = "";
        FILE *file = fopen(names.gl_pathv[i], "r");
        found = file && fgets(name, sizeof name, file) && strcmp(name, "gpublas-copy\n") == 0 &&
                !sched_getaffinity(
                    (pid_t)strtol(names.gl_pathv[i] + strlen("/proc/self/task/"), NULL, 10),
                    sizeof *mask, mask);
        if (file)
            fclose(file);
    }
    globfree(&names);
    return found;
}

static void call_from_cpu(int cpu) {
    pthread_t bound;
    pthread_attr_t attributes;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof one, &one);
    setenv("GPUBLAS_THREADS", "2", 1);
    CHECK(!pthread_create(&bound, &attributes, call_on_gpu, NULL) && !pthread_join(bound, NULL));
}

static void threads_leave_a_bound_caller(void) {
    cpu_set_t all, found;
    CHECK(!sched_getaffinity(0, sizeof all, &all));
    setenv("RUNNABLE_THREADS", "1", 1);
    call_from_cpu(sched_getcpu());
    CHECK(CPU_COUNT(&all) == 1 || (copy_thread_mask(&found) && CPU_EQUAL(&found, &all)));
}

static bool has_cpus_after_call_from(int cpu, int count, cpu_set_t *found) {
    call_from_cpu(cpu);
    return copy_thread_mask(found) && CPU_COUNT(found) == count;
}

static void threads_are_bound_while_cpus_are_short(void) {
    cpu_set_t all, found;
    int cpu = sched_getcpu();
    CHECK(!sched_getaffinity(0, sizeof all, &all));
    if (CPU_COUNT(&all) == 1)
        return;
    setenv("RUNNABLE_THREADS", "9999", 1);
    AWAIT(has_cpus_after_call_from(cpu, 1, &found));
    CHECK(!CPU_ISSET(cpu, &found));
    setenv("RUNNABLE_THREADS", "1", 1);
    AWAIT(has_cpus_after_call_from(cpu, CPU_COUNT(&all), &found));
}

/* OpenMP binds this thread as it is loaded. */
static void threads_use_all_openmp_places(void) {
    cpu_set_t all, found;
    CHECK(!sched_getaffinity(0, sizeof all, &all));
    setenv("OMP_PROC_BIND", "true", 1);
    setenv("RUNNABLE_THREADS", "1", 1);
    unsetenv("OPENBLAS_NUM_THREADS");
    CHECK(dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL));
    CHECK(!sched_getaffinity(0, sizeof found, &found) && CPU_COUNT(&found) == 1);
    force_gpu();
    call_on_gpu(NULL);
    CHECK(CPU_COUNT(&all) == 1 || (copy_thread_mask(&found) && CPU_EQUAL(&found, &all)));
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
    AWAIT(state->memory == COUNTERS && count_entries("/proc/self/task") == 1);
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
    CHECK(state->peak_memory <= 9 * MIB / 2 + COUNTERS);
}

static void full_gpu_affects_one_call(void) {
    force_gpu();
    state->taken_by_others = 4095 * MIB;
    check_route("dgemm", 300, "why=memory");
    state->taken_by_others = 0;
    check_route("dgemm", 300, "route=gpu");
}

static bool small_call_gets_gpu(void) {
    example_run(plain_example("dgemm", 20, 1));
    return last_call_has("route=gpu");
}

static void gpu_without_room_for_a_context_is_tried_again(void) {
    force_gpu();
    state->taken_by_others = 4096 * MIB;
    check_route("dgemm", 20, "why=no-gpu");
    state->taken_by_others = 0;
    AWAIT(small_call_gets_gpu());
}

static void gpu_that_keeps_failing_is_tried_again(void) {
    force_gpu();
    for (int failures = 0; failures < 2; failures++) {
        CHECK(small_call_gets_gpu());
        state->fault = (struct standin_fault){state->calls + 1, .signal = SIGKILL};
        check_route("dgemm", 20, "why=failed");
    }
    AWAIT(small_call_gets_gpu());
    CHECK(state->contexts == 3);
}

static void small_calls_keep_no_large_memory(void) {
    force_gpu();
    CHECK(small_call_gets_gpu());
    int64_t small = state->memory;
    check_route("dgemm", 1000, "route=gpu");
    CHECK(state->memory > 2 * small);
    AWAIT(small_call_gets_gpu() && state->memory <= small);
}

static void threads_share_the_memory_limit(void) {
    pthread_t threads[3];
    force_gpu();
    setenv("GPUBLAS_MEMORY", "6M", 1);
    for (int i = 0; i < COUNT(threads); i++)
        CHECK(!pthread_create(&threads[i], NULL, call_on_gpu, NULL));
    for (int i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    CHECK(state->bytes_down >= COUNT(threads) * (int64_t)sizeof(double[700][700]));
    CHECK(state->peak_memory > 3 * MIB &&
          state->peak_memory <= 6 * MIB + COUNT(threads) * (int64_t)COUNTERS);
}

static void visible_gpus_are_followed(void) {
    force_gpu();
    CHECK(small_call_gets_gpu());
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("STANDIN_DEVICES", "0", 1);
    check_route("dgemm", 20, "why=no-gpu");
}

static void deep_products_split_k(void) {
    force_gpu();
    struct example example = plain_example("dgemm", 50, 1);
    example.k = 2000;
    example_run(example);
    CHECK(state->split_launches > 0);
}

static long resident_pages(void) {
    char text[128];
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtol(strchr(text, ' '), NULL, 10);
}

/* C lies in the middle of untouched memory. That also lies between its columns, with `padding`, and
 * between the members of a batch, with `gap`. */
static void check_fresh_result(int members, int padding, int gap) {
    enum { M = 2048, N = 2100, PAGE = 4096, MARGIN = 5 << 20 };
    static double a[N];
    static unsigned char resident[32768];
    const int n = N / members, ldc = M + padding, stride = n * ldc + gap;
    size_t bytes = sizeof(double) * (size_t)members * (size_t)stride + 2 * (size_t)MARGIN;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, bytes, MADV_NOHUGEPAGE); /* whatever the system's default */
    double *c = (double *)(pages + MARGIN);
    for (int i = 0; i < N; i++)
        a[i] = i;
    if (members == 1)
        dgemm_("N", "N", &(int){M}, &n, &(int){1}, &(double){1}, a, &(int){M}, a, &(int){1},
               &(double){0}, c, &ldc);
    else
        cblas_dgemm_batch_strided(102, 111, 111, M, n, 1, 1, a, M, 0, a, 1, n, 0, c, ldc, stride,
                                  members);
    CHECK(last_call_has("route=gpu") && !mincore(pages, bytes, resident));
    size_t count = 0;
    for (size_t page = 0; page < bytes / PAGE; page++)
        count += resident[page] & 1;
    CHECK(count == sizeof(double[M][N]) / PAGE);
    for (long j = 0; j < N; j++)
        for (long i = 0; i < M; i++)
            CHECK(c[i + j % n * ldc + j / n * stride] == (double)(i * j));
    munmap(pages, bytes);
}

static void fresh_results_get_only_their_own_pages(void) {
    force_gpu();
    setenv("GPUBLAS_THREADS", "2", 1);
    check_fresh_result(1, 0, 0);
    check_fresh_result(1, 512, 0);
    check_fresh_result(3, 0, 0);
    check_fresh_result(3, 0, 4096);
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
        memory = state->memory;
    }
    CHECK(state->launches == 30000 && state->peak_memory == memory);
    CHECK(count_entries("/proc/self/task") == threads && count_entries("/proc/self/fd") == files);
    CHECK(resident_pages() - pages < 64);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(routes_have_no_history),
        SCENARIO(weak_fp64_stays_on_cpu),
        SCENARIO(forwarded_calls_never_wait),
        SCENARIO(exit_inside_a_call),
        SCENARIO(no_threads_can_start),
        SCENARIO(threads_follow_the_blas),
        SCENARIO(threads_follow_the_setting),
        SCENARIO(threads_follow_the_affinity),
        SCENARIO(idle_gives_memory_back),
        SCENARIO(memory_is_half_of_what_is_free),
        SCENARIO(full_gpu_affects_one_call),
        SCENARIO(deep_products_split_k),
        SCENARIO(fresh_results_get_only_their_own_pages),
        SCENARIO(resources_stay_flat),
        SCENARIO(directed_rounding_stays_on_cpu),
        SCENARIO(threads_leave_a_bound_caller),
        SCENARIO(threads_are_bound_while_cpus_are_short),
        SCENARIO(threads_use_all_openmp_places),
        SCENARIO(gpu_without_room_for_a_context_is_tried_again),
        SCENARIO(gpu_that_keeps_failing_is_tried_again),
        SCENARIO(small_calls_keep_no_large_memory),
        SCENARIO(threads_share_the_memory_limit),
        SCENARIO(visible_gpus_are_followed)};
    log_calls();
    state = DRIVER(standin_watch)();
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
