#include "lapack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "provider.h"

enum { MOST_WORDS = 16, WORKSPACE_COLUMNS = 64 };

/* Scalars are passed as 64 bits, whose low half is what a 32-bit library reads. The result has the
 * bytes that the routine wrote as `info`, and ones in the others. */
static int64_t invoke(void *function, const struct lapack_call *call) {
    typedef const void *word;
    word w[MOST_WORDS] = {0}, *next = w;
    int flags = 0;
    for (const char *letter = lapack_signatures[call->operation].letters; *letter; letter++) {
        switch (*letter) {
        case 'u':
            *next++ = &"UL"[call->lower], flags++;
            break;
        case 't':
            *next++ = &"NTC"[call->transposed + call->conjugate], flags++;
            break;
        case 'd':
            *next++ = &"NU"[call->unit], flags++;
            break;
        case 'A':
            *next++ = call->a, *next++ = &call->lda;
            break;
        case 'B':
            *next++ = call->b, *next++ = &call->ldb;
            break;
        case 'w':
            *next++ = call->work, *next++ = &call->work_count;
            break;
        case 'p':
            *next++ = call->pivots.data;
            break;
        default:
            *next++ = *letter == 'm' ? &call->m : *letter == 'n' ? &call->n : &call->nrhs;
        }
    }
    int64_t info = -1;
    *next++ = &info;
    while (flags--)
        *next++ = (word)1; /* the length of a Fortran string */
    ((void (*)(word, word, word, word, word, word, word, word, word, word, word, word, word, word,
               word, word))function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9],
                                     w[10], w[11], w[12], w[13], w[14], w[15]);
    return info;
}

int lapack_integer_bytes(void *function, enum lapack_operation operation) {
    double unused[2] = {0};
    int64_t info = invoke(function, &(struct lapack_call){.operation = operation,
                                                          .a = unused,
                                                          .b = unused,
                                                          .lda = 1,
                                                          .ldb = 1,
                                                          .pivots = {unused},
                                                          .work = unused,
                                                          .work_count = 1});
    return info == 0 ? 8 : info == ~(int64_t)UINT32_MAX ? 4 : 0;
}

/* A library may have a routine in both widths. The caller's comes first. */
static void *find(struct blas *blas, const struct lapack_call *call) {
    static const char *const prefixes[] = {"", "scipy_"}, *const suffixes[] = {"_", "_64_"};
    char name[32];
    for (int i = 0; i < 4; i++) {
        snprintf(name, sizeof name, "%s%c%s%s", prefixes[i % 2], "sdcz"[call->type],
                 lapack_signatures[call->operation].name,
                 suffixes[i / 2 != (call->pivots.bytes == 8)]);
        void *function = provider_symbol(blas->library, name);
        if (function)
            return function;
    }
    snprintf(name, sizeof name, "%c%s_", "sdcz"[call->type],
             lapack_signatures[call->operation].name);
    void *function = provider_find(name, NULL, true).function;
    if (!function)
        provider_missing(name);
    return function;
}

static void *allocate(int64_t bytes) {
    void *memory = malloc((size_t)max64(bytes, 1));
    if (!memory)
        provider_out_of_memory();
    return memory;
}

static void copy_integers(struct integers to, struct integers from, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        set_integer(to, i, integer_at(from, i));
}

int64_t lapack_on_cpu(struct blas *blas, struct lapack_call *call) {
    const char *letters = lapack_signatures[call->operation].letters;
    void *function = find(blas, call);
    struct lapack_call own = *call;
    if (strchr(letters, 'w') && !own.work) {
        own.work_count = max64(1, call->n) * WORKSPACE_COLUMNS;
        own.work = allocate(own.work_count * type_sizes[call->type].input);
    }

    int64_t pivots = min64(call->m, call->n);
    int bytes = strchr(letters, 'p') ? lapack_integer_bytes(function, call->operation) : 0;
    if (bytes && bytes != call->pivots.bytes) {
        own.pivots = (struct integers){allocate(pivots * bytes), bytes};
        copy_integers(own.pivots, call->pivots, pivots);
    }

    call->info = (int32_t)invoke(function, &own);

    if (own.pivots.data != call->pivots.data) {
        if (call->operation == LAPACK_GETRF || call->operation == LAPACK_GESV)
            copy_integers(call->pivots, own.pivots, pivots);
        free(own.pivots.data);
    }
    if (own.work != call->work)
        free(own.work);
    return call->info;
}

void lapack_query_workspace(struct blas *blas, const struct lapack_call *call) {
    struct lapack_call query = *call;
    query.work_count = -1;
    invoke(find(blas, call), &query);
}
