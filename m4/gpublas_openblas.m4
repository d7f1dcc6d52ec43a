# GPUBLAS_OPENBLAS: finds OpenBLAS and sets OPENBLAS_LIBS. The library only loads it at run time,
# but is of little use without it; the example and the tests link to it.
AC_DEFUN([GPUBLAS_OPENBLAS], [
AC_CHECK_LIB([openblas], [openblas_get_config], [AC_SUBST([OPENBLAS_LIBS], [-lopenblas])],
  [AC_MSG_ERROR([OpenBLAS is missing. On Debian and Ubuntu: apt install libopenblas-dev.
Elsewhere, get it from https://www.openblas.net and pass LDFLAGS=-L<its lib folder>.])])
])
