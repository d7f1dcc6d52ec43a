set.seed(1)
a <- matrix(as.numeric(sample(-8:8, 150 * 70, TRUE)), 150)
b <- matrix(as.numeric(sample(-8:8, 70 * 40, TRUE)), 70)
by_sums <- function(x, y) apply(y, 2, function(column) colSums(t(x) * column))
stopifnot(a %*% b == by_sums(a, b), crossprod(a) == by_sums(t(a), a))

gram <- crossprod(a)
upper <- chol(gram)
stopifnot(all.equal(by_sums(gram, solve(gram, b)), b), all.equal(by_sums(t(upper), upper), gram),
          all.equal(by_sums(gram, chol2inv(upper)), diag(70)))

in_children <- parallel::mclapply(1:2, function(i) all(a %*% b == by_sums(a, b)), mc.cores = 2)
stopifnot(identical(unlist(in_children), c(TRUE, TRUE)))
