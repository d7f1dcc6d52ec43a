#include "cost.h"
#include "qr.h"

/* Fitted to bench/lapack.py on Xeon hosts with an H200. A column is one reflector. */
#define START_SECONDS 200e-6
#define CLUSTER_COLUMN_SECONDS 2.2e-6
#define GRID_COLUMN_SECONDS 4.5e-6
#define ROW_SECONDS 0.7e-9          /* more, for each row of the panel */
#define PRODUCT_COLUMN_SECONDS 1e-6 /* of the launches that apply given reflectors */
#define ISSUE_COLUMN_SECONDS 0.8e-6 /* of the agent, which callers share */
#define BACKUP_SECONDS 700e-6
#define BACKUP_TRIPS 3 /* over the link, that take as long as filling new pages */
#define CLUSTER_ROWS 4096
#define PADDING 64 /* columns' worth of work that narrow products waste */

/* The CPU's side is better than MKL and OpenBLAS were measured to be. */
#define CPU_EFFICIENCY 0.6
#define JOIN_SECONDS 2.5e-6       /* for each column, of threads that wait for each other */
#define PANEL_BYTE_SECONDS 0.5e-9 /* in panels, which only MKL shares among some threads */
#define PANEL_COLUMNS 32
#define LAST_PANEL_COLUMNS 128
#define MKL_WIDE_SHARE 0.6
#define PANEL_THREADS 4
#define LINPACK_EFFICIENCY 0.15 /* of one core */

/* A matrix that is R's to judge is factored twice, which must hardly show. */
#define LINPACK_MARGIN 8
#define HOST_PASS_BYTE_SECONDS 0.1e-9

static double bytes_of(const struct lapack_call *call, int64_t rows, int64_t cols) {
    return (double)rows * (double)cols * (double)element_bytes(call->type);
}

static int64_t reflector_count(const struct lapack_call *call) {
    return lapack_has(call, 'k') ? call->k : min64(call->m, call->n);
}

static int64_t reflector_length(const struct lapack_call *call) {
    return lapack_has(call, 'C')             ? lapack_q_order(call)
           : call->operation == LAPACK_GEQRF ? call->m
           : call->operation == LAPACK_GELQF ? call->n
                                             : max64(call->m, call->n);
}

double qr_cpu_seconds(const struct task *task, const struct cpu_speed *cpu) {
    const struct lapack_call *call = ((const struct lapack_task *)task)->call;
    double peak = cpu->fp64_peak * (type_precision(call->type) == PRECISION_DOUBLE ? 1 : 2);
    if (call->operation == LAPACK_QRDC2)
        return call->m < call->n ? 0
                                 : lapack_flops(call) * cpu->threads /
                                       (peak * LINPACK_EFFICIENCY * LINPACK_MARGIN);

    double arithmetic = lapack_flops(call) / (peak * CPU_EFFICIENCY);
    if (lapack_has(call, 'C'))
        return arithmetic;

    /* Except in MKL, the last panel of a wide matrix reaches to its end. */
    bool shares_panels = !task->blas || task->blas->is_mkl;
    int64_t steps = reflector_count(call), rows = reflector_length(call);
    int64_t last = min64(steps, LAST_PANEL_COLUMNS);
    double beyond = bytes_of(call, last, max64(call->m, call->n) - rows) *
                    (shares_panels ? MKL_WIDE_SHARE * (double)last / LAST_PANEL_COLUMNS : 1);
    double panels = PANEL_BYTE_SECONDS * (bytes_of(call, rows - steps / 2, steps) + beyond) *
                    smaller(1, (double)steps / PANEL_COLUMNS);
    return smaller(arithmetic * cpu->threads + panels,
                   arithmetic + (double)steps * JOIN_SECONDS +
                       panels / (shares_panels ? smaller(cpu->threads, PANEL_THREADS) : 1));
}

static double column_seconds(const struct lapack_call *call, int64_t rows,
                             const struct gpu_speed *gpu) {
    bool in_cluster = gpu->family->id == FAMILY_HOPPER && rows <= CLUSTER_ROWS;
    double seconds = lapack_has(call, 'k')
                         ? PRODUCT_COLUMN_SECONDS
                         : (in_cluster ? CLUSTER_COLUMN_SECONDS : GRID_COLUMN_SECONDS) +
                               ROW_SECONDS * (double)rows;
    seconds += call->nrhs ? PRODUCT_COLUMN_SECONDS : 0;
    return larger(seconds * panel_slowness(call->type, gpu), ISSUE_COLUMN_SECONDS * gpu->sharers);
}

double qr_gpu_seconds(const struct task *task, const struct cpu_speed *cpu,
                      const struct gpu_speed *gpu, int64_t memory) {
    const struct lapack_call *call = ((const struct lapack_task *)task)->call;
    int64_t longer = max64(call->m, call->n), shorter = min64(call->m, call->n);
    int64_t steps = reflector_count(call), rows = reflector_length(call);

    /* Transfers overlap least where they are most of the work. */
    bool backs_up = call->operation != LAPACK_GEQRF;
    double trips = backs_up ? 2 + BACKUP_TRIPS : longer > 8 * shorter ? 4 : 2;
    double results = bytes_of(call, call->m, call->n) + bytes_of(call, longer, call->nrhs);
    double given = bytes_of(call, rows - call->k / 2, call->k);
    double windows = (results + given) / (0.6 * (double)memory);
    double transfers =
        transfer_seconds(results * trips + given, cpu, gpu) * (windows > 1 ? 1.7 + windows / 4 : 1);
    double flops = lapack_flops(call) * (1 + PADDING / (double)min64(steps, shorter));
    double kernels = (double)steps * column_seconds(call, rows, gpu) +
                     multiply_seconds(flops * 1.4, call->type, gpu);
    return START_SECONDS * larger(1, gpu->sharers / 3.0) + backs_up * BACKUP_SECONDS +
           larger(transfers, kernels) + smaller(transfers, kernels) * 0.7 +
           (call->operation == LAPACK_QRDC2 ? HOST_PASS_BYTE_SECONDS * results : 0);
}
