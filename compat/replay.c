#include "replay.h"

#include <link.h>

/* A longjmp can leave this behind. So it matches only a call with the same key that is under
 * another name or from the same library, and each match must come from deeper in the stack than the
 * last. */
static _Thread_local struct replayed {
    uintptr_t depth;
    struct range extent;
    struct call_key key;
} replayed;

/* Our code lies between this and the dynamic section. A tail call from a replayed function seems to
 * come from there. */
extern const char image_begin[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/* A C caller may have left out Fortran's string lengths: reading its stack instead does no harm. */
__attribute__((no_sanitize("address"))) void replay(struct frame *frame, int words, void *function,
                                                    struct range extent, struct call_key key) {
    uintptr_t w[MOST_WORDS] = {0};
    for (int i = 0; i < words; i++)
        w[i] = i < REGISTER_WORDS ? frame->registers[i]
                                  : ((const volatile uintptr_t *)frame->stack)[i - REGISTER_WORDS];
    struct replayed outer = replayed;
    replayed = (struct replayed){(uintptr_t)frame, extent, key};
    frame->result = ((uintptr_t(*)(uintptr_t, ...))function)(
        w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13],
        w[14], w[15], w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23], w[24], w[25],
        frame->reals[0].as_double, frame->reals[1].as_double, frame->reals[2].as_double);
    replayed = outer;
}

bool is_echo(const struct frame *frame, struct call_key key) {
    struct range ours = {(int64_t)image_begin, (int64_t)_DYNAMIC};
    if ((uintptr_t)frame >= replayed.depth || key.words[0] != replayed.key.words[0] ||
        key.words[1] != replayed.key.words[1] ||
        !(key.symbol != replayed.key.symbol ||
          range_holds(replayed.extent, frame->return_address) ||
          range_holds(ours, frame->return_address)))
        return false;
    replayed.depth = (uintptr_t)frame;
    return true;
}
