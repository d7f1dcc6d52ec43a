/* The kernels' code. It is most of the library's size, so nothing but the agent refers to it. */
#ifndef GPUBLAS_IMAGES_H
#define GPUBLAS_IMAGES_H

#include "src/gpu/kernel_table.h"

/* A fatbin; NULL if this build is for other GPUs alone. */
const char *family_image(enum family_id family, enum image image);

#endif
