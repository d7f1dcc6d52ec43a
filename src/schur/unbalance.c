/* The last step of the drivers' vectors, which reads each while it is in the cache. */
#include "balance.h"
#include "src/gpu/parallel.h"
#include "src/lapack/host_numbers.h"
#include "src/lapack/on_cpu.h"

struct job {
    const struct balance *balance;
    const struct lapack_call *call;
    int side;
};

/* A real matrix's complex vector has two columns. */
static inline double complex component(const struct job *job, const struct matrix *vector,
                                       int64_t i) {
    double complex x = cpu_element(*vector, i, 0);
    if (vector->cols == 2)
        x = __builtin_complex(creal(x), creal(cpu_element(*vector, i, 1)));
    return x * (job->side == RIGHT ? job->balance->scales[i] : 1 / job->balance->scales[i]);
}

/* Its largest component is about 1, and the scales are bounded, so no sum leaves the range. */
static inline void normalise_as(enum element_type type, const struct job *job,
                                struct matrix vector) {
    vector.type = type;
    vector.transposed = false;
    double sum = 0, lost = 0, most = 0;
    int64_t peak = 0;
    for (int64_t i = 0; i < vector.rows; i++) {
        double complex x = component(job, &vector, i);
        double square = creal(finite_product(x, conj(x))), next = sum + square;
        lost += square - (next - sum); /* or the error would grow with the order */
        sum = next;
        peak = square > most ? i : peak;
        most = larger(square, most);
    }
    double complex factor = 1 / square_root(sum + lost);
    if (!is_real(vector.type) || vector.cols == 2)
        factor = conj(component(job, &vector, peak)) / square_root(most) * creal(factor);
    for (int64_t i = 0; i < vector.rows; i++) {
        double complex x = finite_product(component(job, &vector, i), factor);
        x = i == peak ? creal(x) : x;
        cpu_set_element(vector, i, 0, x);
        if (vector.cols == 2)
            cpu_set_element(vector, i, 1, cimag(x));
    }
}

/* Each type gets loops of its own. */
__attribute__((flatten)) static void normalise(struct job job, struct matrix vector) {
    if (vector.type == TYPE_S)
        normalise_as(TYPE_S, &job, vector);
    else if (vector.type == TYPE_D)
        normalise_as(TYPE_D, &job, vector);
    else if (vector.type == TYPE_C)
        normalise_as(TYPE_C, &job, vector);
    else
        normalise_as(TYPE_Z, &job, vector);
}

static void unbalance_columns(const void *context, struct range cols) {
    const struct job *job = context;
    const struct lapack_call *call = job->call;
    struct integers swaps = {job->balance->swaps, sizeof(int32_t)};
    struct range active = job->balance->active;
    for (int64_t j = cols.begin; j < cols.end; j++) {
        double imaginary = is_real(call->type) ? creal(cpu_element(host_imaginary(call), j, 0)) : 0;
        if (imaginary < 0)
            continue;
        struct matrix vector =
            cols_of(host_vectors_of(call, job->side), between(j, j + 1 + (imaginary > 0)));
        if (!is_gees(call))
            normalise(*job, vector);
        cpu_swap_rows(vector, swaps, up_to(active.begin), BACKWARDS);
        cpu_swap_rows(vector, swaps, between(active.end, call->n), FORWARDS);
    }
}

void unbalance_vectors(struct copiers copiers, const struct balance *balance,
                       const struct lapack_call *call, int side) {
    in_parallel(copiers, up_to(call->n), least_shared_columns(host_a(call)), unbalance_columns,
                &(struct job){balance, call, side}, sizeof(struct job));
}
