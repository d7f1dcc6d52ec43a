/* The int8 family's share of bench/kernels. Our times include packing, conversion and the proof.
 * With CUBLAS_EMULATE_DOUBLE_PRECISION=1 and CUBLAS_EMULATION_STRATEGY=eager, cuBLAS emulates too.
 */
#include "resident.h"

#define BATCH_SECONDS 0.05

static struct matrix a, b, ours, theirs;

static struct matrix matrix_in(enum buffer which, int64_t rows, int64_t cols) {
    return arena_matrix(&(struct arena){buffer(which)}, measured_type, rows, cols);
}

static void by_int8(void) {
    matrix_multiply(&run, 1, a, b, 0, ours);
}

static void by_fma(void) {
    capacity.family = &portable_family;
    matrix_multiply(&run, 1, a, b, 0, ours);
    capacity.family = &int8_family;
}

static void by_cublas(void) {
    their_gemm(1, a, b, 0, theirs);
}

static void check_result(void) {
    by_int8();
    by_cublas();
    compare(ours, theirs, a.cols);
}

static void report_shape(int n, int k) {
    struct arena arena = {buffer(BUFFER_WORK)};
    run.scratch = arena_scratch(&arena, &capacity, measured_type, n, n, k);
    CHECK(arena.used <= (BUFFERS - BUFFER_WORK) * BUFFER_BYTES);
    a = matrix_in(BUFFER_A, n, k);
    b = matrix_in(BUFFER_B, k, n);
    ours = matrix_in(BUFFER_OURS, n, n);
    theirs = matrix_in(BUFFER_THEIRS, n, n);
    check_result();
    struct times proved = time_in_turns(by_int8, by_cublas, BATCH_SECONDS);

    /* A huge column that meets a row of zeros fails the proof everywhere. */
    matrix_fill(&run, 1e30, 1e30, cols_of(a, (struct range){0, 1}));
    matrix_fill(&run, 0, 0, rows_of(b, (struct range){0, 1}));
    struct times unproved = time_in_turns(by_int8, by_fma, BATCH_SECONDS);
    fill_with_random(BUFFER_A);
    fill_with_random(BUFFER_B);

    double parts = (double)type_sizes[measured_type].parts,
           teraflops = 2e-12 * n * n * k * parts * parts;
    printf("| %c %d, %d | %.1f | %.1f | %.2f | %.1f | %.0f%% |\n", letter(), n, k,
           teraflops / proved.ours, teraflops / proved.theirs, proved.theirs / proved.ours,
           teraflops / unproved.theirs, 100 * unproved.ours / unproved.theirs);
}

void report_int8(void) {
    puts("\n| n, k | INT8 TFLOP/s | cuBLAS TFLOP/s | Ratio | FMA TFLOP/s | Time if unproved, of "
         "FMA's |\n"
         "|---|---|---|---|---|---|");
    int largest = measured_type == TYPE_D ? 8192 : 4096;
    for (int n = 512; n <= largest; n *= 2)
        report_shape(n, n);
    for (int k = 512; k >= 64; k /= 2)
        report_shape(largest, k);
}
