/* The second of two stages, which chases a band down to two diagonals. */
#ifndef GPUBLAS_EIGEN_CHASE_H
#define GPUBLAS_EIGEN_CHASE_H

#include "band.h"

struct chase {
    struct matrix mail;
    device_address saved;
    device_address reflectors[2]; /* of each side */
    bool is_kept[2];
    device_address groups, progress;
};

/* For a band of A's columns. It keeps the reflectors of the sides that are wanted. */
struct chase arena_chase(struct arena *arena, struct matrix a, const bool wanted[2]);

void chase_run(struct matrix_stream *stream, const struct chase *chase, const struct reduced *r);

/* Multiplies X by a side's reflectors. X is not transposed, and its padding must be finite. */
void chase_undo(struct matrix_stream *stream, const struct chase *chase, int side, struct matrix x);

#endif
