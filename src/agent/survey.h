/* Lists the GPUs and describes the agent's own, without creating a context. */
#ifndef GPUBLAS_SURVEY_H
#define GPUBLAS_SURVEY_H

#include "driver.h"
#include "src/gpu/protocol.h"

/* False, with the greeting's obstacle filled in, if the GPU of this index is not usable. */
bool survey_gpus(int index, enum family_id best, struct greeting *greeting, CUdevice *device);

#endif
