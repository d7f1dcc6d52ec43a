/* What the environment asks for, read once at the first BLAS call. */
#ifndef GPUBLAS_SETTINGS_H
#define GPUBLAS_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

enum mode { MODE_AUTO, MODE_GPU, MODE_CPU };
enum log_level { LOG_OFF, LOG_SUMMARY, LOG_CALLS };

extern const char *const mode_words[], *const log_words[], *const agent_words[];

struct settings {
    enum mode mode;
    enum log_level log;
    const char *log_file, *blas; /* or NULL */
    int device;                  /* -1 to choose */
    int64_t memory;              /* 0 to choose */
    int threads;                 /* 0 to choose */
    bool private_agent, portable_kernels;

    /* Set by others. */
    int blas_threads; /* 0 if not set */
    int local_rank, local_ranks;
    bool profiled; /* something listens for NVTX ranges */
    bool followed; /* by a profiler or by compute-sanitizer */
};

const struct settings *settings(void);

#endif
