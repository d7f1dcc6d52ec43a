# GPUBLAS_ARCHS: chooses the GPUs that get native code. Sets PORTABLE_TARGETS and HOPPER_TARGETS.
AC_DEFUN([GPUBLAS_ARCHS], [
AC_REQUIRE([GPUBLAS_CUDA])
m4_define([gpublas_usual_archs], [75 80 86 89 90 100 120])
AC_ARG_WITH([cuda-archs],
  [AS_HELP_STRING([--with-cuda-archs=LIST],
    [compute capabilities to compile for (default: those of "]gpublas_usual_archs[" that nvcc knows)])])

AC_MSG_CHECKING([which GPUs get native code])
cuda_known=" "`"$NVCC" --list-gpu-code | sed 's/^sm_//' | tr '\n' ' '`
cuda_archs=
AS_IF([test "${with_cuda_archs-yes}" = yes], [
  for arch in gpublas_usual_archs; do
    AS_CASE([$cuda_known], [*" $arch "*], [cuda_archs="$cuda_archs $arch"])
  done], [
  for arch in `echo "$with_cuda_archs" | tr ',;' '  '`; do
    AS_CASE([$cuda_known], [*" $arch "*], [test "$arch" -ge 75], [false]) ||
      AC_MSG_ERROR([--with-cuda-archs: "$arch" is not a number from 75 on that nvcc knows.
It knows:$cuda_known])
    cuda_archs="$cuda_archs $arch"
  done])
CUDA_ARCHS=`echo $cuda_archs`
AC_MSG_RESULT([$CUDA_ARCHS])

# Every GPU after Turing is compiled from one PTX, which is also kept for those not listed.
PORTABLE_TARGETS="-gencode arch=compute_80,code=compute_80"
HOPPER_TARGETS=
for arch in $cuda_archs; do
  AS_IF([test "$arch" = 75], [source=75], [source=80])
  PORTABLE_TARGETS="$PORTABLE_TARGETS -gencode arch=compute_$source,code=sm_$arch"
  AS_IF([test "$arch" = 90], [HOPPER_TARGETS="-gencode arch=compute_90a,code=sm_90a"])
done
AC_SUBST([PORTABLE_TARGETS])
AC_SUBST([HOPPER_TARGETS])

# Kernels take minutes, so they do not depend on the Makefile. Only another list makes them stale.
AS_IF([test -f cuda-archs && test "`cat cuda-archs`" != "$CUDA_ARCHS"],
  [rm -f kernels/*.fatbin kernels/*/*.fatbin])
echo "$CUDA_ARCHS" >cuda-archs
])
