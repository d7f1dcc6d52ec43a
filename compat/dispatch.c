/* Where every BLAS call arrives from its entry stub. */
#include <errno.h>
#include <stdlib.h>

#include "reduce.h"
#include "src/base/report.h"
#include "src/base/settings.h"
#include "src/cpu/binding.h"
#include "src/cpu/provider.h"
#include "src/level3/fallback.h"
#include "src/level3/task.h"

_Static_assert((int)ROUTINE_passed <= (int)REPORT_ROUTINES, "the summary has a row for each");

/* Below this many real multiplications even one core is done before the GPU could answer. */
enum { SMALL_VOLUME = 1 << 21, SMALL_SIZE = 1 << 20 };

static binding_list bindings[SYMBOL_COUNT];

/* Calls of a smaller volume are forwarded unseen. Zero until the settings have been read. */
static _Atomic uint64_t unseen_below;

/* Set while we call the CPU BLAS, whose CBLAS layer may call its Fortran layer through us. */
static _Thread_local bool inside;

void xerbla_(const char *name, const int64_t *position, size_t name_length);

/* Whether gemm's alpha may be zero, judging by its real part. */
static inline bool may_have_zero_alpha(const struct call *call) {
    enum element_type type = call->routine->type;
    if (type == TYPE_H)
        return false;
    bool by_value = call->is_cblas && type != TYPE_C && type != TYPE_Z;
    const void *alpha = by_value ? (const void *)call->frame->reals
                                 : (const void *)frame_word(call->frame, 5 + call->is_cblas);
    uint32_t high;
    memcpy(&high, (const char *)alpha + (type == TYPE_D || type == TYPE_Z ? 4 : 0), sizeof high);
    return high << 1 == 0;
}

/* Looks at the sizes alone, because most calls are tiny and must cost next to nothing. */
static inline bool is_tiny(const struct call *call) {
    enum operation operation = call->routine->operation;
    if (operation >= OP_BATCH)
        return false;
    int first = signatures[operation].flags + call->is_cblas;
    uint64_t x = (uint64_t)call_integer(call, first), y = (uint64_t)call_integer(call, first + 1);
    uint64_t z = operation == OP_GEMM ? (uint64_t)call_integer(call, first + 2) : x > y ? x : y;
    return (x | y | z) < SMALL_SIZE &&
           x * y * z * (type_sizes[call->routine->type].parts == 2 ? 4 : 1) <
               atomic_load_explicit(&unseen_below, memory_order_relaxed) &&
           !(operation == OP_GEMM && may_have_zero_alpha(call));
}

/* Calls a function with the frame's arguments, for when we need control back afterwards. A C
 * caller may have left out Fortran's string lengths: reading its stack instead does no harm. */
__attribute__((no_sanitize("address"))) static void replay(const struct frame *frame, int words,
                                                           void *function) {
    typedef uintptr_t u;
    u w[MOST_WORDS] = {0};
    for (int i = 0; i < words; i++)
        w[i] = i < REGISTER_WORDS ? frame->registers[i]
                                  : ((const volatile u *)frame->stack)[i - REGISTER_WORDS];
    ((void (*)(u, u, u, u, u, u, u, u, u, u, u, u, u, u, u, u, u, u, double, double))function)(
        w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13],
        w[14], w[15], w[16], w[17], frame->reals[0].as_double, frame->reals[1].as_double);
}

/* OpenBLAS's kernels for small matrices multiply A and B even when alpha is zero, and so spread
 * their NaNs. With k = 0 the call means the same, and no BLAS can get it wrong. */
static void drop_depth(const struct call *call, struct frame *frame) {
    static const int64_t zero = 0;
    frame->registers[4 + call->is_cblas] = call->is_cblas ? 0 : (uintptr_t)&zero;
}

static void reject(const struct routine *routine, int64_t position) {
    char name[sizeof routine->name] = "      ";
    size_t count = strlen(routine->name);
    for (size_t i = 0; i < count; i++)
        name[i] = (char)(routine->name[i] >= 'a' ? routine->name[i] - 'a' + 'A' : routine->name[i]);
    xerbla_(name, &position, strlen(name));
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

static void *examine(const struct call *call, struct frame *frame, struct binding *binding) {
    const struct routine *routine = call->routine;
    bool logged = settings()->log != LOG_OFF;
    int64_t started = logged ? report_clock() : 0;

    struct product_group only;
    struct arguments given;
    struct product_batch batch = {.count = max64(1, arguments_groups(call))};
    struct product_group *groups =
        batch.count == 1 ? &only : calloc((size_t)batch.count, sizeof *groups);
    int64_t members = 0;
    int invalid = read_groups(call, (struct range){0, batch.count}, &members, groups, &given);
    batch.groups = groups;

    struct outcome outcome = {invalid ? REASON_INVALID : REASON_MEMORY, false};
    inside = true;
    if (!invalid && groups)
        outcome = route_batch(routine->name, &batch, &binding->blas);
    if (!invalid && routine->operation == OP_GEMM && is_zero(given.alpha))
        drop_depth(call, frame);

    /* An invalid call always leaves by a jump: the program's xerbla_ may never return. */
    void *next = outcome.computed ? NULL : binding->function;
    bool jumps = invalid || (!logged && (!call->is_cblas || outcome.reason != REASON_NOT_STARTED));
    if (next && !jumps)
        replay(frame, given.words, next);
    else if (!next && !outcome.computed && !invalid)
        compute_on_cpu(call, batch.count, &binding->blas);
    inside = false;

    if (logged)
        report_call(&(struct call_record){(int)(routine - routines), routine->name, given.m,
                                          given.n, given.k,
                                          routine->operation >= OP_BATCH ? members : 0,
                                          groups && !invalid ? batch_flops(&batch) : 0,
                                          report_clock() - started, outcome.reason});
    if (groups != &only)
        free(groups);
    if (invalid && !next)
        reject(routine, invalid);
    return jumps ? next : NULL;
}

__attribute__((noinline)) static void *dispatch_slowly(struct call call, struct frame *frame,
                                                       struct binding *binding) {
    if (inside && binding->function)
        return binding->function;
    int saved_errno = errno;
    const struct settings *asked = settings();
    uint64_t limit = asked->log != LOG_OFF || asked->mode == MODE_GPU ? 0
                     : asked->mode == MODE_CPU                        ? UINT64_MAX
                                                                      : SMALL_VOLUME;
    if (unseen_below != limit)
        unseen_below = limit;
    void *next = examine(&call, frame, binding);
    errno = saved_errno;
    return next;
}

void *dispatch(unsigned number, struct frame *frame) {
    const struct symbol *symbol = &symbols[number];
    bool accelerated = symbol->routine != ROUTINE_passed;
    struct binding *binding =
        binding_for(&bindings[number], symbol->name, accelerated, frame->return_address);
    if (!accelerated) {
        if (!binding->function)
            provider_missing(symbol->name);
        return binding->function;
    }
    struct call call = {frame, &routines[symbol->routine], symbol->is_cblas,
                        symbol->wide || binding->wide};
    if (binding->function && is_tiny(&call))
        return binding->function;
    return dispatch_slowly(call, frame, binding);
}
