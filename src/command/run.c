/* gpublas run. Unless asked for a report it becomes the program. For a report it stays as the
 * program's parent, and reads the ledger that the job's processes share. */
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
#include "job.h"
#include "src/base/log.h"
#include "src/base/settings.h"
#include "src/base/thread.h"
#include "src/gpu/rendezvous.h"

enum { EXIT_OURS = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 }; /* as env's */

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

/* Runs the job to its end, and leaves signals blocked. */
static void supervise(struct job *job) {
    char **program = job->program;
    job->status = W_EXITCODE(EXIT_OURS, 0);
    bool *never_ran = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    /* Stop signals keep their effect on us, so that the shell sees the whole job stop. */
    sigset_t signals, original;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, &original);
    void (*child_disposition)(int) = signal(SIGCHLD, SIG_DFL);
    pid_t child = never_ran == MAP_FAILED ? -1 : fork();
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
    else
        job->status = wait_for(child, &signals);
    job->ran = child > 0 && !*never_ran;
}

/* False if there could be no ledger, and so the job was not started. */
static bool run_with_ledger(struct job *job) {
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder == '/' ? folder : "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gpublas-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC);
    struct ledger *ledger = file < 0 ? NULL : ledger_create(file, clock_nanoseconds());
    if (ledger) {
        setenv("GPUBLAS_LEDGER", path, 1);
        supervise(job);
        ledger_read(ledger, clock_nanoseconds(), &job->figures);
    } else {
        log_warning("cannot create a file in %s: %s; set TMPDIR to another folder", folder,
                    strerror(errno));
    }
    if (file >= 0) {
        close(file);
        unlink(path);
    }
    return ledger;
}

/* In one write, because other jobs may share the log. */
static void log_job(const struct job *job) {
    char *text = NULL;
    size_t count = 0;
    FILE *file = open_memstream(&text, &count);
    if (!file)
        return;
    job_print(file, job);
    if (fclose(file) == 0)
        log_write(text, count);
    free(text);
}

static bool write_json(FILE *file, const struct job *job) {
    job_print_json(file, job);
    bool failed = ferror(file);
    return fclose(file) == 0 && !failed;
}

static FILE *open_json(const char *name) {
    int file = strcmp(name, "-") == 0 ? STDOUT_FILENO : log_open(name, O_TRUNC);
    return file < 0 ? NULL : fdopen(file, "a");
}

static int cannot_write(const char *name) {
    log_warning("cannot write %s: %s", name, strerror(errno));
    return EXIT_OURS;
}

/* OpenBLAS's threads spin for 2^28 clock ticks after each call. NumPy and SciPy each bring their
 * own, and for that tenth of a second either's stall the other's calls, and our copies. With less
 * than 2^25, waking them again would cost more than a few hundredths of the pause. */
static void shorten_spins(void) {
    if (settings()->mode != MODE_CPU)
        setenv("OPENBLAS_THREAD_TIMEOUT", "25", 0);
}

int command_run(char **program, bool report, const char *json) {
    if (!set_preload())
        return EXIT_OURS;
    FILE *json_file = json ? open_json(json) : NULL;
    if (json && !json_file)
        return cannot_write(json);
    settings_warn_for_job();
    shorten_spins();
    rendezvous_ahead();
    if (!report && !json)
        return become(program);

    static struct job job;
    job.program = program;
    if (!run_with_ledger(&job))
        return EXIT_OURS;
    if (report && job.ran)
        log_job(&job);
    if (json && !write_json(json_file, &job)) {
        int status = cannot_write(json);
        if (job.status == 0)
            return status;
    }
    return end_like(job.status);
}
