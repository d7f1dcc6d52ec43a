# Repeats each named kind of call on a matrix of its own, and checks the results.
order <- 2000L
calls <- 16L
x <- rep(1, order)
repeated <- function(call, expected) {
  a <- matrix(2, order, order)
  for (i in seq_len(calls)) stopifnot(call(a) == expected)
}
kinds <- list(
  vector = function() repeated(function(a) a %*% x, 2 * order),
  once = function() stopifnot(matrix(2, order, order) %*% x == 2 * order),
  thin = function() repeated(function(a) crossprod(a, cbind(x, x)), 2 * order),
  solve = function() repeated(function(a) backsolve(a, 2 * (order:1)), 1),
  unscanned = function() options(matprod = "blas"),
  package = function() {
    dyn.load("package.so")
    y <- .C("multiply", calls, order, matrix(2, order, order), x, y = numeric(order))$y
    stopifnot(y == 2 * order)
  }
)
for (kind in commandArgs(TRUE)) kinds[[kind]]()
