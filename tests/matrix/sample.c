#include "sample.h"

#include <math.h>

#include "tests/support/check.h"

static char format_of(struct matrix a) {
    return "sdcz"[a.type];
}

bool random_flag(struct trial *trial) {
    return random_between(&trial->random, 0, 1);
}

int any_size(struct trial *trial, int least) {
    int largest = random_between(&trial->random, 0, 5) ? trial->largest : 12;
    int size = random_between(&trial->random, least, largest);
    if (random_flag(trial))
        size = size / 64 * 64 + random_between(&trial->random, -1, 1);
    return size < least ? least : size;
}

double complex random_integer(struct trial *trial) {
    int re = random_between(&trial->random, -4, 4), im = random_between(&trial->random, -4, 4);
    return complex_of(re, type_sizes[trial->type].parts == 2 ? im : 0);
}

bool is_stored(struct matrix a, int64_t i, int64_t j) {
    return a.fill == FILL_GENERAL || (i == j ? a.fill != FILL_UNIT : (i > j) == a.lower);
}

void set_element(struct matrix host, int64_t i, int64_t j, double complex x) {
    element_store(format_of(host), (void *)address_of(host, i, j), host.conjugate ? conj(x) : x);
}

static double complex element(struct matrix host, int64_t i, int64_t j) {
    double complex x = element_load(format_of(host), (void *)address_of(host, i, j));
    return host.conjugate ? conj(x) : x;
}

struct values values_of(struct matrix a) {
    struct values values = values_new((int)a.rows, (int)a.cols);
    for (int j = 0; j < a.cols; j++)
        for (int i = 0; i < a.rows; i++) {
            if (a.fill == FILL_HERMITIAN && i == j)
                AT(values, i, j) = creal(element(a, i, j));
            else if (is_stored(a, i, j))
                AT(values, i, j) = element(a, i, j);
            else
                AT(values, i, j) = a.fill == FILL_HERMITIAN ? conj(element(a, j, i)) : i == j;
        }
    return values;
}

static struct sample lay_out(struct trial *trial, struct matrix a, enum role role) {
    bool aligned = random_flag(trial);
    int64_t size = element_bytes(trial->type);
    int64_t before = aligned ? 16 : random_between(&trial->random, 1, 40);
    a.type = trial->type;
    a.ld = (a.transposed ? a.cols : a.rows) + random_between(&trial->random, 0, 3);
    a.ld = round_up(max64(a.ld, 1), aligned ? 4 : 1);
    int64_t count = before + a.ld * ((a.transposed ? a.rows : a.cols) + 1) + 40;

    struct sample sample = {a, a, malloc((size_t)(count * size)),
                            arena_bytes(&trial->arena, count * size), count * size};
    CHECK(trial->arena.used <= trial->run.capacity->memory);
    sample.host.on_host = true;
    sample.host.address = (uintptr_t)sample.memory + (uint64_t)(before * size);
    sample.device.address = sample.twin + (uint64_t)(before * size);
    for (int64_t i = 0; i < count; i++)
        element_store(format_of(a), sample.memory + i * size,
                      role == INPUT ? complex_of(NAN, NAN) : complex_of(0.25, 0.75));
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t i = 0; i < a.rows; i++)
            if (is_stored(a, i, j))
                set_element(sample.host, i, j, random_integer(trial));
    return sample;
}

struct sample sample_new(struct trial *trial, struct matrix shape, enum role role) {
    shape.transposed = random_flag(trial);
    shape.conjugate = random_flag(trial) && type_sizes[trial->type].parts == 2;
    return lay_out(trial, shape, role);
}

struct sample sample_plain(struct trial *trial, struct matrix shape, enum role role) {
    shape.transposed = shape.conjugate = false;
    return lay_out(trial, shape, role);
}

void sample_send(struct trial *trial, const struct sample *sample) {
    matrix_upload_bytes(&trial->up, sample->memory, sample->twin, sample->bytes);
    matrix_follow(&trial->run, &trial->up);
    matrix_follow(&trial->urgent, &trial->up);
}

void sample_fetch(struct trial *trial, struct sample *sample) {
    struct matrix a = sample->host;
    char *fetched = malloc((size_t)sample->bytes);
    matrix_follow(&trial->down, &trial->run);
    matrix_follow(&trial->down, &trial->urgent);
    matrix_follow(&trial->down, &trial->up);
    matrix_download_bytes(&trial->down, sample->twin, fetched, sample->bytes);
    CHECK(matrix_host_wait(&trial->down, matrix_mark(&trial->down)));
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t i = 0; i < a.rows; i++) {
            char *at = (char *)address_of(a, i, j);
            if (is_stored(a, i, j))
                memcpy(at, fetched + (at - sample->memory), (size_t)element_bytes(a.type));
        }
    CHECK(memcmp(fetched, sample->memory, (size_t)sample->bytes) == 0);
    free(fetched);
}

void sample_expect(struct trial *trial, struct sample *sample, struct values expected) {
    struct matrix a = sample->host;
    sample_fetch(trial, sample);
    for (int j = 0; j < a.cols; j++)
        for (int i = 0; i < a.rows; i++) {
            double complex x = AT(expected, i, j);
            CHECK(!is_stored(a, i, j) ||
                  element(a, i, j) == (a.fill == FILL_HERMITIAN && i == j ? creal(x) : x));
        }
}
