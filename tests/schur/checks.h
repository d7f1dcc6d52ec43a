/* How the tests of the Schur form call a routine, and measure what it made. */
#ifndef TESTS_SCHUR_CHECKS_H
#define TESTS_SCHUR_CHECKS_H

#include <float.h>

#include "schur.h"

#define FOR_EACH_ELEMENT(x)                                                                        \
    for (int j = 0; j < (x).cols; j++)                                                             \
        for (int i = 0; i < (x).rows; i++)

#define CALL(stem, ...)                                                                            \
    call_listed(p, stem, (const void *[]){__VA_ARGS__}, COUNT(((const void *[]){__VA_ARGS__})))
#define MATRIX(x) (x).data, &(x).ld

#define WORK(work) (work).room.data, &(work).count

struct workspace {
    struct stored room;
    int count;
};

static inline double ulp_of(const struct problem *p) {
    return is_single(p) ? FLT_EPSILON : DBL_EPSILON;
}

/* Each call is made by a thread of its own. */
extern _Thread_local bool is_calling_thread;

/* Null arguments are left out. Returns `info`. */
int call_listed(struct problem *p, const char *stem, const void *const *listed, int count);
struct stored room_for(const struct problem *p, int rows, int cols);

/* What lies more than `width` under the diagonal stays NaN. */
struct stored store_band(const struct problem *p, struct values x, int width);
struct stored store(const struct problem *p, struct values x);

/* It frees the stored matrix, whose padding must be untouched. */
struct values take(struct problem *p, struct stored stored, int rows, int cols);
double largest_of(struct values x);
double norm_of(struct values x);
struct values product(struct values a, struct values b);

/* It frees the error. The bound is this many units in the last place of `size`. */
void check_small(struct problem *p, struct values error, double units, double size);

/* A * Q = Q * T, and Q is unitary. Rounding errors add up as a random walk does. */
void check_similar(struct problem *p, struct values a, struct values q, struct values t);
bool starts_pair(struct values t, int k);
double complex eigenvalue_at(struct values t, int k);
struct workspace workspace_for(const struct problem *p);
void check_form(struct problem *p, struct values values);

#endif
