/* The library's cost formula as a filter, for model.py. It reads a struct rates and then calls, and
 * writes three doubles for each call: its seconds on the CPU and on an H100, as routing takes them,
 * and on the CPU as the report does. */
#include <stdio.h>
#include <string.h>

#include "src/level3/work.h"
#include "src/operations/operations.h"
#include "tests/kernels/machines.h"
#include "tests/support/gemm_of.h"

#define CORE_PEAK 83.2e9 /* as the library rates a core with AVX-512 */

struct record {
    char operation[8];
    int64_t type, m, n, k, vectors;
    int64_t threads, copy_threads, is_openblas, narrowness, sharers;
};

static void add_level3(struct cost *cost, const struct record *call) {
    const char *name = call->operation;
    struct product_group group = gemm_of((enum element_type)call->type, call->m, call->n, call->k);
    struct product *product = &group.shape;
    if (!strncmp(name, "tr", 2)) {
        product->operand[0][LEFT].fill = FILL_TRIANGULAR;
        product->solve = !strcmp(name, "trsm");
    } else if (strchr(name, 'k')) {
        product->operand[0][RIGHT] = product->operand[0][LEFT];
        product->c.view = lower_of(product->c.view);
        product->mirrored = true;
        product->terms = strchr(name, '2') ? 2 : 1;
    }
    add_batch(cost, &(struct product_batch){&group, 1});
}

/* Products with Q are from the left, and for LQ from the right. */
static struct lapack_call lapack_call_of(const struct record *given,
                                         enum lapack_operation operation) {
    struct lapack_call call = {operation, (enum element_type)given->type, given->m, given->n};
    call.nrhs = lapack_takes(&call, ARG_NRHS) ? given->k : 0;
    call.k = lapack_takes(&call, ARG_K) ? given->k : 0;
    call.right = lapack_takes(&call, ARG_SIDE) && lapack_is(&call, BY_ROWS);
    call.spectrum.problem = lapack_takes(&call, ARG_ITYPE);
    for (int side = 0; given->vectors && side <= lapack_takes(&call, ARG_VT); side++)
        call.spectrum.jobs[side] = VECTORS_THIN;
    return call;
}

static void add_call(struct cost *cost, const struct record *given) {
    for (enum lapack_operation operation = 0; operation < LAPACK_OPERATION_COUNT; operation++) {
        if (!strcmp(given->operation, lapack_rows[operation].name)) {
            struct lapack_call call = lapack_call_of(given, operation);
            add_lapack(cost, &call);
            return;
        }
    }
    add_level3(cost, given);
}

int main(void) {
    struct rates rates;
    if (fread(&rates, sizeof rates, 1, stdin) != 1)
        return 1;
    struct gpu_speed gpu = speed_of(&machines[H100]);
    for (struct record call; fread(&call, sizeof call, 1, stdin) == 1;) {
        struct cpu_speed cpu = {CORE_PEAK * (double)call.threads, (int)call.threads,
                                (int)call.copy_threads, (int)call.narrowness, call.is_openblas};
        gpu.sharers = (int)call.sharers;
        struct cost cost = {&cpu, &gpu, INT64_MAX, &rates};
        add_call(&cost, &call);
        double seconds[] = {cost.cpu_seconds, gpu_seconds(&cost), reported_cpu_seconds(&cost)};
        fwrite(seconds, sizeof seconds, 1, stdout);
    }
    return 0;
}
