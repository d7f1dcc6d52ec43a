/* LU, Cholesky, and the solves and inverses with their factors. */
#include "work.h"

#include "kernels/lapack/args.h"

static double flops_without_b(const struct lapack_call *call) {
    struct lapack_call alone = *call;
    alone.nrhs = 0;
    return lapack_flops(&alone);
}

static void cholesky_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)call->n, size = (double)element_bytes(call->type);
    double flops = flops_without_b(call), l = n * n / 2 * size;
    add_cpu_work(cost, &(struct cpu_work){call->type, .flops = flops, .bytes = l, .solved = n * n,
                                          .swept = 8 * l, .barriers = 0.75 * n});
    add_gpu_work(cost, &(struct gpu_work){
                           call->type, .up = l, .down = l, .columns = n, .held = 2 * l,
                           .flops = flops, .launches = 4 + n / 32, .steps = n,
                           .multiplies = blocked_multiplies(call, cost, n, n / 11 + 300, 420)});
}

/* A block updates its rows in half of a panel's width, on average. */
static double lu_step_flops(enum element_type type, double rows) {
    double parts = (double)type_sizes[type].parts;
    return smaller(rows / 16, larger(LU_BLOCK_ROWS, rows / 32)) * LU_PORTABLE_WIDTH * parts * parts;
}

static void lu_work(const struct lapack_call *call, struct cost *cost) {
    double m = (double)call->m, n = (double)call->n, s = smaller(m, n);
    double size = (double)element_bytes(call->type), flops = flops_without_b(call);
    double a = m * n * size, l = s * (m - s / 2) * size;
    double searchers = cost->cpu->is_openblas ? 1 : cost->cpu->threads; /* for pivots */
    double depth = larger(LU_PORTABLE_WIDTH, smaller(s / 12, 440)); /* the last panels are narrow */
    add_cpu_work(cost, &(struct cpu_work){call->type, .flops = flops, .bytes = a / 2,
                                          .solved = s * (2 * n - s), .swept = 16 * l,
                                          .footprint = 32 * m * size,
                                          .scalars = 0.4 * m * n / searchers, .barriers = 2 * s});
    add_gpu_work(cost, &(struct gpu_work){
                           call->type, .up = a, .down = a, .columns = n, .held = a, .flops = flops,
                           .launches = 2 + s / 20, .steps = s, .blocks = m / LU_BLOCK_ROWS,
                           .step_flops = lu_step_flops(call->type, m - s / 2), .clustered = true,
                           .multiplies = blocked_multiplies(call, cost, s, s / 10 + 700, depth)});

    /* L goes back a second time, after all else. */
    add_gpu_work(cost, &(struct gpu_work){call->type, .down = l});
}

void factor_work(const struct lapack_call *call, struct cost *cost) {
    (lapack_is(call, DEFINITE) ? cholesky_work : lu_work)(call, cost);
}

static double triangle_count(const struct lapack_call *call) {
    return lapack_takes(call, ARG_DIAG) ? 1 : 2;
}

static double square_bytes(const struct lapack_call *call) {
    return (double)call->n * (double)call->n * (double)element_bytes(call->type);
}

static double factor_bytes(const struct lapack_call *call) {
    return square_bytes(call) / (lapack_takes(call, ARG_IPIV) ? 1 : 2);
}

static struct multiplies solve_multiplies(const struct lapack_call *call, const struct cost *cost,
                                          double order) {
    return blocked_multiplies(call, cost, order, order / 6 + 500, 400);
}

/* `sent` is the bytes of the factors that are not yet on the device. */
static void add_substitution(const struct lapack_call *call, struct cost *cost, double sent) {
    double n = (double)call->n, nrhs = (double)call->nrhs, triangles = triangle_count(call);
    double a = square_bytes(call), b = n * nrhs * (double)element_bytes(call->type);
    double flops = lapack_flops(call) - flops_without_b(call);
    struct cpu_work cpu = {call->type, .flops = flops, .bytes = factor_bytes(call),
                           .solved = triangles * n * nrhs, .barriers = n / 8};

    /* A few right-hand sides are one pass over the factors. More are blocked, and OpenBLAS shares
     * out only their columns, so its other threads are no help with a few. */
    if (nrhs >= 8) {
        cpu.bytes = triangles * (0.75 * a + 2 * b);
        cpu.threads = cost->cpu->is_openblas ? nrhs / 2 : 0;
    } else if (cost->cpu->is_openblas) {
        cpu.bytes = cpu.footprint = triangles * a / 2;
        cpu.threads = 1;
    }
    add_cpu_work(cost, &cpu);
    struct gpu_work gpu = {call->type,
                           .up = sent + b,
                           .down = b,
                           .columns = n + nrhs,
                           .held = a + smaller(a, b),
                           .flops = flops,
                           .multiplies = solve_multiplies(call, cost, smaller(n, nrhs))};
    if (is_kept(cost->kept, host_a(call))) {
        gpu = (struct gpu_work){call->type, .up = b, .down = b, .read = nrhs * triangles * a / 2,
                                .launches = 2 + triangles};
        count_vector_solve(&gpu, nrhs * triangles * n);
    } else {
        count_substitution(&gpu, triangles * n);
    }
    add_gpu_work(cost, &gpu);
}

void solve_work(const struct lapack_call *call, struct cost *cost) {
    add_substitution(call, cost, factor_bytes(call));
}

void factor_and_solve_work(const struct lapack_call *call, struct cost *cost) {
    factor_work(call, cost);
    add_substitution(call, cost, 0);
}

void invert_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)call->n, a = square_bytes(call), triangles = triangle_count(call);
    add_cpu_work(cost,
                 &(struct cpu_work){call->type, .flops = lapack_flops(call),
                                    .bytes = 2 * triangles * a, .solved = 1.25 * triangles * n * n,
                                    .swept = 10 * a, .barriers = 0.6 * triangles * n});
    struct gpu_work gpu = {call->type,
                           .up = factor_bytes(call),
                           .down = factor_bytes(call),
                           .columns = n,
                           .held = 2 * a,
                           .backup = a,
                           .flops = lapack_flops(call),
                           .multiplies = solve_multiplies(call, cost, n)};
    count_substitution(&gpu, triangles * n);
    add_gpu_work(cost, &gpu);
}

void triangle_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)call->n, a = square_bytes(call) / 2, count = call->spectrum.problem ? 2 : 1;
    add_cpu_work(cost,
                 &(struct cpu_work){call->type, .flops = lapack_flops(call), .bytes = 4 * count * a,
                                    .swept = 16 * count * count * a, .barriers = n / 4});
    struct gpu_work gpu = {call->type,    .up = count * a,
                           .down = 2 * a, .columns = (count + 2) * n,
                           .backup = a,   .flops = 3 * lapack_flops(call),
                           .launches = 12};
    count_substitution(&gpu, call->spectrum.problem == 1 ? 2 * n : 0);
    add_gpu_work(cost, &gpu);
}
