/* When auto mode keeps a matrix. The stand-in must be described as a fast GPU. */
#include "array.h"

enum { ROWS = 2048, COLS = 2048, UNSAMPLED = 1000001 };

static struct standin_state *state;

static struct array large_array(void) {
    setenv("GPUBLAS_MODE", "auto", 1);
    state = state ? state : DRIVER(standin_watch)();
    return array_at(map_pages(NULL, sizeof(double[ROWS * COLS]), MAP_PRIVATE), ROWS, COLS);
}

static int calls_until_kept(struct array a, int most) {
    int calls = 1;
    while (calls <= most && !multiply(a, 'N'))
        calls++;
    return calls;
}

/* Prints the count, which must be the same in every run. */
static void after_some_calls(void) {
    struct array a = large_array();
    int calls = calls_until_kept(a, 40);
    CHECK(calls >= 4 && calls <= 40 && log_count("why=new") == calls - 1);
    CHECK(multiply(a, 'T'));
    printf("%d\n", calls);
}

static void without_log(void) {
    unsetenv("GPUBLAS_LOG");
    struct array a = large_array();
    int calls = 0;
    for (; !state->launches && calls < 40; calls++)
        multiply(a, 'N');
    printf("%d\n", calls);
}

/* No agent starts, and no page is protected. */
static void rewritten_each_time(void) {
    struct array a = large_array();
    for (int i = 0; i < 30; i++) {
        a.at[0] += 1;
        CHECK(!multiply(a, 'N'));
    }
    CHECK(!state->agent && last_call_has("why=changed"));
}

static void one_element_each_time(void) {
    struct array a = large_array();
    for (int i = 0; i < 40; i++) {
        a.at[UNSAMPLED] += 1;
        CHECK(!multiply(a, 'N'));
    }
    CHECK(state->agent && state->bytes_up == 0);
}

/* Nor does a new matrix escape the wait. */
static void changed_after_each_upload(void) {
    struct array a = large_array();
    int first = calls_until_kept(a, 40);
    a.at[UNSAMPLED] += 1;
    CHECK(calls_until_kept(a, 3 * first) > 3 * first);
    CHECK(calls_until_kept(large_array(), 2 * first) > 2 * first);
}

/* y = 2 * A * x - y, as a column of C and as a row, with each transposition of both operands. */
static void gemm_with_one_vector(void) {
    struct array a = large_array();
    CHECK(calls_until_kept(a, 40) <= 40);
    static double x[3 * ROWS], y[3 * ROWS], before[3 * ROWS];
    array_at(x, 3 * ROWS, 1);
    for (int i = 0; i < 8; i++) {
        bool is_row = i & 1, turns_a = i & 2, turns_x = i & 4;
        const char *of_a = turns_a ? "T" : "N", *of_x = turns_x ? "T" : "N";
        int n = ROWS, one = 1, x_step = is_row != turns_x ? 3 : 1, y_step = is_row ? 2 : 1;
        int x_ld = x_step == 1 ? n : x_step;
        memcpy(y, array_at(before, 3 * ROWS, 1).at, sizeof y);
        if (is_row)
            dgemm_(of_x, of_a, &one, &n, &n, &(double){2}, x, &x_ld, a.at, &n, &(double){-1}, y,
                   &y_step);
        else
            dgemm_(of_a, of_x, &n, &one, &n, &(double){2}, a.at, &n, x, &x_ld, &(double){-1}, y,
                   &n);
        CHECK(last_call_has("dgemm") && last_call_has(" kept"));
        for (int64_t j = 0; j < n; j++) {
            double sum = 0;
            for (int64_t l = 0; l < n; l++)
                sum += a.at[is_row != turns_a ? l + j * n : j + l * n] * x[l * x_step];
            before[j * y_step] = 2 * sum - before[j * y_step];
        }
        for (int j = 0; j < COUNT(y); j++)
            CHECK(y[j] == before[j]);
    }
}

static void turned_off(void) {
    setenv("GPUBLAS_KEEP", " Off", 1);
    struct array a = large_array();
    check_route("dgemm", 5, "why=small");
    CHECK(calls_until_kept(a, 40) > 40 && !state->agent && log_count("dgemv") == 0);
}

static void without_gpu(void) {
    setenv("STANDIN_DEVICES", "0", 1);
    struct array a = large_array();
    int descriptors = count_entries("/proc/self/fd");
    CHECK(calls_until_kept(a, 40) > 40 && last_call_has("why=no-gpu"));
    CHECK(count_entries("/proc/self/fd") <= descriptors + 1); /* the log's */
}

const struct scenario routes[] = {SCENARIO(after_some_calls),
                                  SCENARIO(without_log),
                                  SCENARIO(rewritten_each_time),
                                  SCENARIO(one_element_each_time),
                                  SCENARIO(changed_after_each_upload),
                                  SCENARIO(gemm_with_one_vector),
                                  SCENARIO(turned_off),
                                  SCENARIO(without_gpu),
                                  {0}};
