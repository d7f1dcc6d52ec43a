# GPUBLAS_OPENBLAS: finds OpenBLAS and sets OPENBLAS_LIBS. The library only loads it at run time,
# for programs that bring no BLAS; the demo and the tests link to it.
AC_DEFUN([GPUBLAS_OPENBLAS], [
AC_ARG_WITH([openblas],
  [AS_HELP_STRING([--without-openblas], [do without the demo and the tests, which need OpenBLAS])])
AS_IF([test "$with_openblas" != no], [
  AC_CHECK_LIB([openblas], [openblas_get_config], [AC_SUBST([OPENBLAS_LIBS], [-lopenblas])],
    [AC_MSG_ERROR([OpenBLAS is missing. On Debian and Ubuntu: apt install libopenblas-dev.
Elsewhere, get it from https://www.openblas.net and pass LDFLAGS=-L<its lib folder>.
Only the demo and the tests need it: --without-openblas builds the rest.])])])
AM_CONDITIONAL([HAVE_OPENBLAS], [test "$with_openblas" != no])
])
