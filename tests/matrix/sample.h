/* A random view into a larger block of memory, which exists both on the host and on the device. */
#ifndef TESTS_SAMPLE_H
#define TESTS_SAMPLE_H

#include "src/matrix/matrix.h"
#include "tests/support/matrix.h"
#include "tests/support/random.h"

/* What one case works with. */
struct trial {
    struct matrix_stream up, run, urgent, down;
    struct arena arena;
    struct random random;
    enum element_type type;
    int largest;
};

/* Sizes from `least` to the trial's largest, often beside the edge of a tile. */
int any_size(struct trial *trial, int least);
bool random_flag(struct trial *trial);
double complex random_integer(struct trial *trial);

/* An input is surrounded by NaNs, which spread if read. An output is surrounded by ordinary
 * numbers, which change if written. */
enum role { INPUT, OUTPUT };

struct sample {
    struct matrix host, device;
    char *memory;
    device_address twin;
    int64_t bytes;
};

/* `shape` gives the sizes, the fill and the triangle. The stored part holds small integers. */
struct sample sample_new(struct trial *trial, struct matrix shape, enum role role);

/* Takes away the transposition and conjugation that sample_new chose. */
struct sample sample_plain(struct trial *trial, struct matrix shape, enum role role);

bool is_stored(struct matrix a, int64_t i, int64_t j);
void set_element(struct matrix host, int64_t i, int64_t j, double complex x);

/* All that a view on the host stands for. */
struct values values_of(struct matrix host);

/* The whole block, for both kernel streams. */
void sample_send(struct trial *trial, const struct sample *sample);

/* Brings the block back once both kernel streams are done, and checks that only the stored part
 * has changed. */
void sample_fetch(struct trial *trial, struct sample *sample);

/* Fetches the sample, and compares its stored part. */
void sample_expect(struct trial *trial, struct sample *sample, struct values expected);

#endif
