#include "log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "settings.h"

enum { LINE_BYTES = 1024 };

static void write_all(int file, const char *text, size_t count) {
    while (count > 0) {
        ssize_t written = write(file, text, count);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return;
        text += written;
        count -= (size_t)written;
    }
}

/* Users' text may hold control characters, which must not forge lines or steer a terminal. */
__attribute__((format(printf, 2, 0))) static size_t
format_line(char line[LINE_BYTES], const char *format, va_list arguments) {
    char *message = stpcpy(line, "gpublas: ");
    vsnprintf(message, LINE_BYTES - (size_t)(message - line), format, arguments);
    for (; *message; message++)
        if ((unsigned char)*message < ' ' || *message == '\x7f')
            *message = '?';
    *message++ = '\n';
    return (size_t)(message - line);
}

void log_warning(const char *format, ...) {
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    write_all(STDERR_FILENO, line, format_line(line, format, arguments));
    va_end(arguments);
}

void log_note(const char *format, ...) {
    if (settings()->log == LOG_OFF)
        return;
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    log_write(line, format_line(line, format, arguments));
    va_end(arguments);
}

void log_line(FILE *file, const char *format, ...) {
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    fwrite(line, 1, format_line(line, format, arguments), file);
    va_end(arguments);
}

int log_open(const char *pattern, int flags) {
    /* On the stack, because a call may be left by longjmp. Each %p grows by up to 9 digits. */
    size_t room = strnlen(pattern, PATH_MAX) + 1;
    for (const char *at = pattern; room < PATH_MAX && (at = strstr(at, "%p")); at++)
        room += 9;
    if (room >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    char path[room], *end = path;
    for (; *pattern; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'p') {
            end += snprintf(end, 12, "%d", (int)getpid());
            pattern++;
        } else {
            *end++ = *pattern;
        }
    }
    *end = '\0';
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666);
}

/* The file is opened for each write: programs close descriptors they do not know, and fork. */
void log_write(const char *text, size_t count) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    const char *pattern = settings()->log_file;
    int file = pattern ? log_open(pattern, 0) : -1;
    if (pattern && file < 0 && !atomic_flag_test_and_set(&warned))
        log_warning("GPUBLAS_LOG_FILE=%s is ignored (%m): it takes the path of a file that can be "
                    "written",
                    pattern);
    write_all(file < 0 ? STDERR_FILENO : file, text, count);
    if (file >= 0)
        close(file);
}
