/* A BLAS call's arguments, where the x86-64 calling convention and the entry stub left them. */
#ifndef GPUBLAS_FRAME_H
#define GPUBLAS_FRAME_H

#include <stdint.h>

enum { REGISTER_WORDS = 6, MOST_WORDS = 18 };

struct frame {
    uintptr_t registers[REGISTER_WORDS];
    uintptr_t vector_count; /* for cblas_xerbla, which is variadic */
    union {
        float as_float;
        double as_double;
    } reals[8];
    const void *return_address;
    uintptr_t stack[];
};

/* The index-th argument that is an integer or a pointer. */
static inline uintptr_t frame_word(const struct frame *frame, int index) {
    return index < REGISTER_WORDS ? frame->registers[index] : frame->stack[index - REGISTER_WORDS];
}

/* Returns where the entry stub should jump, or NULL if the call is over. */
void *dispatch(unsigned number, struct frame *frame);

#endif
