#include "examine.h"
#include "reduce.h"
#include "replay.h"
#include "src/base/call_memory.h"
#include "src/base/report.h"
#include "src/base/settings.h"
#include "src/level2/task.h"
#include "src/level3/fallback.h"
#include "src/level3/task.h"
#include "src/route/route.h"
#include "xerbla.h"

/* OpenBLAS's kernels for small matrices multiply A and B even when alpha is zero, and so spread
 * their NaNs. With k = 0 the call means the same, and no BLAS can get it wrong. */
static void drop_depth(const struct call *call, struct frame *frame) {
    static const int64_t zero = 0;
    frame->registers[4 + call->is_cblas] = call->is_cblas ? 0 : (uintptr_t)&zero;
}

/* Reads the next groups of a call, and returns the position of the first invalid argument. */
static int read_groups(const struct call *call, struct range which, int64_t *members,
                       struct product_group *groups, struct arguments *given) {
    int invalid = 0;
    for (int64_t i = which.begin; i < which.end && !invalid; i++) {
        arguments_read(call, i, given);
        reduce(call->routine, given, *members,
               groups ? &groups[i - which.begin] : &(struct product_group){0});
        *members += given->members;
        invalid = given->invalid;
    }
    return invalid;
}

/* Computes a call whose routine the CPU BLAS lacks, a group at a time. */
static void compute_on_cpu(const struct call *call, int64_t count, struct blas *blas) {
    int64_t members = 0;
    for (int64_t i = 0; i < count; i++) {
        struct product_group group;
        struct arguments given;
        read_groups(call, (struct range){i, i + 1}, &members, &group, &given);
        fallback_group(&group, blas);
    }
}

/* PyTorch calls gemm with one vector. Only a forced GPU would take that without a kept matrix. */
static struct outcome route_products(const struct routine *routine,
                                     const struct product_batch *batch, struct blas *blas) {
    if (routine->operation == OP_GEMM && settings()->mode == MODE_AUTO) {
        struct product only = member_of(batch->groups, 0);
        struct vector_call call;
        if (vector_call_of(&only, &call)) {
            call.caller = batch->caller;
            return route_vector_call(routine->name, &call, blas);
        }
    }
    return route_batch(routine->name, batch, blas);
}

struct examination {
    const struct symbol *symbol;
    const struct call *call;
    struct frame *frame;
    struct binding *binding;
    enum reason stays;
    void *next;  /* where the entry stub should jump */
    int invalid; /* the position of an argument that no library is there to reject */
};

static void examine_in_scope(void *context) {
    struct examination *self = context;
    const struct call *call = self->call;
    struct frame *frame = self->frame;
    struct binding *binding = self->binding;
    const struct routine *routine = call->routine;
    bool logged = report_is_wanted();
    int64_t started = logged ? report_begin() : 0;

    struct product_group only;
    struct arguments given;
    struct product_batch batch = {.count = max64(1, arguments_groups(call)),
                                  .caller = frame->return_address};
    struct product_group *groups =
        batch.count == 1 ? &only : call_allocate(batch.count * (int64_t)sizeof *groups);
    int64_t members = 0;
    int invalid = read_groups(call, (struct range){0, batch.count}, &members, groups, &given);
    batch.groups = groups;

    struct call_key key = {{(uintptr_t)routine, (uintptr_t)given.matrix[MATRIX_C].data},
                           self->symbol};
    if (groups == &only && binding->function && is_reentry(frame, key)) {
        self->next = binding->function;
        return;
    }

    struct outcome outcome = {invalid ? REASON_INVALID : REASON_MEMORY, false};
    if (!invalid && groups && self->stays && batch_flops(&batch) > 0) {
        outcome.reason = self->stays;
        route_make_way(&binding->blas);
    } else if (!invalid && groups)
        outcome = route_products(routine, &batch, &binding->blas);
    if (!invalid && routine->operation == OP_GEMM && is_zero(given.alpha))
        drop_depth(call, frame);

    /* An invalid call always leaves by a jump: the program's xerbla_ may never return. */
    void *next = outcome.computed ? NULL : binding->function;
    bool jumps = invalid || !logged;
    if (next && !jumps)
        replay(frame, given.words, next, binding->extent, key);
    else if (!next && !outcome.computed && !invalid)
        compute_on_cpu(call, batch.count, &binding->blas);

    if (logged)
        report_call(
            &(struct call_record){routine->name,
                                  {routine - routines, given.m, given.n, given.k, THIRD_K,
                                   routine->operation >= OP_BATCH ? members : 0, outcome.reason},
                                  groups && !invalid ? batch_flops(&batch) : 0,
                                  outcome.cpu_seconds,
                                  started,
                                  .used_copy = outcome.used_copy});
    self->next = jumps ? next : NULL;
    self->invalid = next ? 0 : invalid;
}

void *examine_blas(const struct symbol *symbol, const struct call *call, struct frame *frame,
                   struct binding *binding, enum reason stays) {
    struct examination self = {symbol, call, frame, binding, stays};
    call_scope(examine_in_scope, &self);
    if (self.invalid)
        reject_argument(call->routine, self.invalid);
    return self.next;
}
