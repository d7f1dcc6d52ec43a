#include "work.h"

#include "task.h"

static double bytes_of_square(const struct lapack_call *call, int64_t order) {
    return (double)order * (double)order * (double)element_bytes(call->type);
}

static double parts_of(const struct lapack_call *call) {
    return (double)type_sizes[call->type].parts;
}

/* The transfers run beside no kernel. */
static void add_transfers(const struct lapack_call *call, struct cost *cost, double up, double down,
                          double backup) {
    add_gpu_work(cost, &(struct gpu_work){call->type, .up = up, .columns = 2 * (double)call->n,
                                          .backup = backup, .launches = 24});
    add_gpu_work(cost, &(struct gpu_work){call->type, .down = down});
}

/* The flops of an n x n call, for the rows that balancing has left. */
static double active_flops(const struct lapack_call *call) {
    double share = (double)length(active_rows(call)) / (double)call->n;
    return lapack_flops(call) * share * share * share;
}

void gehrd_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)length(active_rows(call)), whole = bytes_of_square(call, call->n);
    double a = bytes_of_square(call, length(active_rows(call))), flops = 0.8 * active_flops(call);
    add_cpu_work(cost, &(struct cpu_work){call->type, .flops = flops, .swept = a * n / 3,
                                          .footprint = a / 2, .barriers = 4 * n});
    add_transfers(call, cost, whole, whole, whole);
    add_gpu_work(cost, &(struct gpu_work){real_type(call->type), .flops = 4 * flops,
                                          .read = a * n / 2, .launches = n / 2, .steps = 3.5 * n,
                                          .blocks = n / HESSENBERG_ROW_UNIT});
}

void orghr_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)length(active_rows(call)), whole = bytes_of_square(call, call->n);
    double a = bytes_of_square(call, length(active_rows(call))), flops = active_flops(call);
    add_cpu_work(cost, &(struct cpu_work){call->type, .flops = flops, .bytes = a * n / 64,
                                          .scalars = n * n / 2, .barriers = 2 * n});
    add_transfers(call, cost, a / 2, whole, a / 2);
    add_gpu_work(cost, &(struct gpu_work){call->type, .flops = 2 * flops, .launches = 16 + n / 8,
                                          .steps = n / 2});
}

/* Both sides spend most of their time in windows. These counts are for a random matrix, and ours
 * err high. A chain has one multiprocessor, so its arithmetic counts as if every one did that. The
 * host's deflations count as steps. */
void hseqr_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)length(active_rows(call)), whole = bytes_of_square(call, call->n);
    double results = call->schur.wants_form + (call->schur.vectors != SCHUR_VECTORS_NONE);
    double flops = active_flops(call) * (1 + results) / 3;
    bool is_double = real_type(call->type) == TYPE_D;
    double scalars = (is_double ? 90 : 60) * (3 + results) * (is_real(call->type) ? 1 : 2.2);
    add_cpu_work(cost,
                 &(struct cpu_work){call->type, .flops = flops / 2, .scalars = scalars * n * n});
    add_transfers(call, cost, whole * larger(0.5, results - 0.5), whole * results, whole * results);
    if (!cost->gpu)
        return;
    double parts = parts_of(call), chased = (n * n / 90 + 12 * n) * parts * (is_double ? 1 : 0.6);
    add_gpu_work(cost, &(struct gpu_work){real_type(call->type), .flops = 4 * flops,
                                          .deep_flops = 40e3 * parts * parts * chased *
                                                        cost->gpu->multiprocessors,
                                          .launches = chased / 16});
    add_gpu_work(cost, &(struct gpu_work){TYPE_S, .steps = 4 * chased + 150 * parts * n});
}

static void add_substitution(const struct lapack_call *call, struct cost *cost, double rows) {
    add_gpu_work(cost, &(struct gpu_work){real_type(call->type), .flops = 6 * lapack_flops(call),
                                          .launches = rows / SYLVESTER_TILE, .steps = 20 * rows});
}

void trevc_work(const struct lapack_call *call, struct cost *cost) {
    if (call->schur.how_many == VECTORS_SELECTED)
        return;
    double n = (double)call->n, a = bytes_of_square(call, call->n);
    double given = call->schur.how_many == VECTORS_TRANSFORMED ? a : 0;
    for (int side = LEFT; side <= RIGHT; side++) {
        if (!wants_side(call, side))
            continue;
        add_cpu_work(cost, &(struct cpu_work){call->type, .swept = a * n / 6, .footprint = a / 4,
                                              .scalars = 30 * n * n, .threads = 1});
        add_transfers(call, cost, a / 2 + given, a, given);
        add_substitution(call, cost, 0.6 * n);
    }
}

/* The sum of its steps', although the matrix does not cross the link between ours. */
void schur_driver_work(const struct lapack_call *call, struct cost *cost) {
    struct lapack_call step = *call;
    step.operation = LAPACK_GEHRD;
    gehrd_work(&step, cost);
    step.operation = LAPACK_ORGHR;
    if (call->schur.vectors)
        orghr_work(&step, cost);
    step.operation = LAPACK_HSEQR;
    hseqr_work(&step, cost);
    step.operation = LAPACK_TREVC3;
    if (call->schur.vectors && !is_gees(call))
        trevc_work(&step, cost);
}

/* LAPACK's trsyl takes two dot products for each element, of which one runs along a row. trsyl3
 * does most of that by multiplies. */
void trsyl_work(const struct lapack_call *call, struct cost *cost) {
    double m = (double)call->m, n = (double)call->n, c = m * n * (double)element_bytes(call->type);
    double forms = (bytes_of_square(call, call->m) + bytes_of_square(call, call->n)) / 2;
    struct cpu_work cpu = {call->type, .scalars = 40 * m * n};
    if (call->operation == LAPACK_TRSYL3)
        cpu.flops = lapack_flops(call);
    else
        cpu = (struct cpu_work){call->type,     .swept = c * (m + n),   .footprint = forms + c,
                                .strided = 0.5, .scalars = cpu.scalars, .threads = 1};
    add_cpu_work(cost, &cpu);
    add_transfers(call, cost, forms + c, c, c);
    add_substitution(call, cost, m + n);
}
