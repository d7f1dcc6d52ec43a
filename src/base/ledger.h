/* Adds up the counts and times of calls. A ledger holds no pointer and no lock, so a job's
 * processes can share one in a mapped file, any of them may die at any point, and it can be read
 * meanwhile. */
#ifndef GPUBLAS_LEDGER_H
#define GPUBLAS_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

#include "obstacle.h"
#include "range.h"
#include "reason.h"

enum { LEDGER_ROUTINES = 448, LEDGER_NAME_BYTES = 24, LEDGER_LARGEST = 10 };
enum { LEDGER_OTHERS = 512 }; /* different routines that are not accelerated */

/* m * n * k of a product of order 64. A smaller call takes not much longer than recording it. */
enum { TINY_VOLUME = 1 << 18 };

/* What a routine calls its third size. */
enum third_size { THIRD_NONE, THIRD_K, THIRD_NRHS };

struct call_shape {
    int64_t routine; /* a small number that stands for the name */
    int64_t m, n, k;
    int64_t third;  /* an enum third_size */
    int64_t batch;  /* 0 unless it is one */
    int64_t reason; /* an enum reason */
};

struct call_record {
    const char *name;
    struct call_shape shape;
    double flops;
    double cpu_seconds; /* an estimate; only if the call ran on the GPU */
    int64_t started, ended;
    bool used_copy; /* of an input, kept on the device from earlier calls */

    /* Of a call on the GPU: the time since its thread's last one, up to `cpu_seconds`. Workers'
     * short calls seldom meet there, where their long ones on the CPU would. */
    int64_t lead;
};

enum obstacle_kind { OBSTACLE_TO_GPU, OBSTACLE_TO_KEEPING, OBSTACLE_COUNT };

/* What a ledger says at one moment. */
struct figures {
    int64_t calls, processes;
    int64_t elapsed; /* all times are nanoseconds */
    int64_t inside;  /* while at least one call was under way */
    int64_t on_gpu;  /* and one on the GPU */
    int64_t saved;   /* an estimate, which may be negative */
    struct obstacle obstacles[OBSTACLE_COUNT];
    struct routine_figures {
        char name[LEDGER_NAME_BYTES];
        int64_t calls, kept_calls, calls_by_reason[REASON_COUNT];
        int64_t time; /* summed over the calls */
        double flops, gpu_flops;
    } routines[LEDGER_ROUTINES];
    int largest_count;
    struct shape_figures {
        struct call_shape shape;
        double flops; /* of one call */
        int64_t calls, time;
    } largest[LEDGER_LARGEST]; /* of those on the CPU, by flops */

    /* Routines that are not accelerated. A call's time includes that of the calls which it makes.
     */
    int64_t in_others; /* while one was under way, and no accelerated call */
    int other_count;
    struct other_figures {
        char name[LEDGER_NAME_BYTES];
        int64_t calls, time;
    } others[LEDGER_OTHERS]; /* the longest time first */
};

struct ledger;

/* In place of a file: memory for this process alone, or for it and those that it forks. */
enum { LEDGER_OWN = -1, LEDGER_INHERITED = -2 };

/* A new ledger in an empty file. NULL, with errno, on failure. */
struct ledger *ledger_create(int file, int64_t now);

/* NULL unless the file holds a ledger of this version. */
struct ledger *ledger_open(const char *path);

/* Empties a ledger that is this process's alone. */
void ledger_clear(struct ledger *ledger, int64_t now);

void ledger_add_process(struct ledger *ledger);
void ledger_add_call(struct ledger *ledger, const struct call_record *call);
void ledger_add_other_call(struct ledger *ledger, const char *name, struct range time);
void ledger_set_obstacle(struct ledger *ledger, enum obstacle_kind kind,
                         const struct obstacle *obstacle);

/* Whether 20,000 calls below TINY_VOLUME have been recorded. */
bool ledger_has_many_tiny_calls(const struct ledger *ledger);

void ledger_read(const struct ledger *ledger, int64_t now, struct figures *figures);

#endif
