/* The work of QR, LQ, least squares and products with Q. */
#include "kernels/lapack/args.h"
#include "work.h"

/* LAPACK works in blocks of reflectors, but takes the last ones one at a time. */
enum { CPU_BLOCK = 32, CPU_LAST_COLUMNS = 128 };

struct cpu_work cpu_qr_panels(const struct cpu_speed *cpu, enum element_type type, double rows,
                              double count) {
    double size = (double)element_bytes(type), last = smaller(count, CPU_LAST_COLUMNS);
    double blocked = count - last, width = blocked > last ? CPU_BLOCK : last;
    double passes = blocked * (rows - blocked / 2) * 3 * CPU_BLOCK +
                    last * (rows - blocked - last / 2) * (last / 2 + smaller(2 * last, CPU_BLOCK));
    return (struct cpu_work){type,
                             .bytes = rows * count * size,
                             .swept = passes * size,
                             .footprint = rows * width * size,
                             .scalars = 12 * (blocked * CPU_BLOCK + last * last / 2),
                             .barriers = (cpu->is_openblas ? 2.5 : 1) * count};
}

/* A short panel's column takes one exchange. Others take one for the norm and one to update. */
struct gpu_work gpu_qr_panels(enum element_type type, double rows, double count) {
    bool is_short = rows <= QR_SHORT_ROWS(element_bytes(type));
    return (struct gpu_work){type, .launches = 2 + count / 16,
                             .steps = is_short ? count : 2 * count, .blocks = rows / 512,
                             .clustered = true};
}

/* Both sides of a call, seen as QR: `count` reflectors of `rows` elements, which also reach
 * `others` further columns. */
struct reflections {
    double rows, count, others;
    bool strided;
    struct cpu_work cpu;
    struct gpu_work gpu;
};

static struct reflections factoring(const struct lapack_call *call, const struct cost *cost,
                                    bool by_rows) {
    double m = (double)call->m, n = (double)call->n, rows = by_rows ? n : m;
    double count = lapack_takes(call, ARG_K) ? (double)call->k : smaller(m, n);
    return (struct reflections){rows,
                                count,
                                m + n - rows - count + (double)call->nrhs,
                                by_rows,
                                cpu_qr_panels(cost->cpu, call->type, rows, count),
                                gpu_qr_panels(call->type, rows, count)};
}

/* Adds the transfers and the updates to the panels. */
static void add_on_gpu(const struct lapack_call *call, struct cost *cost, struct gpu_work work) {
    double results = (double)(call->m * call->n + max64(call->m, call->n) * call->nrhs) *
                     (double)element_bytes(call->type);
    work.held = work.up += results;
    work.down = results;
    work.columns += (double)call->n;
    work.backup += call->operation == LAPACK_GEQRF ? 0 : results;
    work.flops = 1.4 * lapack_flops(call);
    double order = (double)min64(call->m, call->n);
    work.multiplies = blocked_multiplies(call, cost, order, order / 14, 200);
    work.read = 80 * work.up; /* by narrow panels and their updates */
    add_gpu_work(cost, &work);
}

/* On the CPU, `unblocked` reflectors reach the other columns one at a time. */
static void add_reflections(const struct lapack_call *call, struct cost *cost,
                            struct reflections *r, double unblocked) {
    double others = r->others * (double)element_bytes(call->type);
    double swept_rows = unblocked > 0 ? r->rows - r->count + unblocked : 0;
    r->cpu.flops = 1.5 * lapack_flops(call);
    r->cpu.bytes += r->rows * others * (1 + r->count / CPU_BLOCK);
    r->cpu.swept += 1.5 * unblocked * (swept_rows - unblocked / 2) * others;
    r->cpu.footprint = larger(r->cpu.footprint, swept_rows * others);
    r->cpu.strided = r->strided ? smaller(1, r->count / 16) : 0;
    add_cpu_work(cost, &r->cpu);
    add_on_gpu(call, cost, r->gpu);
}

void qr_work(const struct lapack_call *call, struct cost *cost) {
    struct reflections r = factoring(call, cost, lapack_is(call, BY_ROWS));
    add_reflections(call, cost, &r, smaller(r.count, CPU_LAST_COLUMNS));
}

static double product_launches(double count) {
    return 10 + count / 16;
}

/* A product with so few reflectors is not blocked. */
static double unblocked_in_product(double count) {
    return count <= CPU_BLOCK ? count : 0;
}

void q_product_work(const struct lapack_call *call, struct cost *cost) {
    bool by_rows = lapack_is(call, BY_ROWS);
    struct reflections r = factoring(call, cost, by_rows);
    r.gpu = (struct gpu_work){call->type, .launches = product_launches(r.count)};
    if (!lapack_takes(call, ARG_C)) {
        add_reflections(call, cost, &r, smaller(r.count, CPU_LAST_COLUMNS));
        return;
    }

    /* Of the panels' work, only making each block's T is left. */
    r.rows = (double)lapack_q_order(call);
    r.others = (double)(call->m + call->n) - r.rows;
    r.strided = by_rows || call->right;
    double size = (double)element_bytes(call->type), width = smaller(r.count, CPU_BLOCK);
    double v = r.count * (r.rows - r.count / 2) * size;
    r.cpu = (struct cpu_work){call->type, .bytes = 2 * v, .swept = v * width / 2,
                              .footprint = r.rows * width * size, .barriers = r.count / 2};
    bool has_t = lapack_takes(call, ARG_T);
    r.cpu.swept *= !has_t;
    r.gpu.up = v;
    r.gpu.columns = by_rows ? r.rows : r.count;
    add_reflections(call, cost, &r, has_t ? 0 : unblocked_in_product(r.count));
}

/* LAPACK first takes the norms of A and B. */
void least_squares_work(const struct lapack_call *call, struct cost *cost) {
    struct reflections r = factoring(call, cost, call->m < call->n);
    r.cpu.scalars += 2 * r.rows * (r.count + r.others) * (double)type_sizes[call->type].parts;
    r.gpu.launches += product_launches(r.count);
    add_reflections(call, cost, &r, unblocked_in_product(r.count));
}

/* R's own loops take about eight times what is stated here. It factors a nearly rank-deficient
 * matrix again after us, so the GPU must gain that much. We also convert the result on the host. */
void linpack_qr_work(const struct lapack_call *call, struct cost *cost) {
    struct gpu_work gpu = gpu_qr_panels(TYPE_D, (double)call->m, (double)call->n);
    gpu.backup = (double)(call->m * call->n * element_bytes(TYPE_D));
    add_on_gpu(call, cost, gpu);
    double before = cost->cpu_seconds;
    if (call->m >= call->n)
        add_cpu_work(cost,
                     &(struct cpu_work){TYPE_D, .flops = 0.65 * lapack_flops(call), .threads = 1});
    cost->likely_more += 7 * (cost->cpu_seconds - before);
}

/* The CPU's panels are recursive, so they count as products. */
void block_qr_work(const struct lapack_call *call, struct cost *cost) {
    double m = (double)call->m, count = (double)min64(call->m, call->n);
    double blocks = count / (double)(call->block ?: CPU_BLOCK);
    double a = m * (double)call->n * (double)element_bytes(call->type);
    add_cpu_work(cost, &(struct cpu_work){call->type, .flops = 1.5 * lapack_flops(call),
                                          .bytes = a * (4 + blocks / 2), .scalars = m * count,
                                          .barriers = 4 * count});
    struct gpu_work gpu = gpu_qr_panels(call->type, m, count);
    gpu.launches += 8 * blocks;
    add_on_gpu(call, cost, gpu);
}

/* For each column, R reads every reflector on one thread, once or twice. */
void linpack_solve_work(const struct lapack_call *call, struct cost *cost) {
    double m = (double)call->m, n = (double)call->n, nrhs = (double)call->nrhs;
    double a = m * n * sizeof(double), b = m * nrhs * sizeof(double);
    add_cpu_work(cost, &(struct cpu_work){TYPE_D, .swept = lapack_flops(call) * 3, .footprint = a,
                                          .scalars = 20 * n * nrhs, .threads = 1});
    add_gpu_work(cost,
                 &(struct gpu_work){TYPE_D, .up = b + (is_kept(cost->kept, host_a(call)) ? 0 : a),
                                    .down = 2 * b, .columns = n + nrhs, .backup = b,
                                    .flops = 2 * lapack_flops(call), .read = 20 * a + 80 * b,
                                    .launches = 2 * product_launches(n)});
}
