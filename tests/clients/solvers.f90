! Solves through LAPACK, and makes the calls that must reach the program's own library untouched.
program solvers
  use, intrinsic :: ieee_arithmetic
  implicit none
  integer, parameter :: n = 70
  real(8) :: a(n, n), f(n, n), x(n, 2), b(n, 2), work(1)
  integer :: pivots(n), info, reported
  common /handler/ reported

  call random_number(a)
  call random_number(x)
  f = a
  b = matmul(a, x)
  call dgesv(n, 2, f, n, pivots, b, n, info)
  if (info /= 0 .or. maxval(abs(b - x)) > 1d-9) error stop "dgesv"

  call dgetri(n, f, n, pivots, work, -1, info)
  if (info /= 0 .or. work(1) < n) error stop "query"
  call dgetri(n, f, n, pivots, work, 1, info)
  if (info /= -6 .or. reported /= 6) error stop "short workspace"
  call dpotrf("x", n, f, n, info)
  if (info /= -1 .or. reported /= 1) error stop "uplo"
  call dgetrs("N", n, 2, f, n, pivots, b, n - 1, info)
  if (reported /= 8) error stop "ldb"
  call dgetrf(0, n, f, n, pivots, info)
  if (info /= 0) error stop "empty"

  a(n, n) = ieee_value(1d0, ieee_quiet_nan)
  call dgetrf(n, n, a, n, pivots, info)
  if (info /= 0 .or. .not. any(ieee_is_nan(a)) .or. ieee_is_nan(a(1, 1))) error stop "NaN"
end program

subroutine xerbla(name, position)
  character(*) :: name
  integer :: position, reported
  common /handler/ reported
  reported = position
end subroutine
