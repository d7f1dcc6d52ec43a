#include "examine.h"
#include "replay.h"
#include "src/base/report.h"
#include "src/level2/task.h"
#include "src/route/route.h"

/* A negative increment starts from the far end. */
static struct matrix vector_of(const struct arguments *given, int which, int64_t count) {
    int64_t step = given->matrix[which].ld;
    const char *first = given->matrix[which].data -
                        min64(step, 0) * max64(count - 1, 0) * element_bytes(given->type);
    return host_vector(given->type, first, count, step);
}

static struct vector_call reduce_call(enum operation operation, struct arguments *given) {
    if (operation != OP_GEMV)
        given->m = given->n;
    struct matrix a = host_matrix(given->type, given->matrix[MATRIX_A].data, given->m, given->n,
                                  given->matrix[MATRIX_A].ld);
    a.transposed = given->row_major;
    a.lower = given->lower;
    a.fill = operation == OP_GEMV   ? FILL_GENERAL
             : operation == OP_SYMV ? FILL_SYMMETRIC
             : operation == OP_HEMV ? FILL_HERMITIAN
             : given->unit          ? FILL_UNIT
                                    : FILL_TRIANGULAR;
    given->invalid |= a.ld < (a.transposed ? a.cols : a.rows);
    a = given->transpose[0] == NO_TRANSPOSE ? a
        : given->transpose[0] == TRANSPOSE  ? transposed(a)
                                            : adjoint(a);
    struct matrix y = vector_of(given, MATRIX_C, a.rows);
    if (operation >= OP_TRMV)
        return (struct vector_call){a, y, y, {1, 0}, .solves = operation == OP_TRSV};
    return (struct vector_call){a,
                                vector_of(given, MATRIX_B, a.cols),
                                y,
                                {given->alpha[0], given->alpha[1]},
                                {given->beta[0], given->beta[1]}};
}

void *examine_level2(const struct symbol *symbol, const struct call *call, struct frame *frame,
                     struct binding *binding, enum reason stays) {
    const struct routine *routine = call->routine;
    bool logged = report_is_wanted();
    int64_t started = logged ? report_begin() : 0;
    struct arguments given;
    arguments_read(call, 0, &given);
    struct vector_call reduced = reduce_call(routine->operation, &given);
    reduced.caller = frame->return_address;

    /* CBLAS may pass the call on to Fortran's routine, which must not count it again. */
    struct call_key key = {{(uintptr_t)routine, reduced.a.address}, symbol};
    if (is_reentry(frame, key))
        return binding->function;
    struct outcome outcome = {given.invalid ? REASON_INVALID : stays, false};
    if (outcome.reason == REASON_NONE)
        outcome = route_vector_call(routine->name, &reduced, &binding->blas);
    else
        route_make_way(&binding->blas);

    /* An invalid call always leaves by a jump: the program's xerbla_ may never return. */
    if (!outcome.computed && !given.invalid)
        replay(frame, given.words, binding->function, binding->extent, key);
    if (logged)
        report_call(&(struct call_record){
            routine->name,
            {routine - routines, given.m, given.n, 0, THIRD_NONE, 0, outcome.reason},
            given.invalid ? 0 : vector_call_flops(&reduced),
            outcome.cpu_seconds,
            started,
            .used_copy = outcome.used_copy});
    return given.invalid ? binding->function : NULL;
}
