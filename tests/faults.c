/* faults ROUTINE SEED STEP: fails the Nth driver call of one BLAS call, for every STEP-th N, once
 * or for good, with beta zero or not. Each trial is a fresh process, because a failure is final.
 * A ROUTINE such as dgemm_batch stands for a batch. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "support/batch.h"
#include "support/check.h"
#include "support/probe.h"

enum { FAILED_EARLY = 10, FAILED_LATE, NEVER_FAILED };

static struct example example;
static struct batch batch;
static bool is_batch;

static int count_lines(int file) {
    char text[4096];
    ssize_t count = pread(file, text, sizeof text, 0);
    int lines = 0;
    while (count-- > 0)
        lines += text[count] == '\n';
    return lines;
}

static int trial(int64_t calls, CUresult error, bool sticky) {
    int messages = memfd_create("stderr", 0);
    CHECK(dup2(messages, STDERR_FILENO) >= 0);
    DRIVER(standin_fail_after)(calls, error, sticky);
    if (is_batch) {
        batch_call(&batch);
        batch_finish(&batch);
    } else {
        example_call(&example);
        example_verify(&example);
    }
    struct standin_counts counts = DRIVER(standin_counts)();
    if (!counts.failures)
        return NEVER_FAILED;

    /* The next call is right too, and the failure is told once at most. */
    example_run(plain_example("sgemm", 5, 1));
    CUcontext current;
    CHECK(DRIVER(cuCtxGetCurrent)(&current) == CUDA_SUCCESS && !current);
    CHECK(count_lines(messages) == 1 || (count_lines(messages) == 0 && !counts.up_before_failure));
    if (!sticky && counts.up_before_failure)
        CHECK((DRIVER(standin_counts)().launches > counts.launches) ==
              (error == CUDA_ERROR_OUT_OF_MEMORY));
    return counts.down_before_failure ? FAILED_LATE : FAILED_EARLY;
}

static void sweep(int step, CUresult error, bool sticky) {
    int outcome = 0, late = 0, calls = 0;
    for (; outcome != NEVER_FAILED; calls += step) {
        pid_t child = fork();
        if (child == 0)
            _exit(trial(calls, error, sticky));
        int status;
        CHECK(waitpid(child, &status, 0) == child);
        outcome = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        if (outcome < FAILED_EARLY || outcome > NEVER_FAILED)
            printf("driver call %d, error %d, sticky %d: status %#x\n", calls, error, sticky,
                   status);
        CHECK(outcome >= FAILED_EARLY && outcome <= NEVER_FAILED);
        late += outcome == FAILED_LATE;
    }
    CHECK(late > 0);
    printf("%d driver calls; %d failures after the first download\n", calls, late);
    fflush(stdout);
}

int main(int argc, char **argv) {
    CHECK(argc == 4);
    int seed = (int)strtol(argv[2], NULL, 10), step = (int)strtol(argv[3], NULL, 10);
    char *suffix = strstr(argv[1], "_batch");
    if ((is_batch = suffix != NULL))
        *suffix = '\0';
    for (int variant = 0; variant < 2; variant++) {
        example = plain_example(argv[1], 140, (uint64_t)seed);
        example.side = "LR"[seed & 1];
        example.uplo = "LU"[(seed >> 1 & 1) ^ variant];
        example.m = example.side == 'L' ? 270 : 140;
        example.n = example.side == 'L' ? 140 : 270;
        example.k = 20;
        example.beta = variant ? 0 : -2;
        if (is_batch)
            batch_prepare(&batch, argv[1], 60, (uint64_t)seed + (uint64_t)variant);
        else
            example_prepare(&example);
        sweep(step, variant ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN, false);
        sweep(step, CUDA_ERROR_LAUNCH_FAILED, true);
        if (is_batch)
            for (int i = 0; i < batch.count; i++)
                example_free(&batch.members[i]);
        else
            example_free(&example);
    }
    return 0;
}
