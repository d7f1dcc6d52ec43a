#include "job.h"

#include <string.h>
#include <sys/wait.h>

#include "src/base/figures.h"
#include "src/base/log.h"

static const char *const causes_of_no_call[] = {
    "the program calls no accelerated routine, as when it works on vectors or sparse matrices",
    "its BLAS is linked statically",
    "the link order: another BLAS comes before libgpublas, in LD_PRELOAD or through RTLD_DEEPBIND",
    "it finds its BLAS with dlsym, as Julia does; docs/clients.md has a recipe for Julia",
    "it is setuid, clears its environment, or works in a container or on other machines",
    NULL};

static bool saw_nothing(const struct job *job) {
    return job->ran && job->figures.processes == 0;
}

void job_print(FILE *file, const struct job *job) {
    const struct figures *figures = &job->figures;
    if (saw_nothing(job)) {
        log_line(file, "no level-3 BLAS or LAPACK call was caught in %.3f s. The likely causes:",
                 in_seconds(figures->elapsed));
        for (const char *const *cause = causes_of_no_call; *cause; cause++)
            log_line(file, "  - %s", *cause);
        return;
    }
    figures_print_heading(file, figures, basename(job->program[0]));
    if (!figures->calls) {
        log_line(file, "the job took %.3f s, and none of its calls returned",
                 in_seconds(figures->elapsed));
        return;
    }
    figures_print(file, figures, "the job");
}

static void write_texts(struct json *json, const char *key, const char *const *texts) {
    json_open(json, key, '[');
    for (; texts && *texts; texts++)
        json_text(json, NULL, *texts);
    json_close(json, ']');
}

void job_print_json(FILE *file, const struct job *job) {
    struct json *json = &(struct json){file};
    json_open(json, NULL, '{');
    json_text(json, "version", PACKAGE_VERSION);
    write_texts(json, "command", (const char *const *)job->program);
    json_integer_if(json, "exit_status", WIFEXITED(job->status), WEXITSTATUS(job->status));
    json_integer_if(json, "signal", WIFSIGNALED(job->status), WTERMSIG(job->status));
    figures_write(json, &job->figures);
    write_texts(json, "likely_causes", saw_nothing(job) ? causes_of_no_call : NULL);
    json_close(json, '}');
}
