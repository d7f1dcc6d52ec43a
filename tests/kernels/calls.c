#include "calls.h"

#include <sys/mman.h>

#include "src/level3/task.h"
#include "src/operations/operations.h"
#include "src/route/route.h"
#include "tests/support/check.h"
#include "tests/support/gemm_of.h"

/* All of a call's arrays start here. No task writes more than the corner of its matrix. */
#define MEMORY_BYTES (32768 * MIB)
#define WRITTEN_BYTES (256 * MIB)

static visitor *current_visit;
static void *current_context;

/* Takes the place of the library's. */
struct outcome route(struct task *task) {
    current_visit(task, current_context);
    return (struct outcome){REASON_NONE, true};
}

/* Only norms need these, and no test here takes one. */
bool route_has_gpu(void) {
    abort();
}

void route_clear_cpus(const struct blas *blas __attribute__((unused))) {
    abort();
}

struct cpu_speed route_cpu_threads(const struct blas *blas __attribute__((unused))) {
    abort();
}

struct copiers route_copiers(const struct cpu_speed *cpu __attribute__((unused))) {
    abort();
}

static struct product_group product_of(struct sized_call call, char *memory) {
    struct product_group group = gemm_of(call.type, call.m, call.n, call.k);
    struct product *product = &group.shape;
    struct matrix *operands = product->operand[0];
    operands[LEFT].address = operands[RIGHT].address = product->c.view.address = (uintptr_t)memory;
    if (call.operation == SYRK) {
        operands[RIGHT] = operands[LEFT];
        product->c.view = lower_of(product->c.view);
        product->mirrored = true;
    } else if (call.operation == TRSM) {
        operands[LEFT].fill = FILL_TRIANGULAR;
        product->solve = true;
    }
    return group;
}

static struct lapack_call lapack_call_of(struct sized_call sized, char *memory) {
    struct lapack_call call = {sized.operation,
                               sized.type,
                               sized.m,
                               sized.n,
                               .a = memory,
                               .b = memory,
                               .tau = memory,
                               .lda = sized.m,
                               .ldb = max64(sized.m, sized.n),
                               .lower = true,
                               .pivots = {memory, 4},
                               .work = memory,
                               .work_count = INT32_MAX};
    call.nrhs = lapack_takes(&call, ARG_NRHS) ? sized.k : 0;
    call.k = lapack_takes(&call, ARG_K) ? sized.k : 0;
    call.schur = (struct schur){1, call.n};
    bool is_svd = lapack_takes(&call, ARG_VT);
    call.spectrum = (struct spectrum){
        .jobs = {is_svd                               ? VECTORS_THIN
                 : lapack_takes(&call, ARG_JOBZ_IN_A) ? VECTORS_OVER_A
                                                      : VECTORS_NONE,
                 is_svd ? VECTORS_THIN : VECTORS_NONE},
        .vectors = {memory, memory},
        .values = memory,
        .ld = {call.m, min64(call.m, call.n)},
        .found = memory,
    };
    return call;
}

void visit_task(struct sized_call call, visitor *visit, void *context) {
    char *memory = mmap(NULL, MEMORY_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && !mprotect(memory, WRITTEN_BYTES, PROT_READ | PROT_WRITE));

    /* The writes are sparse. Reads of the rest are not, and one huge page of zeros serves them. */
    madvise(memory, MEMORY_BYTES, MADV_HUGEPAGE);
    madvise(memory, WRITTEN_BYTES, MADV_NOHUGEPAGE);
    current_visit = visit;
    current_context = context;
    if (call.operation >= GEMM) {
        struct product_group group = product_of(call, memory);
        route_batch("", &(struct product_batch){&group, 1}, NULL);
    } else {
        struct lapack_call described = lapack_call_of(call, memory);
        route_lapack("", &described, NULL);
    }
    munmap(memory, MEMORY_BYTES);
}

double call_flops(struct sized_call call) {
    if (call.operation < GEMM) {
        struct lapack_call described = lapack_call_of(call, NULL);
        return lapack_flops(&described);
    }
    struct product_group group = product_of(call, NULL);
    return product_flops(&group.shape);
}

const char *call_name(struct sized_call call) {
    static const char *const products[] = {"gemm", "syrk", "trsm"};
    static const char *const types[TYPE_COUNT] = {"s", "d", "c", "z", "h", "sh", "sb"};
    static char name[80];
    snprintf(name, sizeof name, "%s%s %ld x %ld x %ld", types[call.type],
             call.operation >= GEMM ? products[call.operation - GEMM]
                                    : lapack_rows[call.operation].name,
             call.m, call.n, call.k);
    return name;
}
