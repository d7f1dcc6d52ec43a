/* Whatever is out of the ordinary goes to the program's LAPACK, untouched. */
#include "examine.h"
#include "lapack_reader.h"
#include "replay.h"
#include "src/base/report.h"
#include "src/cpu/lapack.h"
#include "src/operations/operations.h"

enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102 };

static void read_one(struct reader *reader, char letter, struct lapack_call *to) {
    switch (letter) {
    case 'u':
        to->lower = next_flag(reader, "UL");
        break;
    case 'd':
        to->unit = next_flag(reader, "NU");
        break;
    case 't': {
        int choice = next_flag(reader, "NTC");
        to->transposed = choice > 0;
        to->conjugate = choice == 2 && type_sizes[to->type].parts == 2;
        break;
    }
    case 'h':
        to->transposed = next_flag(reader, type_sizes[to->type].parts == 2 ? "NC" : "NT");
        to->conjugate = to->transposed && type_sizes[to->type].parts == 2;
        break;
    case 's':
        to->right = next_flag(reader, "LR");
        break;
    case 'k':
        to->k = next_integer(reader, 0);
        reader->invalid |= !lapack_sizes_agree(to);
        break;
    case 'X':
        to->a = next_pointer(reader);
        break;
    case 'L':
        to->lda = next_integer(reader, 1);
        break;
    case 'e':
        to->tolerance = *(const double *)next_pointer(reader);
        reader->invalid |= to->lda < to->m;
        break;
    case 'i':
        reader->rank = next_pointer(reader);
        break;
    case 'T':
        to->tau = next_pointer(reader);
        break;
    case 'm':
        to->m = next_integer(reader, 0);
        break;
    case 'n':
        to->n = next_integer(reader, 0);
        if (!lapack_has(to, 'm'))
            to->m = to->n;
        break;
    case 'r':
        to->nrhs = next_integer(reader, 0);
        break;
    case 'A':
        to->a = next_pointer(reader);
        to->lda = next_integer(reader, max64(1, lapack_least_lda(to)));
        break;
    case 'B':
    case 'C':
        to->b = next_pointer(reader);
        to->ldb = next_integer(reader, max64(to->m, max64(1, letter == 'B' ? to->n : 0)));
        break;
    case 'p':
        to->pivots.data = next_pointer(reader);
        break;
    case 'w':
        if (reader->has_workspace) {
            to->work = next_pointer(reader);
            to->work_count = next_integer(reader, max64(1, lapack_least_work(to)));
            reader->is_query = to->work_count == -1;
        }
        break;
    default:
        read_spectral(reader, letter, to);
    }
}

/* A library's LAPACK need not have the width of the BLAS beside it, so the routine itself is asked.
 * Returns 0 if it does not tell. */
static int integer_bytes(const struct symbol *symbol, struct binding *binding) {
    if (symbol->width != WIDTH_PLAIN)
        return symbol->width == WIDTH_64 ? 8 : 4;
    if (!binding->lapack_integer_bytes) {
        const struct routine *routine = &routines[symbol->routine];
        void *fortran =
            symbol->form == FORM_FORTRAN
                ? binding->function
                : blas_fortran_routine(&binding->blas, routine->type, routine->name + 1, false);
        int bytes = fortran ? lapack_integer_bytes(fortran, routine->type, routine->lapack) : 0;
        binding->lapack_integer_bytes = (signed char)(bytes ? bytes : -1);
    }
    return (int)max64(0, binding->lapack_integer_bytes);
}

/* A row-major triangle is the other triangle in column-major order, and the same routine suits it.
 * Pivots, reflectors, vectors and right-hand sides need transposed copies, which are left to
 * LAPACKE. */
static bool read_order(struct reader *reader, const char *letters, bool *row_major) {
    int order = reader->call.is_cblas ? (int)(uintptr_t)next_pointer(reader) : COLUMN_MAJOR;
    *row_major = order == ROW_MAJOR;
    return order == COLUMN_MAJOR || (*row_major && !strpbrk(letters, "pTBv"));
}

static void log_call(const struct routine *routine, const struct lapack_call *call,
                     struct outcome outcome, int64_t started) {
    enum third_size third = lapack_has(call, 'r')   ? THIRD_NRHS
                            : lapack_has(call, 'k') ? THIRD_K
                                                    : THIRD_NONE;
    report_call(&(struct call_record){
        routine->name,
        {routine - routines, call->m, call->n, call->nrhs + call->k, third, 0, outcome.reason},
        outcome.reason == REASON_INVALID ? 0 : lapack_flops(call),
        outcome.cpu_seconds,
        started});
}

void *examine_lapack(const struct symbol *symbol, struct frame *frame, struct binding *binding) {
    const struct routine *routine = &routines[symbol->routine];
    const struct lapack_signature *signature = &lapack_signatures[routine->lapack];
    bool logged = report_is_wanted(), is_c = symbol->form >= FORM_LAPACKE, row_major;
    int64_t started = logged ? report_begin() : 0;

    struct lapack_call call = {routine->lapack, routine->type,
                               .pivots.bytes = integer_bytes(symbol, binding)};
    struct reader reader = {{frame, routine, is_c, call.pivots.bytes == 8},
                            symbol->form != FORM_LAPACKE};
    if (!call.pivots.bytes || !read_order(&reader, signature->letters, &row_major))
        return binding->function;
    for (const char *letter = signature->letters; *letter; letter++)
        read_one(&reader, *letter, &call);
    call.lower ^= row_major;
    reader.words += !reader.has_workspace && call.operation == LAPACK_GESVD; /* superb */
    struct integers info = {is_c          ? &frame->result
                            : reader.rank ? reader.rank
                                          : next_pointer(&reader),
                            is_c ? 8 : call.pivots.bytes};
    struct call_key key = {{(uintptr_t)routine, (uintptr_t)call.a}, symbol};
    if (reader.is_query || lapack_is_width_probe(&call) || is_echo(frame, key))
        return binding->function;

    if (!reader.invalid && call.work && lapack_has(&call, 'v'))
        reader.invalid = !spectral_workspaces_suffice(&call, &binding->blas);

    /* Libraries differ on whether a driver with no right-hand side factors A. */
    bool empty = !call.m || !call.n || (strpbrk(signature->letters, "rk") && !call.nrhs && !call.k);
    struct outcome outcome = {reader.invalid ? REASON_INVALID : REASON_EMPTY, false};
    if (!reader.invalid && !empty)
        outcome = route_lapack(routine->name, &call, &binding->blas);
    if (outcome.computed) {
        if (call.work)
            lapack_query_workspace(&binding->blas, &call);
        set_integer(info, 0, call.info);
    }

    /* An invalid call always leaves by a jump: the program's xerbla_ may never return. */
    bool jumps = !outcome.computed && (reader.invalid || !logged);
    if (!outcome.computed && !jumps)
        replay(frame, reader.words + (is_c ? 0 : lapack_flag_count(signature)), binding->function,
               binding->extent, key);
    if (logged)
        log_call(routine, &call, outcome, started);
    return jumps ? binding->function : NULL;
}
