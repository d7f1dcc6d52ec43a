/* An R package's own product with a vector, which R does not scan for. It is for .C. */
void dgemv_(const char *, const int *, const int *, const double *, const double *, const int *,
            const double *, const int *, const double *, double *, const int *);

void multiply(const int *calls, const int *order, const double *a, const double *x, double *y) {
    const int step = 1;
    const double one = 1, zero = 0;
    for (int i = 0; i < *calls; i++)
        dgemv_("N", order, order, &one, a, order, x, &step, &zero, y, &step);
}
