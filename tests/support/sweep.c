#include "sweep.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "check.h"
#include "probe.h"

enum { FAILED_EARLY = 10, FAILED_LATE, NEVER_FAILED };

/* A stopped agent is waited for, which takes no CPU. */
enum { MOST_AT_ONCE = 16 };

static const struct standin_fault faults[] = {
    [FAULT_ERROR] = {.error = CUDA_ERROR_UNKNOWN},
    [FAULT_NO_MEMORY] = {.error = CUDA_ERROR_OUT_OF_MEMORY},
    [FAULT_STICKY] = {.error = CUDA_ERROR_LAUNCH_FAILED, .sticky = true},
    [FAULT_KILL] = {.signal = SIGKILL},
    [FAULT_STOP] = {.signal = SIGSTOP},
};

static int count_lines(int file) {
    char text[4096];
    ssize_t count = pread(file, text, sizeof text, 0);
    int lines = 0;
    while (count-- > 0)
        lines += text[count] == '\n';
    return lines;
}

static int trial(void (*call_and_verify)(void), struct standin_fault fault, bool from_start) {
    int messages = memfd_create("stderr", 0);
    CHECK(dup2(messages, STDERR_FILENO) >= 0);
    struct standin_state *state = DRIVER(standin_watch)();
    if (!from_start)
        example_run(plain_example("sgemm", 5, 1));
    int64_t up = state->bytes_up, down = state->bytes_down;

    /* The agent is far ahead of the GPU, so a fault that did not wait would find little done. */
    fault.patient = fault.call % 4 != 0;
    fault.call += state->calls;
    state->fault = fault;
    call_and_verify();
    state->fault.call = 0;
    if (!state->faults)
        return NEVER_FAILED;
    pid_t agent = state->agent;

    /* The next call is right too, and the fault is told once at most. In mid-call it is told, and
     * the GPU is used again at once. */
    int64_t launches = state->launches;
    bool told = count_lines(messages) == 1, in_mid_call = state->up_before_fault > up;
    example_run(plain_example("sgemm", 5, 1));
    CHECK(count_lines(messages) <= 1);
    CHECK(!told || !in_mid_call || fault.sticky || state->launches > launches);
    if (fault.signal == SIGSTOP)
        kill(agent, SIGKILL);
    return told && state->down_before_fault > down ? FAILED_LATE : FAILED_EARLY;
}

/* Returns how many faults came after a download. */
static int sweep(void (*call_and_verify)(void), enum fault fault, int step, bool from_start) {
    int at_once = fault == FAULT_STOP ? MOST_AT_ONCE : 1, late = 0;
    struct standin_fault planted = faults[fault];
    planted.call = 1;
    for (bool ended = false; !ended;) {
        pid_t children[MOST_AT_ONCE];
        for (int i = 0; i < at_once; i++, planted.call += step)
            if ((children[i] = fork()) == 0)
                _exit(trial(call_and_verify, planted, from_start));
        for (int i = 0; i < at_once; i++) {
            int status;
            CHECK(waitpid(children[i], &status, 0) == children[i]);
            int outcome = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
            if (outcome < FAILED_EARLY || outcome > NEVER_FAILED)
                printf("fault %d at driver call %d: status %#x\n", fault,
                       (int)planted.call - (at_once - i) * step, status);
            CHECK(outcome >= FAILED_EARLY && outcome <= NEVER_FAILED);
            late += outcome == FAILED_LATE;
            ended |= outcome == NEVER_FAILED;
        }
    }
    return late;
}

void sweep_faults(void (*call_and_verify)(void), enum fault fault, int step, bool from_start) {
    int late;
    while ((late = sweep(call_and_verify, fault, step, from_start)) == 0 && step > 1)
        step /= 2;
    CHECK(late > 0);
    printf("%d faults after the first download\n", late);
    fflush(stdout);
}
