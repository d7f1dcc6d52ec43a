/* The one cost formula. A routine states its work, a machine and a CPU library have rates, and
 * these functions turn the two into seconds. They read no clock and no load, so the same calls take
 * the same routes, and give the same bits, on every run. */
#ifndef GPUBLAS_ROUTE_COST_H
#define GPUBLAS_ROUTE_COST_H

#include "src/base/kept.h"
#include "src/gpu/speed.h"

struct cpu_speed {
    double fp64_peak; /* flops a second over the threads that the program's BLAS uses */
    int threads;
    int copy_threads;
    int narrowness;   /* its multiply's vectors are the CPU's, halved this many times */
    bool is_openblas; /* any other library is taken to be as fast as MKL */
};

/* For a task's plan, and for the model of that plan. */
static inline struct gpu_capacity task_capacity(const struct cpu_speed *cpu,
                                                const struct gpu_speed *gpu, int64_t memory) {
    return (struct gpu_capacity){gpu->family, gpu->multiprocessors, memory, cpu->copy_threads == 1};
}

#define CPU_RATE(name, ...) double name;
#define GPU_RATE(name, ...)
struct cpu_rates {
#include "rates.def"
};

#define CPU_RATE(name, ...)
#define GPU_RATE(name, ...) double name;
struct rates {
    struct cpu_rates mkl, openblas;
#include "rates.def"
};

/* With these the CPU's time errs low and the GPU's high, so a doubtful call stays where it was. */
extern const struct rates fitted_rates;

/* A call's times so far. Its phases are added one after another. */
struct cost {
    const struct cpu_speed *cpu;
    const struct gpu_speed *gpu; /* NULL if only the CPU's time is wanted */
    int64_t memory;              /* most device memory to use */
    const struct rates *rates;
    const struct kept *kept; /* inputs that need not be sent; may be NULL */

    double cpu_seconds;
    double likely_more; /* that the CPU takes on most hosts and inputs; routes do not count on it */
    double alone;       /* on the GPU, with no other caller */
    double shared;      /* for which other callers are kept from the agent, the link or the GPU */
};

static inline struct cost cost_on(const struct cpu_speed *cpu, const struct gpu_speed *gpu,
                                  int64_t memory) {
    return (struct cost){cpu, gpu, memory, &fitted_rates};
}

#define SHARED_CACHE_BYTES 20e6

static inline double share_beyond(double bytes, double limit) {
    return bytes > limit ? 1 - limit / bytes : 0;
}

/* The timings go up to 16 threads, so no more are charged for. */
enum { MOST_COUNTED_HELPERS = 15 };

/* One phase of the CPU library's routine. Leave out what it does not do. */
struct cpu_work {
    enum element_type type;
    double flops;     /* in matrix products */
    double bytes;     /* that those read or write, each counted once */
    double packed;    /* those of the bytes that are also copied into blocks */
    double solved;    /* elements found by substitution with a triangle */
    double swept;     /* bytes that level-2 loops read, counted at every pass */
    double footprint; /* of one pass of either kind, in bytes */
    double strided;   /* the share of those passes that run along rows */
    double scalars;   /* steps of scalar code on one thread, as in a search or a norm */
    double barriers;  /* times that the threads wait for each other */
    double threads;   /* the most that can share it; zero for no limit */
};

/* The multiplies that INT8 tensor cores could take: their share of a phase's flops, and typical
 * sizes of the operands that are converted at a time. */
struct multiplies {
    double share, rows, cols, depth;
};

/* One phase of our routine, whose transfers overlap its kernels. */
struct gpu_work {
    enum element_type type;
    double up, down;   /* bytes over the link */
    double columns;    /* of the caller's matrices */
    double held;       /* bytes that should stay on the device; if they cannot, they cross again */
    double backup;     /* bytes copied to fresh host memory */
    double deep_flops; /* in products that run at the kernels' full speed */
    double flops;      /* in the thinner products of a blocked algorithm */
    double read;       /* bytes of device memory, for kernels that it limits */
    double launches;   /* kernels and transfers */
    double steps;      /* that wait for each other inside kernels, such as a panel's columns */
    double blocks;     /* thread blocks that exchange values at each step */
    double step_flops; /* of a block in a step, if they have been counted */
    bool clustered;    /* those form a cluster where the GPU allows it */
    struct multiplies multiplies; /* left out, all flops count at the rate of the FP64 units */
};

/* A triangular solve takes its unknowns in turn: a kernel substitutes, and a product follows. */
static inline void count_substitution(struct gpu_work *work, double unknowns) {
    work->launches += 3 * unknowns / SOLVE_ORDER;
    work->steps += unknowns / 2;
}

/* For one vector, a block finds 32 unknowns, and hands them on through device memory. */
static inline void count_vector_solve(struct gpu_work *work, double unknowns) {
    work->steps += unknowns / 16;
    work->blocks = 1;
}

void add_cpu_work(struct cost *cost, const struct cpu_work *work);
void add_gpu_work(struct cost *cost, const struct gpu_work *work);

/* Making sure that this much host memory is unchanged. */
void add_look(struct cost *cost, double bytes);

/* Beginning to watch this much, and sending it. */
void add_first_copy(struct cost *cost, double bytes);

/* Adds all of another cost, this many times. */
void add_cost(struct cost *cost, const struct cost *part, double times);

/* With as many callers at once as the GPU has sharers. */
double gpu_seconds(const struct cost *cost);

/* The CPU's time errs low for the sake of routing; this is right on average, for short calls. */
static inline double typical_cpu_seconds(const struct cost *cost) {
    return 1.5 * cost->cpu_seconds;
}

/* For the report, which must be fair to long calls too. */
double reported_cpu_seconds(const struct cost *cost);

static inline bool gpu_is_faster(const struct cost *cost) {
    return gpu_seconds(cost) < cost->cpu_seconds;
}

#endif
