#include <errno.h>

#include "examine.h"
#include "src/level1/copy.h"

void *examine_copy(const struct symbol *symbol, const struct frame *frame,
                   const struct binding *binding) {
    struct call call = {frame, .wide = symbol->width == WIDTH_64 || binding->wide};
    char letter = symbol->name[symbol->width == WIDTH_64 ? strlen("scipy_") : 0];
    struct strided_copy copy = {.count = call_integer(&call, 0),
                                .from = (const char *)frame_word(frame, 1),
                                .from_step = call_integer(&call, 2),
                                .to = (char *)frame_word(frame, 3),
                                .to_step = call_integer(&call, 4),
                                .element_bytes = letter == 's'   ? 4
                                                 : letter == 'z' ? 16
                                                                 : 8};
    int saved_errno = errno;
    bool done = copy.count > 0 && share_copy(&copy, &binding->blas);
    errno = saved_errno;
    return done ? NULL : binding->function;
}
