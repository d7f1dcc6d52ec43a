ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE $(CUDA_CPPFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers
NVCC_SPILL_WARNINGS = -Xptxas -warn-spills,-warn-lmem-usage
if WERROR
WARNINGS += -Werror
NVCC_WARNINGS = -Werror all-warnings -Xptxas -Werror
endif

# Without contraction, a merge gives the same bits whatever -march the library was built for.
AM_CFLAGS = -std=gnu11 -fvisibility=hidden -ftls-model=initial-exec -ftree-vectorize \
	-ffp-contract=off $(WARNINGS) $(SANITIZER_FLAGS)

EXTRA_DIST = bootstrap CHANGELOG.md LICENSE README.md docs

# Kernels

include kernels/local.am
include kernels/lapack/local.am
include kernels/eigen/local.am
include kernels/band/local.am
include kernels/pivoted/local.am
include kernels/schur/local.am
include kernels/int8/local.am
include kernels/vector/local.am
images = $(multiply_images) $(lapack_images) $(eigen_images) $(band_images) $(pivoted_images)
images += $(schur_images) $(int8_images) $(vector_images)

# Code for sm_90a runs on Hopper alone, so it has images of its own, which are empty if it is not
# wanted. No image is compressed: the driver then reads only its own GPU's part.
# The band kernels fill their registers with a matrix, and may spill a few words.
SUFFIXES = .cu .fatbin
.cu.fatbin:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	case $@ in *hopper*) set -- $(HOPPER_TARGETS) ;; *) set -- $(PORTABLE_TARGETS) ;; esac && \
	if test $$# = 0; then : >$@; else $(NVCC) -std=c++17 -fatbin --threads 0 -I$(srcdir)/kernels \
	    `case $@ in *band*) ;; *) echo $(NVCC_SPILL_WARNINGS) ;; esac` \
	    $(NVCC_WARNINGS) $(NVCCFLAGS) -o $@ $< "$$@"; fi
DISTCLEANFILES = cuda-archs

src/agent/images.lo: $(images)

# The library

core_sources =
include src/base/local.am
include src/gpu/local.am
include src/agent/local.am
include src/cpu/local.am
include src/matrix/local.am
include src/keep/local.am
include src/route/local.am
include src/level1/local.am
include src/level2/local.am
include src/level3/local.am
include src/lapack/local.am
include src/eigen/local.am
include src/schur/local.am
include src/operations/local.am
include compat/local.am

noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES = $(core_sources)

lib_LTLIBRARIES = libgpublas.la
libgpublas_la_SOURCES = $(compat_sources)
libgpublas_la_LIBADD = libcore.la
# Lazy binding would take kilobytes of a caller's stack. The entry point makes it the agent too.
libgpublas_la_LDFLAGS = -version-number 0:3:0 -Wl,-z,nodelete,-z,defs,-z,now,-e,agent_entry \
	$(compat_flags)

lib_LTLIBRARIES += libgpublas_report.la
libgpublas_report_la_SOURCES = compat/report_preload.c
libgpublas_report_la_LDFLAGS = -module -avoid-version

include_HEADERS = compat/gpublas.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = gpublas.pc

# The command. It links to the shared library in order to find it wherever it is installed.

bin_PROGRAMS = gpublas
gpublas_SOURCES = src/command/bench.c src/command/break_even.c src/command/trial.c \
	src/command/trial.h src/command/command.h src/command/info.c \
	src/command/job.c src/command/job.h src/command/main.c src/command/preload.c src/command/run.c
gpublas_SOURCES += src/command/json_file.c src/command/json_file.h src/command/listener.c \
	src/command/listener.h src/command/supervise.c src/command/supervise.h
gpublas_SOURCES += src/command/causes.c src/command/causes.h src/command/program_file.c \
	src/command/program_file.h
gpublas_LDADD = libcore.la libgpublas.la -lm
if RELOCATABLE
# The library's folder in an installed wheel, in a tarball, and in a wheel as auditwheel unpacks it.
# With the older tag, LD_LIBRARY_PATH cannot put another version in its place.
gpublas_LDFLAGS = -Wl,--disable-new-dtags \
	-Wl,-rpath,'$$ORIGIN/../libexec/gpublas:$$ORIGIN/../lib:$$ORIGIN/../data/libexec/gpublas'
endif
dist_man_MANS = docs/gpublas.1

CLEANFILES = $(images)

include packages/local.am
include bench/local.am
include tests/local.am
