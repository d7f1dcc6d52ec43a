/* A preload under which /proc/meminfo tells of a machine with FREE_KIB free, less SHRINKING_KIB
 * for each earlier look, as if another program were growing. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

FILE *fopen(const char *path, const char *mode) {
    static char text[64];
    static long looks;
    if (strcmp(path, "/proc/meminfo") != 0)
        return ((__typeof__(fopen) *)dlsym(RTLD_NEXT, "fopen"))(path, mode);
    long kib = setting("FREE_KIB") - looks++ * setting("SHRINKING_KIB");
    int bytes = snprintf(text, sizeof text, "MemFree: 0 kB\nMemAvailable: %ld kB\n", kib);
    return fmemopen(text, (size_t)bytes, "r");
}
