# GPUBLAS_CUDA: finds the CUDA Toolkit. Sets NVCC, CUDA_CPPFLAGS, and CUBLAS_LIBS if it has cuBLAS.
AC_DEFUN([GPUBLAS_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda=DIR], [the CUDA Toolkit (default: nvcc on PATH, CUDA_HOME, /usr/local/cuda)])],
  [cuda_search=$withval/bin],
  [cuda_search=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:/usr/local/cuda/bin])
AC_ARG_VAR([NVCC], [the CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [more flags for the CUDA compiler])
AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_search])
m4_define([gpublas_get_cuda], [Install the CUDA Toolkit, version 12 or later, from
https://developer.nvidia.com/cuda-downloads, or name its folder with --with-cuda=DIR.])
AS_IF([test -z "$NVCC"], [AC_MSG_ERROR([the CUDA Toolkit is missing: nvcc was not found.
gpublas_get_cuda])])

AC_MSG_CHECKING([for the CUDA headers])
cuda_root=`AS_DIRNAME(["$NVCC"])`/..
cuda_home=
for folder in "$cuda_root/targets/x86_64-linux" "$cuda_root" /usr; do
  AS_IF([test -f "$folder/include/cuda.h"], [cuda_home=`cd "$folder" && pwd`; break])
done
AC_MSG_RESULT([${cuda_home:-no}])
AS_IF([test "$cuda_home" != /usr], [CUDA_CPPFLAGS="-isystem $cuda_home/include"])
AC_SUBST([CUDA_CPPFLAGS])

gpublas_saved_cppflags=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <cuda.h>
_Static_assert(CUDA_VERSION >= 12000, "");]])], [],
  [AC_MSG_ERROR([the CUDA Toolkit of $NVCC is older than 12.0, or lacks cuda.h.
gpublas_get_cuda])])
AC_CHECK_HEADER([nvtx3/nvToolsExt.h], [],
  [AC_MSG_ERROR([the CUDA Toolkit lacks its NVTX header. Install its cuda-nvtx package.])])
AC_CHECK_HEADER([cublas_v2.h], [
  for folder in "$cuda_home/lib64" "$cuda_home/lib"; do
    AS_IF([test -f "$folder/libcublas.so"],
      [CUBLAS_LIBS="-L$folder -R$folder -lcublas -L$folder/stubs -lcuda"])
  done])
CPPFLAGS=$gpublas_saved_cppflags
AC_SUBST([CUBLAS_LIBS])
AM_CONDITIONAL([HAVE_CUBLAS], [test -n "$CUBLAS_LIBS"])
])
