/* The tables behind the exported names. They hold no pointers, so loading them costs nothing. */
#ifndef GPUBLAS_SYMBOLS_H
#define GPUBLAS_SYMBOLS_H

#include "src/base/product.h"

enum operation {
    OP_GEMM,
    OP_GEMMT,
    OP_SYMM,
    OP_HEMM,
    OP_SYRK,
    OP_HERK,
    OP_SYR2K,
    OP_HER2K,
    OP_TRMM,
    OP_TRSM,
    OP_BATCH,
    OP_STRIDED,
    OP_COUNT
};

#define ROUTINE(name, operation, type) ROUTINE_##name,
#define CBLAS_ROUTINE ROUTINE
enum routine_id {
#include "routines.def"
    ROUTINE_passed
};
#undef ROUTINE
#undef CBLAS_ROUTINE

#define SYMBOL(symbol, routine, is_cblas, wide) SYMBOL_##symbol,
enum {
#include "symbols.def"
    SYMBOL_COUNT
};
#undef SYMBOL

struct routine {
    char name[24];
    enum operation operation;
    enum element_type type;
};

struct symbol {
    char name[37];
    uint8_t routine;
    bool is_cblas, wide;
};

/* An operation's arguments, one letter each, after CBLAS's leading order:
 *   s side   u uplo   a, b transposes   d diag   m, n, k sizes   x alpha   y beta (X, Y if real)
 *   A, B, C a matrix and its leading dimension   + that matrix's stride   # the batch's size
 * The flags come first, then the sizes. */
struct signature {
    char letters[15];
    uint8_t flags;
};

extern const struct routine routines[ROUTINE_passed];
extern const struct symbol symbols[SYMBOL_COUNT];
extern const struct signature signatures[OP_COUNT];

#endif
