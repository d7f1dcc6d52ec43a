/* The sizes from which auto mode sends a LAPACK call to the GPU. */
#include <inttypes.h>
#include <stdio.h>

#include "command.h"
#include "src/lapack/call.h"
#include "src/route/route.h"

enum { SIZE_STEP = 16, LARGEST_SIZE = 1 << 16 };

struct lapack_call square_lapack(enum lapack_operation operation, enum element_type type,
                                 int64_t n) {
    return (struct lapack_call){.operation = operation,
                                .type = type,
                                .m = n,
                                .n = n,
                                .nrhs = lapack_signatures[operation].solve ? n : 0,
                                .k = strchr(lapack_signatures[operation].letters, 'k') ? n : 0,
                                .lda = n,
                                .ldb = n,
                                .lower = true,
                                .pivots.bytes = sizeof(int)};
}

/* Zero if there is none. */
static int64_t break_even(enum lapack_operation operation, enum element_type type,
                          const struct cpu_speed *cpu, const struct gpu_speed *gpu) {
    for (int64_t n = SIZE_STEP; n <= LARGEST_SIZE; n += SIZE_STEP) {
        struct lapack_call call = square_lapack(operation, type, n);
        if (lapack_seconds_saved(&call, cpu, gpu, route_memory_limit()) > 0)
            return n;
    }
    return 0;
}

void print_lapack_break_even(const struct cpu_speed *cpu, const struct gpu_speed *gpu) {
    printf("\n%-38s%8s%8s%8s%8s\n", "LAPACK, with n right-hand sides", "s", "d", "c", "z");
#define LAPACK(NAME, ...) LAPACK_##NAME,
#define CPU_LAPACK(...)
    static const enum lapack_operation caught[] = {
#include "src/base/lapack.def"
    };
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++) {
        printf("  %-5s %-30s", lapack_signatures[caught[i]].name, "from n =");
        for (enum element_type type = TYPE_S; type <= TYPE_Z; type++) {
            int64_t n = break_even(caught[i], type, cpu, gpu);
            printf(n ? "%8" PRId64 : "   never", n);
        }
        putchar('\n');
    }
}
