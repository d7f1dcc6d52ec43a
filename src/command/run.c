/* gpublas run. Without --report it becomes the program. With it, it stays as the program's
 * parent, because only something outside can tell that no call was caught. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "src/base/log.h"
#include "src/gpu/rendezvous.h"

enum { EXIT_OURS = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 }; /* as env's */

static const char nothing_caught[] =
    "gpublas: no level-3 BLAS call was caught. The likely causes:\n"
    "gpublas:   - the program multiplies no matrices, or only matrices by vectors\n"
    "gpublas:   - its work is inside LAPACK (solve, chol, svd), which OpenBLAS and MKL do "
    "themselves\n"
    "gpublas:   - its BLAS is linked statically, or reached through dlsym, as Julia's is\n"
    "gpublas:   - it is setuid, clears its environment, or does its work on other machines\n";

static int become(char **program) {
    execvp(program[0], program);
    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    log_warning("cannot run %s: %s", program[0], strerror(errno));
    return status;
}

/* Passes on what was sent to us. The terminal's signals reach the program by themselves. */
static int wait_for(pid_t child, const sigset_t *signals) {
    for (;;) {
        siginfo_t received;
        int status;
        if (sigwaitinfo(signals, &received) < 0)
            continue;
        if (received.si_signo == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return status;
        if (received.si_code <= SI_USER && received.si_pid != child)
            kill(child, received.si_signo);
    }
}

static int is_log(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

/* Each process that called BLAS has left a file named by its id. Returns how many there were. */
static int print_and_remove_logs(const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_log, versionsort);
    int directory = open(folder, O_RDONLY | O_DIRECTORY);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char table[8192];
        int file = openat(directory, name, O_RDONLY);
        ssize_t bytes = read(file, table, sizeof table);
        if (bytes > 0)
            fwrite(table, 1, (size_t)bytes, stderr);
        else
            log_warning("process %s called BLAS, but did not end through exit and so left no "
                        "summary; GPUBLAS_LOG=calls shows its calls",
                        name);
        close(file);
        unlinkat(directory, name, 0);
    }
    close(directory);
    rmdir(folder);
    return count;
}

static int end_like(int status) {
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the program's core file is the useful one */
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    return 128 + WTERMSIG(status);
}

static int supervise(char **program) {
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_MAX], pattern[PATH_MAX + 4];
    snprintf(folder, sizeof folder, "%s/gpublas-XXXXXX",
             temporary && *temporary == '/' ? temporary : "/tmp");
    bool *never_ran = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (never_ran == MAP_FAILED || !mkdtemp(folder)) {
        log_warning("cannot create %s: %s", folder, strerror(errno));
        return EXIT_OURS;
    }
    snprintf(pattern, sizeof pattern, "%s/%%p", folder);
    setenv("GPUBLAS_LOG_FILE", pattern, 1);

    /* Stop signals keep their effect on us, so that the shell sees the whole job stop. */
    sigset_t signals, original;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, &original);
    void (*child_disposition)(int) = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
        signal(SIGCHLD, child_disposition);
        sigprocmask(SIG_SETMASK, &original, NULL);
        int status = become(program);
        *never_ran = true;
        _exit(status);
    }
    if (child < 0)
        log_warning("cannot start %s: %s", program[0], strerror(errno));

    int status = child < 0 ? W_EXITCODE(EXIT_OURS, 0) : wait_for(child, &signals);
    if (print_and_remove_logs(folder) == 0 && child > 0 && !*never_ran)
        fputs(nothing_caught, stderr);
    return end_like(status);
}

int command_run(char **program, bool report) {
    if (!set_preload())
        return EXIT_OURS;
    rendezvous_ahead();
    if (!report)
        return become(program);
    setenv("GPUBLAS_LOG", "summary", 1);
    const char *own_log = getenv("GPUBLAS_LOG_FILE");
    return own_log && *own_log ? become(program) : supervise(program);
}
