#include <math.h>
#include <sys/mman.h>

#include "checks.h"

static struct values hessenberg_of(const struct problem *p) {
    struct values h = values_op(p->reduced, 'N');
    FOR_EACH_ELEMENT(h)
    AT(h, i, j) = i > j + 1 ? 0 : AT(h, i, j);
    return h;
}

static struct values form_q(struct problem *p) {
    struct stored a = store(p, p->reduced), tau = store(p, p->tau);
    struct workspace work = workspace_for(p);
    stored_protect(&tau, PROT_READ);
    CHECK(CALL(is_real(p) ? "orghr" : "unghr", &p->n, &p->ilo, &p->ihi, MATRIX(a), tau.data,
               WORK(work)) == 0);
    stored_free(&tau);
    stored_free(&work.room);
    struct values q = take(p, a, p->n, p->n), h = hessenberg_of(p);
    check_similar(p, p->a, q, h);
    free(h.at);
    return q;
}

/* The CPU's LAPACK must understand our reflectors. */
void check_gehrd(struct problem *p) {
    struct stored a = store(p, p->a), tau = room_for(p, p->n - 1, 1);
    struct workspace work = workspace_for(p);
    CHECK(CALL("gehrd", &p->n, &p->ilo, &p->ihi, MATRIX(a), tau.data, WORK(work)) == 0);
    CHECK(creal(element_load(p->type, work.room.data)) >= 1);
    stored_free(&work.room);
    p->reduced = take(p, a, p->n, p->n);
    p->tau = take(p, tau, p->n - 1, 1);
    for (int i = 0; i < p->n - 1; i++) {
        CHECK((i + 1 >= p->ilo && i + 1 < p->ihi) || AT(p->tau, i, 0) == 0);
        CHECK(cimag(AT(p->reduced, i + 1, i)) == 0);
    }
    struct problem on_cpu = *p;
    on_cpu.on_cpu = true;
    on_cpu.on_small_stack = false;
    free(form_q(&on_cpu).at);
}

void check_orghr(struct problem *p) {
    p->q = form_q(p);
}

/* Sets `t` and `z`, if it is asked for them, and returns the eigenvalues. */
static struct values call_hseqr(struct problem *p, const char *job, const char *compz) {
    struct stored h = store(p, p->reduced), re = room_for(p, p->n, 1), im = room_for(p, p->n, 1);
    struct stored z = *compz == 'V' ? store(p, p->q) : room_for(p, *compz == 'I' ? p->n : 1, p->n);
    struct workspace work = workspace_for(p);
    CHECK(CALL("hseqr", job, compz, &p->n, &p->ilo, &p->ihi, MATRIX(h), re.data,
               is_real(p) ? im.data : NULL, MATRIX(z), WORK(work)) == 0);
    stored_free(&work.room);
    struct values values = take(p, re, p->n, 1), imaginary = take(p, im, p->n, 1);
    for (int i = 0; i < p->n && is_real(p); i++)
        AT(values, i, 0) += I * AT(imaginary, i, 0);
    free(imaginary.at);
    if (*job == 'S') {
        p->t = take(p, h, p->n, p->n);
        p->z = take(p, z, p->n, p->n);
    }
    return values;
}

void check_hseqr(struct problem *p) {
    bool is_new = p->seed % 3 == 0;
    struct values values = call_hseqr(p, "S", is_new ? "I" : "V"), h = hessenberg_of(p);
    check_form(p, values);
    check_similar(p, is_new ? h : p->a, p->z, p->t);
    if (is_new)
        p->z = product(p->q, p->z);

    /* A triangular matrix keeps its order, and values alone have the same bits. */
    bool is_triangular = true;
    for (int k = 0; k < p->n; k++)
        is_triangular &= !starts_pair(h, k);
    for (int k = 0; k < p->n && is_triangular; k++)
        CHECK(AT(values, k, 0) == AT(h, k, k));
    if (p->seed % 4 == 1 && !p->on_cpu && !getenv("SCHUR_MAY_FORWARD")) {
        struct values alone = call_hseqr(p, "E", "N");
        for (int k = 0; k < p->n; k++)
            CHECK(AT(alone, k, 0) == AT(values, k, 0));
    }
    free(h.at);
}

/* A * X = X * values, where each vector's largest |re| + |im| is 1. */
static void check_vectors(struct problem *p, struct values a, struct values x, bool are_left) {
    for (int j = 0; j < p->n; j++) {
        bool is_pair = starts_pair(p->t, j);
        double largest = 0;
        for (int i = 0; i < p->n; i++) {
            if (is_pair) {
                AT(x, i, j) += I * AT(x, i, j + 1);
                AT(x, i, j + 1) = conj(AT(x, i, j));
            }
            largest = fmax(largest, fabs(creal(AT(x, i, j))) + fabs(cimag(AT(x, i, j))));
        }
        CHECK(fabs(largest - 1) <= 4 * ulp_of(p));
        j += is_pair;
    }
    struct values op = values_op(a, are_left ? 'C' : 'N'), residual = product(op, x);
    FOR_EACH_ELEMENT(x) {
        double complex value = eigenvalue_at(p->t, j);
        AT(residual, i, j) -= AT(x, i, j) * (are_left ? conj(value) : value);
    }
    check_small(p, residual, 16, norm_of(a) * norm_of(x));
    free(op.at);
    free(x.at);
}

void check_trevc(struct problem *p) {
    struct random random = {p->seed};
    char side = random_letter(&random, "LRBB"), how_many = random_letter(&random, "ABB");
    struct stored t = store_band(p, p->t, is_real(p)), x[2];
    for (int i = 0; i < 2; i++)
        x[i] = side == "RL"[i]   ? room_for(p, 1, 1)
               : how_many == 'B' ? store(p, p->z)
                                 : room_for(p, p->n, p->n);
    struct workspace work = workspace_for(p), reals = workspace_for(p);
    int found = -1, unused = 0;
    CHECK(CALL("trevc3", &side, &how_many, &unused, &p->n, MATRIX(t), MATRIX(x[0]), MATRIX(x[1]),
               &p->n, &found, WORK(work), is_real(p) ? NULL : reals.room.data,
               is_real(p) ? NULL : &reals.count) == 0);
    CHECK(found == p->n);
    stored_free(&t);
    for (int i = 0; i < 2; i++)
        if (side != "RL"[i])
            check_vectors(p, how_many == 'B' ? p->a : p->t, take(p, x[i], p->n, p->n), i == 0);
}

struct solution {
    struct values x;
    double scale;
    int info;
};

static struct solution solve_sylvester(struct problem *p, const char flags[2], int sign,
                                       const struct stored forms[2], struct values c) {
    struct stored x = store(p, c);
    double scale = 0;
    int info = CALL("trsyl", &flags[0], &flags[1], &sign, &c.rows, &c.cols, MATRIX(forms[0]),
                    MATRIX(forms[1]), MATRIX(x), &scale);
    return (struct solution){take(p, x, c.rows, c.cols),
                             creal(element_load(is_single(p) ? 's' : 'd', &scale)), info};
}

/* A is T, and B is a leading part of it. With a sign of -1 they share eigenvalues, which `info`
 * must tell, unless B has been moved away. */
void check_trsyl(struct problem *p) {
    struct random random = {p->seed};
    int order = random_between(&random, (p->n + 1) / 2, p->n);
    order += starts_pair(p->t, order - 1);
    int sign = random_between(&random, 0, 1) ? 1 : -1;
    bool is_moved = random_between(&random, 0, 3), is_wide = random_between(&random, 0, 1);
    double norm = norm_of(p->t) ?: 1;
    struct values part = values_new(order, order);
    FOR_EACH_ELEMENT(part)
    AT(part, i, j) = AT(p->t, i, j) + (i == j && is_moved) * sign * 3 * norm;

    struct values forms[2] = {is_wide ? part : p->t, is_wide ? p->t : part}, ops[2];
    struct stored given[2];
    char flags[2];
    for (int i = 0; i < 2; i++) {
        flags[i] = random_letter(&random, is_real(p) ? "NNTC" : "NC");
        given[i] = store_band(p, forms[i], is_real(p));
        stored_protect(&given[i], PROT_READ);
        ops[i] = values_op(forms[i], flags[i]);
    }
    int m = forms[0].rows, n = forms[1].rows;
    struct values c = values_new(m, n);
    FOR_EACH_ELEMENT(c)
    AT(c, i, j) = AT(p->a, i, j);
    struct solution solution = solve_sylvester(p, flags, sign, given, c);
    struct values found = solution.x;
    double scale = solution.scale;
    int info = solution.info;
    CHECK(scale >= 0 && scale <= 1 && (is_moved ? info == 0 : info == 0 || info == 1));
    CHECK(is_moved || sign == 1 || info == 1 || (!is_real(p) && flags[0] != flags[1]));

    /* LAPACK's trsyl scales its quotients but not its sums, so it may overflow. Ours may only by
     * leaving the call to it. */
    if (p->overflowed) {
        struct problem own = *p;
        own.on_cpu = true;
        struct solution expected = solve_sylvester(&own, flags, sign, given, c);
        CHECK(own.overflowed && expected.scale == scale && expected.info == info);
        CHECK(memcmp(expected.x.at, found.at, sizeof *found.at * (size_t)m * (size_t)n) == 0);
        FOR_EACH_ELEMENT(found)
        if (!isfinite(cabs(AT(found, i, j))))
            return;
    }

    /* Both sides are divided by X's size, so that the products stay in range. */
    double size = largest_of(found) ?: 1;
    FOR_EACH_ELEMENT(c) {
        AT(c, i, j) *= -scale / size;
        AT(found, i, j) /= size;
    }
    values_add_product(c, NULL, 1, ops[0], found);
    values_add_product(c, NULL, sign, found, ops[1]);
    if (scale > 0)
        check_small(p, c, 4, (norm + norm_of(part)) * norm_of(found));
}
