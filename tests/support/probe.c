#include "probe.h"

#include <dirent.h>
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

void *driver_symbol(const char *name) {
    void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    CHECK(symbol);
    return symbol;
}

void log_calls(void) {
    setenv("GPUBLAS_LOG", "calls", 1);
    setenv("GPUBLAS_LOG_FILE", "calls.%p", 1);
}

bool last_call_has(const char *text) {
    char path[32], line[1024] = "";
    snprintf(path, sizeof path, "calls.%d", (int)getpid());
    FILE *log = fopen(path, "r");
    CHECK(log);
    while (fgets(line, sizeof line, log))
        continue;
    fclose(log);
    return strstr(line, text) != NULL;
}

struct example plain_example(const char *routine, int n, uint64_t seed) {
    return (struct example){routine,       .side = 'L', .uplo = 'L', .transa = 'N',
                            .transb = 'N', .diag = 'N', .m = n,      .n = n,
                            .k = n,        .alpha = 2,  .beta = -1,  .seed = seed};
}

void check_route(const char *routine, int n, const char *route) {
    example_run(plain_example(routine, n, (uint64_t)n));
    CHECK(last_call_has(route));
}

pid_t start_child(void (*run)(void)) {
    fflush(stdout);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        run();
        exit(0);
    }
    return child;
}

void wait_for_child(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void in_child(void (*run)(void)) {
    wait_for_child(start_child(run));
}

void in_thread(size_t stack_bytes, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    CHECK(pthread_create(&thread, &attributes, run, argument) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

int count_entries(const char *folder) {
    DIR *directory = opendir(folder);
    CHECK(directory);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

void sleep_milliseconds(int count) {
    struct timespec left = {count / 1000, count % 1000 * 1000000L};
    while (nanosleep(&left, &left) != 0)
        continue;
}
