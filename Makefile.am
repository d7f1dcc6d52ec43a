ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE $(CUDA_CPPFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers
NVCC_WARNINGS = -Xptxas -warn-spills,-warn-lmem-usage
if WERROR
WARNINGS += -Werror
NVCC_WARNINGS += -Werror all-warnings -Xptxas -Werror
endif

# Without contraction, a merge gives the same bits whatever -march the library was built for.
AM_CFLAGS = -std=gnu11 -fvisibility=hidden -ftls-model=initial-exec -ftree-vectorize \
	-ffp-contract=off $(WARNINGS) $(SANITIZER_FLAGS)

# Kernels

kernel_headers = kernels/entry_points.cuh kernels/kernels.h kernels/multiply/block_order.cuh \
	kernels/multiply/layout.cuh kernels/multiply/main_loop.cuh kernels/multiply/math_fma.cuh \
	kernels/multiply/math_mma.cuh kernels/multiply/math_wgmma.cuh \
	kernels/multiply/multiply_hopper.cuh kernels/multiply/multiply_portable.cuh \
	kernels/multiply/pack.cuh kernels/multiply/split_k.cuh kernels/parts/bulk_stream.cuh \
	kernels/parts/epilogue.cuh kernels/parts/fragment.cuh kernels/parts/global_stream.cuh \
	kernels/parts/iterator.cuh kernels/parts/scalar.cuh kernels/parts/shared_stream.cuh \
	kernels/parts/tile.cuh kernels/parts/transform.cuh kernels/ptx.cuh \
	kernels/ptx_hopper.cuh kernels/triangular/solve.cuh
images = kernels/portable.fatbin kernels/hopper.fatbin

# Code for sm_90a runs on Hopper alone, so it has an image of its own. The PTX is for later GPUs.
hopper_targets = -gencode arch=compute_90a,code=sm_90a
portable_targets = -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80 \
	-gencode arch=compute_80,code=sm_90 -gencode arch=compute_80,code=compute_80

SUFFIXES = .cu .fatbin
.cu.fatbin:
	$(AM_V_GEN)$(MKDIR_P) kernels && $(NVCC) -std=c++17 -fatbin -I$(srcdir)/kernels \
	    $(NVCC_WARNINGS) $(NVCCFLAGS) -o $@ $< \
	    `case $@ in *hopper*) echo $(hopper_targets) ;; *) echo $(portable_targets) ;; esac`

$(images): $(kernel_headers)
src/gpu/family.lo src/gpu/tests_fine_libgpublas_la-family.lo: $(images)

# The library

base_sources = src/base/half.c src/base/half.h src/base/host.c src/base/host.h src/base/log.c \
	src/base/log.h src/base/range.h src/base/reason.h src/base/report.c src/base/report.h \
	src/base/settings.c src/base/settings.h src/base/trace.c src/base/trace.h

cpu_sources = src/cpu/binding.c src/cpu/binding.h src/cpu/blas.c src/cpu/blas.h src/cpu/loaded.c \
	src/cpu/loaded.h src/cpu/provider.c src/cpu/provider.h

gpu_sources = src/gpu/copy_threads.c src/gpu/copy_threads.h src/gpu/family.c src/gpu/family.h \
	src/gpu/gpu.c src/gpu/gpu.h src/gpu/merge.c src/gpu/merge.h src/gpu/queue.c \
	src/gpu/queue.h src/gpu/staging.c src/gpu/staging.h

agent_sources = src/agent/context.c src/agent/context.h src/agent/driver.c src/agent/driver.h \
	src/agent/survey.c src/agent/survey.h

matrix_sources = src/matrix/tiling.c src/matrix/tiling.h

level3_sources = src/level3/cost.c src/level3/cost.h src/level3/fallback.c src/level3/fallback.h \
	src/level3/plan.c src/level3/plan.h src/base/product.c src/base/product.h \
	src/level3/schedule.c src/level3/schedule.h src/level3/steps.c src/level3/steps.h

route_sources = src/route/route.c src/route/route.h

core_sources = $(base_sources) $(cpu_sources) $(gpu_sources) $(agent_sources) $(matrix_sources) \
	$(level3_sources) $(route_sources)

compat_sources = compat/arguments.c compat/arguments.h compat/dispatch.c compat/entry_x86_64.S \
	compat/frame.h compat/passed.def compat/reduce.c compat/reduce.h compat/routines.def \
	compat/symbols.c compat/symbols.def compat/symbols.h

noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES = $(core_sources)

lib_LTLIBRARIES = libgpublas.la
libgpublas_la_SOURCES = $(compat_sources)
libgpublas_la_LIBADD = libcore.la
libgpublas_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete,-z,defs

include_HEADERS = compat/gpublas.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = gpublas.pc

# The command. It links to the shared library in order to find it wherever it is installed.

bin_PROGRAMS = gpublas
gpublas_SOURCES = src/command/bench.c src/command/command.h src/command/info.c \
	src/command/main.c src/command/run.c
gpublas_LDADD = libcore.la libgpublas.la -lm
dist_man_MANS = docs/gpublas.1

# Packages

EXTRA_DIST = kernels/portable.cu kernels/hopper.cu $(kernel_headers) bootstrap CHANGELOG.md \
	LICENSE README.md docs
deb = gpublas_$(VERSION)_amd64.deb
CLEANFILES = $(images) $(deb)

# A build of its own for /usr, which reuses the kernels. dpkg-shlibdeps wants a debian/ folder.
.PHONY: deb
deb: distdir $(images) gpublas.control
	cp -t $(distdir)/kernels $(images)
	cd $(distdir) && ./configure --quiet --prefix=/usr --libdir=/usr/lib/x86_64-linux-gnu \
	    NVCC='$(NVCC)' && $(MAKE) install-strip DESTDIR="$$PWD/root"
	cd $(distdir) && rm root/usr/lib/*/*.la && chmod a-x root/usr/lib/*/*.so.*.*.* && \
	    gzip -9n root/usr/share/man/man1/* && \
	    install -D -m 644 LICENSE root/usr/share/doc/gpublas/copyright && \
	    cp -r README.md CHANGELOG.md docs root/usr/share/doc/gpublas && \
	    install -d debian root/DEBIAN && touch debian/control && \
	    echo 'activate-noawait ldconfig' >root/DEBIAN/triggers && \
	    depends=`dpkg-shlibdeps -O root/usr/bin/* root/usr/lib/*/*.so.*.*.*` && \
	    sed "s/@depends@/$${depends#*=}/" ../gpublas.control >root/DEBIAN/control
	dpkg-deb --root-owner-group --build $(distdir)/root $(deb)
	rm -rf $(distdir)

include bench/local.am
include tests/local.am
