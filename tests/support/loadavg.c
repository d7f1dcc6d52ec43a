/* Gives /proc/loadavg the count in RUNNABLE_THREADS, so that other tests' load does not matter. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((visibility("default"))) int open(const char *file, int oflag, ...) {
    const char *count = strcmp(file, "/proc/loadavg") == 0 ? getenv("RUNNABLE_THREADS") : NULL;
    if (count) {
        int text = memfd_create("loadavg", MFD_CLOEXEC);
        dprintf(text, "0.00 0.00 0.00 %s/9999 1\n", count);
        lseek(text, 0, SEEK_SET);
        return text;
    }
    va_list rest;
    va_start(rest, oflag);
    int mode = oflag & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    return openat(AT_FDCWD, file, oflag, mode);
}
