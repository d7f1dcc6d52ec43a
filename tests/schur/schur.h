/* One matrix on its way to its eigenvectors. Each step calls a routine, and checks what it made. */
#ifndef TESTS_SCHUR_H
#define TESTS_SCHUR_H

#include "tests/support/check.h"
#include "tests/support/kinds.h"
#include "tests/support/matrix.h"
#include "tests/support/random.h"

struct problem {
    char type;
    int n, ilo, ihi;
    uint64_t seed;
    bool on_cpu, on_small_stack;
    bool overflowed; /* in the last call */
    struct values a, reduced, tau, q, t, z;
    uint64_t hash; /* of all results */
    double grain;  /* of subnormal numbers, if results are checked in other units */
    double worst;  /* ratio of an error to its bound */
};

static inline bool is_real(const struct problem *p) {
    return p->type == 's' || p->type == 'd';
}

static inline bool is_single(const struct problem *p) {
    return p->type == 's' || p->type == 'c';
}

extern const struct kind_name matrix_kinds[];

/* Sets `a`, `ilo` and `ihi`. */
void make_matrix(struct problem *p, int kind);

/* In this order. */
void check_gehrd(struct problem *p);
void check_orghr(struct problem *p);
void check_hseqr(struct problem *p);
void check_trevc(struct problem *p);
void check_trsyl(struct problem *p);

/* Each makes one call, of that driver or its expert form. */
void check_geev(struct problem *p);
void check_gees(struct problem *p);

#endif
