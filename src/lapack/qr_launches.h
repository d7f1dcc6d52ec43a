/* The launches of QR's own kernels. */
#ifndef GPUBLAS_QR_LAUNCHES_H
#define GPUBLAS_QR_LAUNCHES_H

#include "householder.h"

/* The most columns of A that one launch should factor. */
int64_t qr_launch_width(const struct matrix_stream *stream, struct matrix a);

void qr_launch_panel(struct matrix_stream *stream, const struct householder_work *work,
                     struct reflectors q);

/* X = V^H * C, with sums as accurate as a CPU's. V is a unit triangle, and T is its own. */
void qr_launch_products(struct matrix_stream *stream, struct matrix v, struct matrix t,
                        struct matrix c, struct matrix x);

/* T = D, which holds tau. Above its diagonal, G = V^H * V * D for Q, or D * V^H * V for Q^H. */
void qr_launch_gram(struct matrix_stream *stream, struct reflectors q, enum reflection how,
                    struct matrix gram, struct matrix t);

#endif
