/* The work of indefinite systems, pivoted Cholesky and QR, and condition estimates. */
#include "kernels/pivoted/args.h"
#include "pivoted_cholesky.h"
#include "work.h"

/* Most estimates take five solves with one vector, of which we join two. The CPU also sums the
 * columns, to guard against overflow. */
enum { CPU_ESTIMATE_SOLVES = 7, GPU_ESTIMATE_SOLVES = 4 };

/* For each element of an indefinite matrix, whose swaps run along rows that no cache holds. */
#define SWAP_SECONDS 12e-9

static double triangle_bytes(const struct lapack_call *call) {
    return (double)call->n * (double)call->n / 2 * (double)element_bytes(call->type);
}

static double flops_of(const struct lapack_call *call, double real_flops) {
    return real_flops * (type_form(call->type) == IN_COMPLEX ? 4 : 1);
}

/* A complex step of these panels takes little longer than a real one, where others take double. */
static double panel_steps(const struct lapack_call *call, double real_steps) {
    return real_steps * (type_form(call->type) == IN_COMPLEX ? 0.65 : 1);
}

/* The CPU is given a matrix that needs no swaps, and the GPU one that needs many. */
void ldl_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)call->n, a = triangle_bytes(call), flops = flops_of(call, n * n * n / 3);
    add_cpu_work(cost, &(struct cpu_work){call->type, .flops = flops, .bytes = a * n / 96,
                                          .swept = 48 * a, .footprint = 128 * a / n,
                                          .scalars = 2.5 * n * n, .barriers = 2 * n});
    cost->likely_more += SWAP_SECONDS * n * n * share_beyond(a, SHARED_CACHE_BYTES);
    add_gpu_work(cost, &(struct gpu_work){call->type, .up = a, .down = a, .columns = 2 * n});
    add_gpu_work(cost, &(struct gpu_work){
                           call->type, .flops = flops, .read = a * n / 96, .launches = 16 + n / 20,
                           .steps = panel_steps(call, 3 * n), .blocks = n / 2 / LDL_BLOCK_ROWS});
}

/* sytrs goes through A with level-2 loops, and sytrs2 and sysv first swap its rows to and fro. */
static void add_substitution(const struct lapack_call *call, struct cost *cost, double sent) {
    double n = (double)call->n, nrhs = (double)call->nrhs, a = triangle_bytes(call);
    double b = n * nrhs * (double)element_bytes(call->type),
           flops = flops_of(call, 2 * n * n * nrhs);
    struct cpu_work cpu = {call->type, .swept = (cost->cpu->is_openblas ? 5 : 2) * a * (1 + nrhs),
                           .footprint = b, .barriers = n};
    if (lapack_takes(call, ARG_WORK))
        cpu = (struct cpu_work){call->type, .flops = flops, .bytes = 4 * (a + b),
                                .solved = 2 * n * nrhs, .scalars = 8 * n * nrhs};
    add_cpu_work(cost, &cpu);
    struct gpu_work gpu = {call->type,  .up = sent + b, .down = b,     .columns = n + nrhs,
                           .backup = b, .flops = flops, .read = 8 * a, .launches = 12};
    count_substitution(&gpu, 2 * n);
    add_gpu_work(cost, &gpu);
}

void ldl_solve_work(const struct lapack_call *call, struct cost *cost) {
    add_substitution(call, cost, is_kept(cost->kept, host_a(call)) ? 0 : triangle_bytes(call));
}

void ldl_factor_and_solve_work(const struct lapack_call *call, struct cost *cost) {
    ldl_work(call, cost);
    add_substitution(call, cost, 0);
}

/* sytri is unblocked, and sytri2 is not. */
void ldl_invert_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)call->n, a = triangle_bytes(call);
    add_cpu_work(cost, &(struct cpu_work){call->type, .flops = lapack_flops(call),
                                          .swept = a * (lapack_takes(call, ARG_LWORK) ? 16 : n / 3),
                                          .footprint = a, .scalars = 5 * n * n, .barriers = n});
    struct gpu_work gpu = {call->type,    .up = a,     .down = 2 * a,
                           .columns = n,  .backup = a, .flops = 3 * lapack_flops(call),
                           .launches = 20};
    count_substitution(&gpu, n);
    add_gpu_work(cost, &gpu);
}

/* For a matrix of full rank. The CPU does what sytrf does at its best, and the GPU updates both
 * halves. Its steps are given the time of sytrf's, which search up to twice as often. */
void pivoted_cholesky_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)call->n, a = triangle_bytes(call);
    ldl_work(call, cost);
    add_gpu_work(cost, &(struct gpu_work){call->type, .backup = a, .flops = lapack_flops(call),
                                          .read = a * n / 96, .launches = n / 4});
}

/* Both sides read what is left of A once for each column. */
void pivoted_qr_work(const struct lapack_call *call, struct cost *cost) {
    double m = (double)call->m, n = (double)call->n, s = smaller(m, n);
    double size = (double)element_bytes(call->type), a = m * n * size;
    double swept = s * s * (3 * larger(m, n) - s) / 6 * size,
           flops = flops_of(call, 2 * swept / size);
    add_cpu_work(cost,
                 &(struct cpu_work){call->type, .flops = flops, .bytes = swept / 16,
                                    .swept = swept + 32 * m * s * size, .footprint = a,
                                    .scalars = 8 * s * (n - s / 2) + m * n, .barriers = 4 * s});
    double blocks = larger(n / 16, m / 128);
    double busy = cost->gpu ? smaller(1, n / 2 / cost->gpu->multiprocessors) : 1;
    add_gpu_work(cost, &(struct gpu_work){call->type, .up = a, .down = a, .columns = 2 * n});
    add_gpu_work(cost,
                 &(struct gpu_work){
                     call->type, .flops = 2 * flops,
                     .read = (swept + 4 * a) / busy + 200 * m * s * size, .launches = 16 + s / 8,
                     .steps = panel_steps(call, 3 * s + n * (1 + s / 16) / 300), .blocks = blocks});
}

void rank_least_squares_work(const struct lapack_call *call, struct cost *cost) {
    struct lapack_call product = {LAPACK_ORMQR, call->type, call->m, call->nrhs,
                                  .k = min64(call->m, call->n)};
    pivoted_qr_work(call, cost);
    q_product_work(&product, cost);
    if (call->m >= call->n)
        return;
    struct lapack_call wide = {LAPACK_GEQRF, call->type, call->n, call->m};
    struct cost ours = cost_on(cost->cpu, cost->gpu, cost->memory);
    qr_work(&wide, &ours);
    ours.cpu_seconds *= 1 - (double)call->m / (double)call->n; /* tzrzf skips the zeros */
    add_cost(cost, &ours, 1);
}

void condition_work(const struct lapack_call *call, struct cost *cost) {
    double n = (double)call->n, triangles = lapack_takes(call, ARG_DIAG) ? 1 : 2;
    double a = triangle_bytes(call), sent = lapack_takes(call, ARG_UPLO) ? a : 2 * a;
    add_cpu_work(cost,
                 &(struct cpu_work){call->type, .swept = CPU_ESTIMATE_SOLVES * 2 * a,
                                    .footprint = sent, .scalars = n * (200 + n / 4), .threads = 1});
    if (!lapack_takes(call, ARG_ANORM)) /* trcon takes the norm itself */
        add_cpu_work(cost, &(struct cpu_work){call->type, .scalars = flops_of(call, n * n / 2)});
    add_gpu_work(cost, &(struct gpu_work){call->type, .up = sent, .columns = n});
    struct gpu_work gpu = {call->type, .read = 3 * GPU_ESTIMATE_SOLVES * triangles * a,
                           .launches = 12 * GPU_ESTIMATE_SOLVES};
    count_substitution(&gpu, GPU_ESTIMATE_SOLVES * triangles * n);
    add_gpu_work(cost, &gpu);
}

/* The GPU has no part in it. */
void norm_work(const struct lapack_call *call, struct cost *cost) {
    add_cpu_work(cost, &(struct cpu_work){call->type, .scalars = lapack_flops(call) / 2});
}
