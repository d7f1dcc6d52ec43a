#include "obstacle.h"

#include <stdarg.h>
#include <stdio.h>

bool obstruct(struct obstacle *obstacle, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(obstacle->text, sizeof obstacle->text, format, arguments);
    va_end(arguments);
    return false;
}
