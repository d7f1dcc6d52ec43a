/* The model's route for factorisations whose faster side was measured, on 16 cores and an H200. */
#include <complex.h>

#include "src/lapack/definite.h"
#include "src/operations/operations.h"
#include "tests/support/check.h"

static const struct gpu_speed h200 = {&hopper_family,       132, 67e12, 2, 50e9, 1,
                                      .memory_rate = 4.8e12};
static const struct cpu_speed openblas = {1.3e12, 16, 14, .is_openblas = true};

static bool pays_beside(struct cpu_speed cpu, struct lapack_call call, struct gpu_speed gpu,
                        int64_t memory) {
    struct cost cost = cost_on(&cpu, &gpu, memory);
    add_lapack(&cost, &call);
    return gpu_is_faster(&cost);
}

static bool pays(struct lapack_call call, struct gpu_speed gpu, int64_t memory) {
    return pays_beside((struct cpu_speed){1.3e12, 16, 16}, call, gpu, memory);
}

static bool pays_on_h200(enum lapack_operation operation, enum element_type type, int m, int n) {
    return pays((struct lapack_call){operation, type, m, n}, h200, INT64_MAX);
}

static void by_size(void) {
    for (enum element_type type = TYPE_S; type <= TYPE_Z; type++) {
        CHECK(!pays_on_h200(LAPACK_GETRF, type, 128, 128));
        CHECK(!pays_on_h200(LAPACK_POTRF, type, 128, 128));
        CHECK(!pays_on_h200(LAPACK_GETRF, type, 100000, 2));
        CHECK(!pays_on_h200(LAPACK_GETRF, type, 4, 100000));
        for (int n = 1024; n <= 65536; n *= 2)
            CHECK(pays_on_h200(LAPACK_GETRF, type, n, n) && pays_on_h200(LAPACK_POTRF, type, n, n));
    }
}

static void reflectors(void) {
    CHECK(!pays_on_h200(LAPACK_GEQRF, TYPE_D, 128, 128));
    CHECK(!pays_on_h200(LAPACK_GEQRF, TYPE_D, 1000000, 2));
    CHECK(!pays_on_h200(LAPACK_GELQF, TYPE_D, 2, 1000000));
    CHECK(pays_on_h200(LAPACK_GEQRF, TYPE_D, 640, 640));
    CHECK(pays_on_h200(LAPACK_GEQRF, TYPE_D, 65536, 512));
    CHECK(pays_on_h200(LAPACK_GEQRF, TYPE_D, 128, 60000));
    CHECK(pays_on_h200(LAPACK_GEQRF, TYPE_D, 1000000, 100));
    for (int n = 1024; n <= 65536; n *= 2)
        CHECK(pays_on_h200(LAPACK_GEQRF, TYPE_D, n, n) && pays_on_h200(LAPACK_GELQF, TYPE_Z, n, n));
    struct lapack_call product = {LAPACK_ORMQR, TYPE_D, 4096, 4096, .k = 4096};
    CHECK(pays(product, h200, INT64_MAX));
    product.n = 1;
    CHECK(!pays(product, h200, INT64_MAX));
}

static bool solve_pays(struct cpu_speed cpu, enum lapack_operation solve, enum element_type type,
                       int64_t n) {
    return pays_beside(cpu, (struct lapack_call){solve, type, n, n, 1}, h200, INT64_MAX);
}

static const enum lapack_operation solves[] = {LAPACK_GETRS, LAPACK_POTRS, LAPACK_TRTRS};

/* The GPU could only copy what the CPU, with as many threads, has to read once. OpenBLAS uses one
 * thread, and its potrs reads the triangle twice. */
static void one_right_hand_side(void) {
    for (int threads = 1; threads <= 128; threads++) {
        for (int64_t n = 256; n <= 65536; n *= 2) {
            for (int kind = 0; kind < 4 * 3 * 4; kind++) {
                struct cpu_speed cpu = {83e9 * threads, threads, (int)min64(threads, 16),
                                        .narrowness = kind % 2, .is_openblas = kind / 2 % 2};
                enum lapack_operation solve = solves[kind / 4 % 3];
                enum element_type type = (enum element_type)(kind / 12);
                if (!cpu.is_openblas || n <= 512)
                    CHECK(!solve_pays(cpu, solve, type, n));
                cpu.copy_threads = 1;
                if (cpu.is_openblas && (solve != LAPACK_POTRS || n <= 2048))
                    CHECK(!solve_pays(cpu, solve, type, n));
            }
        }
    }
}

/* OpenBLAS reads the factors on one thread. From n = 2000, the copy threads sent them faster. */
static void one_right_hand_side_in_openblas(void) {
    for (int i = 0; i < COUNT(solves); i++) {
        CHECK(!solve_pays(openblas, solves[i], TYPE_D, 1000));
        for (int64_t n = 3000; n <= 65536; n *= 2)
            CHECK(solve_pays(openblas, solves[i], TYPE_D, n) &&
                  solve_pays(openblas, solves[i], TYPE_Z, n));
    }
    CHECK(!solve_pays(openblas, LAPACK_TRTRS, TYPE_D, 1400));
    CHECK(!solve_pays(openblas, LAPACK_TRTRS, TYPE_Z, 1000));
}

/* The seconds that OpenBLAS took on 16 cores, for one right-hand side. */
static void reported_solves(void) {
    static const struct {
        enum lapack_operation operation;
        int n;
        double seconds;
    } timed[] = {{LAPACK_GETRS, 8192, 0.057}, {LAPACK_POTRS, 8192, 0.086}};
    for (size_t i = 0; i < COUNT(timed); i++) {
        struct cost cost = cost_on(&openblas, NULL, 0);
        add_lapack(&cost,
                   &(struct lapack_call){timed[i].operation, TYPE_D, timed[i].n, timed[i].n, 1});
        double ratio = reported_cpu_seconds(&cost) / timed[i].seconds;
        CHECK(ratio > 0.5 && ratio < 2);
    }
}

static void by_gpu(void) {
    struct lapack_call call = {LAPACK_GETRF, TYPE_D, 8192, 8192};
    CHECK(pays(call, h200, 256 * MIB) && !pays(call, h200, 4 * MIB));
    struct gpu_speed small = {&portable_family, 40, 8e12, 32, 12e9, 1};
    CHECK(!pays(call, small, INT64_MAX));
}

/* Among ones beside a diagonal of 2, diagonal element j must exceed j / (j + 1). */
static void by_corner(void) {
    enum { N = 4096, FILLED = 64 };
    double _Complex *a = calloc((size_t)N * N, sizeof *a);
    struct matrix view = host_matrix(TYPE_Z, a, N, N, N);
    for (int failing = 1; failing < FILLED; failing += 31) {
        for (int lower = 0; lower < 2; lower++) {
            for (int j = 0; j < FILLED; j++)
                for (int i = 0; i < FILLED; i++)
                    a[i + j * N] = (i > j) == lower ? cexp(I * (i - j)) : 100;
            for (int j = 0; j < N; j++)
                a[j + j * N] = j < failing ? 2 : 1e7;
            a[failing + failing * N] = 1.001 * failing / (failing + 1);
            CHECK(!is_plainly_indefinite(view, lower));
            a[failing + failing * N] = 0.999 * failing / (failing + 1);
            CHECK(is_plainly_indefinite(view, lower));
            a[failing + failing * N] = 2;
            a[300 + 300 * N] = 0;
            CHECK(is_plainly_indefinite(view, lower));
        }
    }
    free(a);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(by_size),
                                                SCENARIO(reflectors),
                                                SCENARIO(one_right_hand_side),
                                                SCENARIO(reported_solves),
                                                SCENARIO(by_gpu),
                                                SCENARIO(by_corner),
                                                SCENARIO(one_right_hand_side_in_openblas)};
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
