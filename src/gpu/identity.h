/* Which agent a process belongs to, and which files make it. */
#ifndef GPUBLAS_IDENTITY_H
#define GPUBLAS_IDENTITY_H

#include <stdint.h>

#include "src/base/obstacle.h"

struct identity {
    char *loader, *library; /* to be freed */
    uint64_t key;           /* equal in processes that may share an agent */
    bool has_cuda;          /* the program has a CUDA library of its own loaded */
};

bool identity_find(struct identity *identity, struct obstacle *obstacle);
void identity_free(struct identity *identity);

/* The part of the key that a running program may change: which GPUs it sees. */
uint64_t identity_of_gpus(void);

#endif
