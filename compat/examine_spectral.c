/* The arguments of eigenproblems and the SVD, and what LAPACK demands of them. */
#include "lapack_reader.h"
#include "src/cpu/lapack.h"

static double real_at(const void *number, enum element_type type) {
    return type_precision(type) == PRECISION_DOUBLE ? *(const double *)number
                                                    : *(const float *)number;
}

static const void *next_real(struct reader *reader) {
    return reader->call.is_cblas ? &reader->call.frame->reals[reader->reals++]
                                 : next_pointer(reader);
}

/* Limits that do not apply need not be readable. */
static void read_limits(struct reader *reader, struct lapack_call *to) {
    struct spectrum *s = &to->spectrum;
    const void *low = next_real(reader), *high = next_real(reader);
    if (s->subset == SUBSET_BY_VALUE) {
        s->bounds[0] = real_at(low, to->type);
        s->bounds[1] = real_at(high, to->type);
        reader->invalid |= !__builtin_isless(s->bounds[0], s->bounds[1]);
    }
    if (s->subset == SUBSET_BY_INDEX) {
        s->indices[0] = next_integer(reader, 1);
        s->indices[1] = next_integer(reader, min64(s->indices[0], to->n));
        reader->invalid |= s->indices[0] > max64(1, to->n) || s->indices[1] > to->n;
    } else {
        reader->words += 2;
    }
    next_real(reader); /* abstol: every value is found to full precision */
}

static void read_vectors(struct reader *reader, int side, struct lapack_call *to) {
    struct spectrum *s = &to->spectrum;
    if (to->operation == LAPACK_GESDD && s->jobs[0] == s->jobs[1] && s->jobs[0] == VECTORS_OVER_A)
        s->jobs[to->m >= to->n] = VECTORS_ALL;
    enum vectors_job job = s->jobs[side];
    int64_t rows = side == 0 ? to->m : job == VECTORS_ALL ? to->n : min64(to->m, to->n);
    s->vectors[side] = next_pointer(reader);
    s->ld[side] =
        next_integer(reader, job == VECTORS_THIN || job == VECTORS_ALL ? max64(rows, 1) : 1);
    reader->invalid |= s->jobs[0] == VECTORS_OVER_A && s->jobs[1] == VECTORS_OVER_A;
}

static void read_workspace(struct reader *reader, bool sized, void **work, int64_t *count) {
    if (!reader->has_workspace)
        return;
    *work = next_pointer(reader);
    *count = sized ? next_integer(reader, 1) : INT64_MAX;
    reader->is_query |= *count == -1;
}

void read_spectral(struct reader *reader, char letter, struct lapack_call *to) {
    struct spectrum *s = &to->spectrum;
    switch (letter) {
    case 'q':
        s->problem = next_integer(reader, 1);
        reader->invalid |= s->problem > 3;
        break;
    case 'j':
        if (next_flag(reader, "NV"))
            s->jobs[0] = lapack_has(to, 'Z') ? VECTORS_THIN : VECTORS_OVER_A;
        break;
    case 'J':
        s->jobs[0] = s->jobs[1] = next_flag(reader, "NSAO");
        break;
    case 'x':
    case 'y':
        s->jobs[letter == 'y'] = next_flag(reader, "NSAO");
        break;
    case 'g':
        s->subset = next_flag(reader, "AVI");
        break;
    case 'l':
        read_limits(reader, to);
        break;
    case 'c':
        s->rcond = real_at(next_real(reader), to->type);
        break;
    case 'Z':
    case 'U':
    case 'V':
        read_vectors(reader, letter == 'V', to);
        break;
    case 'R':
    case 'Q':
        if (type_sizes[to->type].parts == 2)
            read_workspace(reader, letter == 'Q', &s->real_work, &s->real_count);
        break;
    case 'o':
    case 'I':
        read_workspace(reader, letter == 'I', &s->integer_work, &s->integer_count);
        break;
    default:
        *(letter == 'v'   ? &s->values
          : letter == 'f' ? &s->found
                          : &s->support) = next_pointer(reader);
    }
}

/* In doubles, which do not overflow. */
struct counts {
    double work, reals, integers;
};

static double documented_for_gesdd(enum vectors_job job, bool is_complex, double n, double m) {
    switch (job) {
    case VECTORS_NONE:
        return is_complex ? 2 * n + m : 3 * n + larger(m, 7 * n);
    case VECTORS_THIN:
        return is_complex ? n * n + 3 * n : 4 * n * n + 7 * n;
    case VECTORS_ALL:
        return is_complex ? n * n + 2 * n + m : 4 * n * n + 6 * n + m;
    default:
        return is_complex ? 2 * n * n + 2 * n + m : 3 * n + larger(m, 5 * n * n + 4 * n);
    }
}

static struct counts documented_counts(const struct lapack_call *call) {
    const enum vectors_job *jobs = call->spectrum.jobs;
    bool is_complex = type_sizes[call->type].parts == 2;
    int64_t shorter = min64(call->m, call->n), levels = 0;
    double n = (double)shorter, m = (double)max64(call->m, call->n), nrhs = (double)call->nrhs;
    switch (call->operation) {
    case LAPACK_SYEV:
    case LAPACK_SYGV:
        return (struct counts){(is_complex ? 2 : 3) * n - 1};
    case LAPACK_SYEVR:
        return (struct counts){(is_complex ? 2 : 26) * n, 24 * n, 10 * n};
    case LAPACK_GESVD:
        return (struct counts){is_complex ? 2 * n + m : larger(3 * n + m, 5 * n)};
    case LAPACK_GESDD:
        return (struct counts){documented_for_gesdd(max64(jobs[0], jobs[1]), is_complex, n, m)};
    case LAPACK_GELSD:
        while (shorter >> levels >= 26)
            levels++;
        return (struct counts){is_complex
                                   ? 2 * n + larger(m, n * nrhs)
                                   : larger(3 * n + m, n * (62 + 8 * (double)levels + nrhs) + 676)};
    default:
        return jobs[0] ? (struct counts){is_complex ? n * n + 2 * n : 2 * n * n + 6 * n + 1,
                                         2 * n * n + 5 * n + 1, 5 * n + 3}
                       : (struct counts){(is_complex ? 1 : 2) * n + 1, n, 1};
    }
}

static bool are_within(struct counts needed, const struct lapack_call *call) {
    const struct spectrum *s = &call->spectrum;
    return (double)call->work_count >= needed.work &&
           (!s->real_work || !lapack_has(call, 'Q') || (double)s->real_count >= needed.reals) &&
           (!lapack_has(call, 'I') || (double)s->integer_count >= needed.integers);
}

/* What a library answers to a query may be less than what LAPACK documents. */
bool spectral_workspaces_suffice(const struct lapack_call *call, struct blas *blas) {
    if (!call->m || !call->n || are_within(documented_counts(call), call))
        return true;
    double work[2] = {0}, reals = 0;
    int64_t integers = 0;
    struct lapack_call query = *call;
    query.work = work;
    query.spectrum.real_work = &reals;
    query.spectrum.integer_work = &integers;
    lapack_query_workspace(blas, &query);
    int64_t integer_count = integer_at((struct integers){&integers, call->pivots.bytes}, 0);
    return are_within((struct counts){real_at(work, call->type), real_at(&reals, call->type),
                                      (double)integer_count},
                      call);
}
