AC_PREREQ([2.69])
AC_INIT([gpublas], [0.3.0])
AC_CONFIG_SRCDIR([src/gpu/queue.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AS_CASE([$host], [x86_64-*-linux-gnu], [], [AC_MSG_ERROR([gpublas needs x86-64 Linux with glibc])])

AC_PROG_CC
AC_PROG_CXX
# Only the stand-in driver's kernels are C++. With AVX-512, GCC 12 vectorises the conditional sum of
# complex floats in GridSums wrongly.
CXXFLAGS="$CXXFLAGS -mno-avx512f"
AM_PROG_AS
AM_PROG_AR
LT_INIT([disable-static])

# Before glibc 2.34 these are libraries of their own.
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlopen], [dl])

GPUBLAS_CUDA
GPUBLAS_ARCHS
GPUBLAS_OPENBLAS

AC_ARG_WITH([conda], [AS_HELP_STRING([--without-conda], [get no compilers for binary packages])])
AS_IF([test "$with_conda" != no], [AC_PATH_PROGS([CONDA_PROGRAM], [micromamba mamba conda])])
AM_CONDITIONAL([HAVE_CONDA], [test -n "$CONDA_PROGRAM"])

AC_ARG_ENABLE([relocatable],
  [AS_HELP_STRING([--enable-relocatable], [let the installed bin and lib be moved together])])
AM_CONDITIONAL([RELOCATABLE], [test "$enable_relocatable" = yes])
AM_COND_IF([RELOCATABLE], [pc_prefix='${pcfiledir}/../..'], [pc_prefix=$prefix])
AS_IF([test "$pc_prefix" = NONE], [pc_prefix=$ac_default_prefix])
AC_SUBST([pc_prefix])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

AC_ARG_ENABLE([sanitizer],
  [AS_HELP_STRING([--enable-sanitizer=LIST], [build with -fsanitize=LIST, for testing])],
  [AC_SUBST([SANITIZER_FLAGS], ["-fsanitize=$enableval -fno-sanitize-recover=all"])])

AC_CONFIG_FILES([Makefile gpublas.pc gpublas.control])
AC_OUTPUT
