# Prints what lm, glm and qr give, for a run with the preload to be compared with one without.
set.seed(1)
x <- matrix(rnorm(300 * 40), 300)
y <- drop(x %*% rnorm(40)) + rnorm(300)
fit <- function(design) {
    model <- lm(y ~ design)
    list(coef(model), model$rank, model$qr[c("qr", "qraux", "pivot")], residuals(model))
}
with_column <- function(column) fit(cbind(x[, 1:20], column, x[, 21:40]))
triangle <- x[1:40, ] * upper.tri(x[1:40, ], TRUE) + 9 * diag(40)
saveRDS(list(
    fit(x),
    with_column(x[, 3]),
    with_column(0),
    with_column(x[, 3] + 1e-4 * rnorm(300)),
    with_column(x[, 3] + 1.5e-7 * rnorm(300)),
    with_column(x[, 3] + 0.7e-7 * rnorm(300)),
    qr(x[1:40, ]),
    qr(triangle),
    qr(t(x)),
    coef(glm(y > 0 ~ x[, 1:20], family = binomial))
), commandArgs(TRUE))
