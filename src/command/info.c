#include <inttypes.h>
#include <link.h>
#include <stdio.h>

#include "command.h"
#include "src/base/settings.h"
#include "src/cpu/provider.h"
#include "src/gpu/lane.h"
#include "src/level3/cost.h"
#include "src/route/route.h"

enum { SIZE_STEP = 16, LARGEST_SIZE = 1 << 16 };

const char *system_blas(struct blas *blas) {
    struct provider provider = provider_find("dgemm_", false);
    blas_init(blas, provider.library);
    return provider.function ? ((struct link_map *)provider.library)->l_name : NULL;
}

struct product_group square_gemm(enum element_type type, int64_t n) {
    return (struct product_group){.members = 1,
                                  .shape = {.size = {n, n},
                                            .depth = n,
                                            .terms = 1,
                                            .operand = {{{.ld = n}, {.ld = n, .transposed = true}}},
                                            .alpha = {1, 0},
                                            .c = {.ld = n, .type = type}}};
}

bool try_gpu(struct greeting *greeting, pid_t *agent) {
    static struct lane lane; /* kept, so that a private agent stays for the command's calls */
    if (lane_open(&lane) == REASON_NONE)
        lane_lease(&lane, &(struct request){MIB}, &(int64_t){0});
    lane_rest(&lane);
    *greeting = lane.greeting;
    *agent = lane.connection.agent;
    return greeting->verdict.reason == REASON_NONE;
}

/* Prints the least n at which the GPU is faster. */
static void print_threshold(enum element_type type, const struct cpu_speed *cpu,
                            const struct gpu_speed *gpu) {
    for (int64_t n = SIZE_STEP; n <= LARGEST_SIZE; n += SIZE_STEP) {
        struct product_group group = square_gemm(type, n);
        struct product_batch batch = {&group, 1};
        if (model_cpu_seconds(&batch, cpu) >
            model_gpu_seconds(&batch, cpu, gpu, route_memory_limit())) {
            printf("%8" PRId64, n);
            return;
        }
    }
    printf("%8s", "never");
}

static void print_thresholds(const struct cpu_speed *cpu, struct gpu_speed gpu) {
    printf("\n%-38s   sgemm   dgemm   cgemm   zgemm   hgemm\n", "In auto mode, n x n x n");
    printf("%-38s", "  goes to the GPU from n =");
    for (enum element_type type = TYPE_S; type <= TYPE_H; type++)
        print_threshold(type, cpu, &gpu);
    putchar('\n');
    print_lapack_break_even(cpu, &gpu);
}

static void print_gpu(const struct greeting *greeting, pid_t agent) {
    const struct gpu_description *gpu = &greeting->gpu;
    printf("GPU:       %d, %s, compute capability %d.%d\n", gpu->index, gpu->name,
           gpu->capability / 10, gpu->capability % 10);
    printf("           %d multiprocessors, FP64 at 1/%d of FP32, link of %.0f GB/s\n",
           gpu->speed.multiprocessors, gpu->speed.fp64_ratio, gpu->speed.link / 1e9);
    printf("Driver:    for CUDA %d.%d; gpublas was built with CUDA %d.%d\n",
           gpu->driver_version / 1000, gpu->driver_version % 1000 / 10, gpu->toolkit_version / 1000,
           gpu->toolkit_version % 1000 / 10);
    printf("Kernels:   %s\n", gpu->speed.family->name);
    printf("Agent:     process %d; %d other caller%s on %d of %d lanes, with %.0f MiB of device "
           "memory\n",
           (int)agent, greeting->callers, greeting->callers == 1 ? "" : "s", greeting->lanes,
           MOST_LANES, (double)greeting->memory / (double)MIB);
}

static void print_settings(const struct settings *asked, const struct cpu_speed *cpu) {
    printf("Settings:  GPUBLAS_MODE      %s\n", mode_words[asked->mode]);
    printf("           GPUBLAS_LOG       %s\n", log_words[asked->log]);
    printf("           GPUBLAS_LOG_FILE  %s\n",
           asked->log_file ? asked->log_file : "standard error");
    printf(asked->device < 0 ? "           GPUBLAS_DEVICE    chosen\n"
                             : "           GPUBLAS_DEVICE    %d\n",
           asked->device);
    printf(asked->memory ? "           GPUBLAS_MEMORY    %g MiB\n"
                         : "           GPUBLAS_MEMORY    up to half of what is free\n",
           (double)asked->memory / (double)MIB);
    printf("           GPUBLAS_THREADS   %d\n", cpu->copy_threads);
    printf("           GPUBLAS_AGENT     %s\n", agent_words[asked->private_agent]);
    printf("           GPUBLAS_BLAS      %s\n", asked->blas ? asked->blas : "the program's own");
}

int command_info(void) {
    struct blas blas;
    const char *path = system_blas(&blas);
    struct cpu_speed cpu = route_cpu_speed(&blas);
    puts(PACKAGE_STRING);
    if (path)
        printf("CPU BLAS:  %s, %d thread%s (for programs that bring none)\n", path, cpu.threads,
               cpu.threads == 1 ? "" : "s");
    else
        puts("CPU BLAS:  none was found; install OpenBLAS for programs that bring none");
    print_settings(settings(), &cpu);
    struct greeting greeting;
    pid_t agent;
    if (!try_gpu(&greeting, &agent)) {
        printf("GPU:       none is usable: %s\n", greeting.verdict.obstacle.text);
        return 1;
    }
    print_gpu(&greeting, agent);
    print_thresholds(&cpu, route_gpu_speed(&greeting.gpu.speed, &cpu));
    return 0;
}
