#include "job.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "json.h"
#include "src/base/log.h"
#include "src/base/report.h"

static const char *const causes_of_no_call[] = {
    "the program calls no accelerated routine, as when it works on vectors or sparse matrices",
    "its BLAS is linked statically",
    "the link order: another BLAS comes before libgpublas, in LD_PRELOAD or through RTLD_DEEPBIND",
    "it finds its BLAS with dlsym, as Julia does; docs/clients.md has a recipe for Julia",
    "it is setuid, clears its environment, or works in a container or on other machines",
    NULL};

static double seconds(int64_t nanoseconds) {
    return (double)nanoseconds / 1e9;
}

static bool saw_nothing(const struct job *job) {
    return job->ran && job->figures.processes == 0;
}

/* For people */

static void print_times(FILE *file, const struct figures *figures) {
    fprintf(file, "gpublas: the job took %.3f s, of which %.3f s (%.0f%%) in these routines\n",
            seconds(figures->elapsed), seconds(figures->inside),
            100 * seconds(figures->inside) / seconds(figures->elapsed));
    if (figures->on_gpu)
        fprintf(file, "gpublas: calls on the GPU took %.3f s, and %s about %.*f s\n",
                seconds(figures->on_gpu), figures->saved < 0 ? "lost" : "saved",
                fabs(seconds(figures->saved)) < 1 ? 2 : 1, fabs(seconds(figures->saved)));
}

static void print_largest(FILE *file, const struct figures *figures) {
    if (figures->largest_count)
        fprintf(file, "gpublas: %-19s %9s %10s  %-8s  %s\n", "largest on the CPU", "calls",
                "seconds", "why", "shape");
    for (int i = 0; i < figures->largest_count; i++) {
        const struct shape_figures *row = &figures->largest[i];
        fprintf(file, "gpublas:   %-17s %9" PRId64 " %10.3f  %-8s  %s",
                figures->routines[row->shape.routine].name, row->calls,
                seconds(row->time - row->time % 1000000),
                reason_word((enum reason)row->shape.reason), report_sizes(&row->shape).text);
        if (row->shape.batch)
            fprintf(file, " batch=%" PRId64, row->shape.batch);
        fputc('\n', file);
    }
}

void job_print(FILE *file, const struct job *job) {
    const struct figures *figures = &job->figures;
    if (saw_nothing(job)) {
        log_line(file, "no level-3 BLAS or LAPACK call was caught in %.3f s. The likely causes:",
                 seconds(figures->elapsed));
        for (const char *const *cause = causes_of_no_call; *cause; cause++)
            log_line(file, "  - %s", *cause);
        return;
    }
    if (*figures->obstacle.text)
        log_line(file, "no GPU: %s", figures->obstacle.text);
    log_line(file, "summary of %s (calls from %" PRId64 " process%s)", basename(job->program[0]),
             figures->processes, figures->processes == 1 ? "" : "es");
    if (!figures->calls) {
        log_line(file, "the job took %.3f s, and none of its calls returned",
                 seconds(figures->elapsed));
        return;
    }
    report_print_routines(file, figures);
    print_largest(file, figures);
    print_times(file, figures);
}

/* For scripts */

static void write_routine(struct json *json, const struct routine_figures *row) {
    json_open(json, NULL, '{');
    json_text(json, "routine", row->name);
    json_integer(json, "calls", row->calls);
    json_integer(json, "gpu_calls", row->calls_by_reason[REASON_NONE]);
    json_real(json, "seconds", seconds(row->time));
    json_real(json, "flops", row->flops);
    json_real(json, "gpu_flops", row->gpu_flops);
    json_open(json, "why_on_cpu", '{');
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        if (row->calls_by_reason[reason])
            json_integer(json, reason_word(reason), row->calls_by_reason[reason]);
    json_close(json, '}');
    json_close(json, '}');
}

static void write_shape(struct json *json, const char *name, const struct shape_figures *row) {
    json_open(json, NULL, '{');
    json_text(json, "routine", name);
    json_integer(json, "m", row->shape.m);
    json_integer(json, "n", row->shape.n);
    if (report_third_name(&row->shape))
        json_integer(json, report_third_name(&row->shape), row->shape.k);
    if (row->shape.batch)
        json_integer(json, "batch", row->shape.batch);
    json_text(json, "why", reason_word((enum reason)row->shape.reason));
    json_integer(json, "calls", row->calls);
    json_real(json, "seconds", seconds(row->time));
    json_real(json, "flops_each", row->flops);
    json_close(json, '}');
}

static void write_texts(struct json *json, const char *key, const char *const *texts) {
    json_open(json, key, '[');
    for (; texts && *texts; texts++)
        json_text(json, NULL, *texts);
    json_close(json, ']');
}

void job_print_json(FILE *file, const struct job *job) {
    const struct figures *figures = &job->figures;
    struct json *json = &(struct json){file};
    json_open(json, NULL, '{');
    json_text(json, "version", PACKAGE_VERSION);
    write_texts(json, "command", (const char *const *)job->program);
    json_integer_if(json, "exit_status", WIFEXITED(job->status), WEXITSTATUS(job->status));
    json_integer_if(json, "signal", WIFSIGNALED(job->status), WTERMSIG(job->status));
    json_real(json, "seconds", seconds(figures->elapsed));
    json_real(json, "seconds_in_routines", seconds(figures->inside));
    json_real(json, "seconds_on_gpu", seconds(figures->on_gpu));
    json_real(json, "seconds_saved", seconds(figures->saved));
    json_integer(json, "processes", figures->processes);
    json_integer(json, "calls", figures->calls);
    json_text(json, "why_no_gpu", *figures->obstacle.text ? figures->obstacle.text : NULL);
    json_open(json, "routines", '[');
    for (int routine = 0; routine < LEDGER_ROUTINES; routine++)
        if (figures->routines[routine].calls)
            write_routine(json, &figures->routines[routine]);
    json_close(json, ']');
    json_open(json, "largest_on_cpu", '[');
    for (int i = 0; i < figures->largest_count; i++)
        write_shape(json, figures->routines[figures->largest[i].shape.routine].name,
                    &figures->largest[i]);
    json_close(json, ']');
    write_texts(json, "likely_causes", saw_nothing(job) ? causes_of_no_call : NULL);
    json_close(json, '}');
}
