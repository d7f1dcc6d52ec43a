! matmul, an OpenMP region of calls, and a level-1 function that returns a complex number.
program products
  implicit none
  real(8) :: a(150, 70), b(70, 40), c(150, 40), expected(150, 40)
  complex(8), external :: zdotc
  integer :: i, j

  call random_number(a)
  call random_number(b)
  a = anint(16 * a - 8)
  b = anint(16 * b - 8)
  forall (i = 1:150, j = 1:40) expected(i, j) = sum(a(i, :) * b(:, j))
  c = matmul(a, b)
  if (any(c /= expected)) error stop "matmul"

  !$omp parallel do private(c) num_threads(4)
  do i = 1, 8
    call dgemm("No transpose", "n", 150, 40, 70, dble(i), a, 150, b, 70, 0d0, c, 150)
    if (any(c /= i * expected)) error stop "dgemm"
  end do
  if (zdotc(1, [(1d0, 2d0)], 1, [(3d0, 4d0)], 1) /= (11d0, -2d0)) error stop "zdotc"
end program
