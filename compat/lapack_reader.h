/* Reads the arguments of a LAPACK or LAPACKE call, one after another. */
#ifndef GPUBLAS_LAPACK_READER_H
#define GPUBLAS_LAPACK_READER_H

#include "arguments.h"
#include "src/cpu/blas.h"

struct reader {
    struct call call;
    bool has_workspace;
    int words, reals;
    void *rank;
    bool invalid, is_query;
};

static inline void *next_pointer(struct reader *reader) {
    return (void *)frame_word(reader->call.frame, reader->words++);
}

static inline int64_t next_integer(struct reader *reader, int64_t least) {
    int64_t value = call_integer(&reader->call, reader->words++);
    reader->invalid |= value < least;
    return value;
}

/* Which of `letters` the flag is. */
static inline int next_flag(struct reader *reader, const char *letters) {
    const char *word = next_pointer(reader);
    int letter = (reader->call.is_cblas ? (char)(uintptr_t)word : *word) & ~0x20;
    const char *match = letter ? strchr(letters, letter) : NULL;
    reader->invalid |= !match;
    return match ? (int)(match - letters) : 0;
}

/* Reads an argument that only eigenproblems and the SVD have. */
void read_spectral(struct reader *reader, char letter, struct lapack_call *to);

/* Whether `blas` would accept the workspaces of such a call, which is otherwise valid. */
bool spectral_workspaces_suffice(const struct lapack_call *call, struct blas *blas);

#endif
