/* The ledger's figures for made-up calls, against those worked out the slow way. */
#include <math.h>
#include <pthread.h>
#include <sched.h>

#include "src/base/ledger.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum { BEGAN = 123456789, SECOND = 1000000000 };

static struct figures figures;

static void add(struct ledger *ledger, int64_t n, enum reason reason, int64_t from, int64_t to,
                double cpu_seconds) {
    ledger_add_call(ledger, &(struct call_record){"dgemm",
                                                  {7, n, n, n, THIRD_K, 0, reason},
                                                  (double)n,
                                                  cpu_seconds,
                                                  BEGAN + from,
                                                  BEGAN + to});
}

/* Jobs of a second to a month. */
static void overlapping_calls_count_once(void) {
    enum { STEPS = 1000 };
    struct random random = {1};
    for (int64_t step = SECOND / STEPS; step < 3000 * (int64_t)SECOND; step *= 5) {
        struct ledger *ledger = ledger_create(LEDGER_OWN, BEGAN);
        bool covered[STEPS] = {0};
        int64_t expected = 0, sum = 0;
        for (int call = 0; call < 60; call++) {
            int from = random_between(&random, 0, STEPS - 40);
            int to = from + random_between(&random, 1, 40);
            add(ledger, 1, REASON_SMALL, from * step, to * step, 0);
            sum += (to - from) * step;
            for (int i = from; i < to; covered[i++] = true)
                expected += covered[i] ? 0 : step;
        }
        ledger_read(ledger, BEGAN + STEPS * step, &figures);
        CHECK(figures.elapsed == STEPS * step && figures.routines[7].time == sum);
        CHECK(sum > expected + 100 * step && llabs(figures.inside - expected) < step);
        CHECK(figures.calls == 60 && figures.on_gpu == 0 && figures.saved == 0);
    }
}

static void calls_shorter_than_a_tick_add_up(void) {
    struct ledger *ledger = ledger_create(LEDGER_OWN, BEGAN);
    struct random random = {2};
    int64_t now = 0;
    for (int call = 0; call < 500000; call++) {
        add(ledger, 1, REASON_SMALL, now, now + 1000, 0);
        now += random_between(&random, 1000, 7000);
    }
    ledger_read(ledger, BEGAN + now, &figures);
    CHECK(fabs((double)figures.inside / SECOND - 0.5) < 0.02);
}

/* Four callers at once, each spared two seconds, end two seconds sooner and not eight. */
static void savings_are_wall_time(void) {
    struct ledger *ledger = ledger_create(LEDGER_OWN, BEGAN);
    for (int caller = 0; caller < 4; caller++)
        add(ledger, 1, REASON_NONE, 0, SECOND, 3);
    add(ledger, 1, REASON_SMALL, SECOND, 2 * (int64_t)SECOND, 0);
    ledger_read(ledger, BEGAN + 3 * (int64_t)SECOND, &figures);
    CHECK(fabs((double)figures.on_gpu / SECOND - 1) < 0.001);
    CHECK(fabs((double)figures.inside / SECOND - 2) < 0.001);
    CHECK(fabs((double)figures.saved / SECOND - 2) < 0.001);

    ledger_clear(ledger, BEGAN);
    add(ledger, 1, REASON_NONE, 0, SECOND, 0.25);
    ledger_read(ledger, BEGAN + SECOND, &figures);
    CHECK(figures.calls == 1 && fabs((double)figures.saved / SECOND + 0.75) < 0.001);
}

/* Four workers take turns on the GPU, and each does other work meanwhile. Each is spared five
 * seconds, and so is the job. */
static void workers_that_take_turns_overlap(void) {
    struct ledger *ledger = ledger_create(LEDGER_OWN, BEGAN);
    for (int64_t turn = 0, tenth = SECOND / 10; turn < 40; turn++)
        ledger_add_call(ledger, &(struct call_record){"dgemm", .cpu_seconds = 0.6,
                                                      .started = BEGAN + turn * tenth,
                                                      .ended = BEGAN + (turn + 1) * tenth,
                                                      .lead = turn < 4 ? 0 : 3 * tenth});
    ledger_read(ledger, BEGAN + 4 * (int64_t)SECOND, &figures);
    CHECK(fabs((double)figures.saved / SECOND - 5) < 0.5);
}

enum { CALLERS = 4, SHAPES = 211, ROUNDS = 300 };

static void *call_every_shape(void *ledger) {
    for (int64_t i = 0; i < (int64_t)SHAPES * ROUNDS; i++) {
        add(ledger, 1 + i * 37 % SHAPES, REASON_MEMORY, 0, 10, 0);
        if (i % 1000 == 0)
            sched_yield();
    }
    add(ledger, SHAPES + 1, REASON_NONE, 0, 10, 0);
    return NULL;
}

static void the_largest_keep_their_calls(void) {
    struct ledger *ledger = ledger_create(LEDGER_OWN, BEGAN);
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_create(&threads[i], NULL, call_every_shape, ledger) == 0);
    ledger_read(ledger, BEGAN + SECOND, &figures);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    ledger_read(ledger, BEGAN + SECOND, &figures);
    CHECK(strcmp(figures.routines[7].name, "dgemm") == 0);
    CHECK(figures.calls == (int64_t)CALLERS * (SHAPES * ROUNDS + 1));
    CHECK(figures.largest_count == LEDGER_LARGEST);

    /* A caller that is interrupted as it takes a place can cost the last ones some calls. */
    for (int i = 0; i < LEDGER_LARGEST - CALLERS; i++) {
        const struct shape_figures *row = &figures.largest[i];
        CHECK(row->shape.n == SHAPES - i && row->shape.reason == REASON_MEMORY);
        CHECK(row->calls == (int64_t)CALLERS * ROUNDS && row->time == 10 * row->calls);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(overlapping_calls_count_once), SCENARIO(calls_shorter_than_a_tick_add_up),
        SCENARIO(savings_are_wall_time), SCENARIO(workers_that_take_turns_overlap),
        SCENARIO(the_largest_keep_their_calls)};
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
