/* reap COMMAND...: runs a test as the parent of all that it orphans. It ends those processes
 * afterwards, and fails if an agent crashed, which a caller would cover up by using the CPU. */
#include <dirent.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "src/gpu/protocol.h"
#include "tests/support/check.h"

/* What follows the process id in its stat file. */
static const char *describe(long process) {
    static char text[128];
    snprintf(text, sizeof text, "/proc/%ld/stat", process);
    FILE *file = fopen(text, "r");
    bool known = file && fgets(text, sizeof text, file) && strchr(text, ')');
    if (file)
        fclose(file);
    return known ? strchr(text, '(') : "() ? 0";
}

static void kill_children(void) {
    DIR *processes = opendir("/proc");
    CHECK(processes);
    for (struct dirent *entry; (entry = readdir(processes));) {
        long process = strtol(entry->d_name, NULL, 10);
        if (process > 0 && strtol(strrchr(describe(process), ')') + 4, NULL, 10) == getpid())
            kill((pid_t)process, SIGKILL);
    }
    closedir(processes);
}

static bool crashed(const siginfo_t *end) {
    return end->si_code == CLD_EXITED ? end->si_status != 0 && end->si_status != AGENT_GAVE_UP
                                      : end->si_status != SIGKILL;
}

static pid_t test;

/* A test that is interrupted leaves nothing behind either. */
static void pass_on(int signal) {
    kill(test, signal);
}

int main(int argc, char **argv) {
    CHECK(argc > 1 && !prctl(PR_SET_CHILD_SUBREAPER, 1));
    test = fork();
    if (test == 0)
        CHECK(!execvp(argv[1], argv + 1));
    signal(SIGTERM, pass_on);
    signal(SIGINT, pass_on);
    int status = -1, crashes = 0;
    for (siginfo_t end; waitid(P_ALL, 0, &end, WEXITED | WNOWAIT) == 0;) {
        if (end.si_pid == test)
            status = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
        else if (strstr(describe(end.si_pid), "(gpublas-agent)") && crashed(&end))
            crashes += printf("failed: an agent ended with %d\n", end.si_status) > 0;
        waitpid(end.si_pid, NULL, 0);
        if (status >= 0)
            kill_children();
    }
    return crashes ? 1 : status;
}
