// The inline PTX that only Hopper (sm_90a) understands.
#pragma once

#include "parts/fragment.cuh"

DEVICE uint32_t shared_address(const void *pointer) {
    return uint32_t(__cvta_generic_to_shared(pointer));
}

// An mbarrier: a phase ends when all arrivals are in and all announced bytes have landed.
struct Barrier {
    uint64_t state;

    DEVICE void init(int arrivals) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)),
                     "r"(arrivals)
                     : "memory");
    }

    DEVICE void arrive() {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this))
                     : "memory");
    }

    // Arrives at this barrier's twin in block `rank` of the cluster.
    DEVICE void arrive_at(int rank) {
        asm volatile("{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;"
                     "mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(shared_address(this)),
                     "r"(rank)
                     : "memory");
    }

    DEVICE void arrive_expecting(int bytes) {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
            "r"(bytes)
            : "memory");
    }

    DEVICE void wait(int parity) {
        asm volatile("{ .reg .pred over; AGAIN:"
                     "mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1;"
                     "@!over bra AGAIN; }" ::"r"(shared_address(this)),
                     "r"(parity)
                     : "memory");
    }
};

// Orders this thread's ordinary accesses to shared memory before those of later bulk copies.
DEVICE void fence_async_proxy() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// New barriers are used by the cluster's other blocks, and by bulk copies.
DEVICE void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    fence_async_proxy();
}

DEVICE void sync_cluster() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Stores at the twin of `to` in block `rank`, and counts the bytes at the twin of `landed`.
DEVICE void store_at(int rank, uint4 *to, uint4 value, Barrier &landed) {
    asm volatile("{ .reg .b32 to, landed; mapa.shared::cluster.u32 to, %0, %2;"
                 "mapa.shared::cluster.u32 landed, %1, %2;"
                 "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 "
                 "[to], {%3, %4, %5, %6}, [landed]; }" ::"r"(shared_address(to)),
                 "r"(shared_address(&landed)), "r"(rank), "r"(value.x), "r"(value.y), "r"(value.z),
                 "r"(value.w)
                 : "memory");
}

// A TMA copy into the same place in each of the cluster's first Blocks blocks.
template <int Blocks>
DEVICE void bulk_copy(void *to, const void *from, int bytes, Barrier &landed) {
#define BULK_COPY "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
    if constexpr (Blocks == 1)
        asm volatile(BULK_COPY " [%0], [%1], %2, [%3];" ::"r"(shared_address(to)), "l"(from),
                     "r"(bytes), "r"(shared_address(&landed))
                     : "memory");
    else
        asm volatile(
            BULK_COPY ".multicast::cluster [%0], [%1], %2, [%3], %4;" ::"r"(shared_address(to)),
            "l"(from), "r"(bytes), "r"(shared_address(&landed)), "h"(uint16_t((1 << Blocks) - 1))
            : "memory");
#undef BULK_COPY
}

// Both the address and the size are multiples of 16.
DEVICE void bulk_prefetch(const void *from, int bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes) : "memory");
}

// The first lane's value. The compiler then knows that it can be kept in a uniform register.
DEVICE int uniform(int x) {
    return __shfl_sync(~0u, x, 0);
}

// True in one lane of a whole warp.
DEVICE bool elect_one() {
    int elected;
    asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.s32 %0, 1, 0, one; }"
                 : "=r"(elected));
    return elected;
}

// The same value, from which the compiler can reuse no earlier result.
DEVICE int opaque(int x) {
    asm volatile("" : "+r"(x));
    return x;
}

// A kernel that is launched early must call this before it touches global memory.
DEVICE void await_earlier_kernels() {
    asm volatile("griddepcontrol.wait;" ::: "memory");
}

DEVICE int multiprocessor() {
    int number;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(number));
    return number;
}

template <int Registers>
DEVICE void shrink_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
DEVICE void grow_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

// sums (16 x 8) += a (16 x Depth) * b (Depth x 8), across a warp.
template <int Depth>
DEVICE void mma_16x8(double *sums, const double *a, const double *b) {
    if constexpr (Depth == 8)
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                     : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
    else
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                     : "d"(a[0]), "d"(a[1]), "d"(b[0]));
}

// Describes rows of 128 bytes, swizzled in groups of 8 rows, to wgmma.
DEVICE uint64_t swizzled_descriptor(const void *tile) {
    constexpr uint64_t kUnusedStride = 1, kGroupStride = 1024 / 16, kSwizzle128 = 1;
    return (shared_address(tile) & 0x3ffff) / 16 | kUnusedStride << 16 | kGroupStride << 32 |
           kSwizzle128 << 62;
}

// clang-format off
#define FIRST_64_REGISTERS \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
    "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, " \
    "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, " \
    "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63 "
#define NEXT_64_REGISTERS \
    "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, " \
    "%81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, " \
    "%98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
    "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, " \
    "%126, %127 "
#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16((i) + 16), SUMS_16((i) + 32), SUMS_16((i) + 48)
#define WGMMA(type) \
    if constexpr (Sums == 128) \
        asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32." type "." type \
                     " {" FIRST_64_REGISTERS ", " NEXT_64_REGISTERS "}, %128, %129, 1, 1, 1, 0, 0;" \
                     : SUMS_64(0), SUMS_64(64) : "l"(a), "l"(b) : "memory"); \
    else \
        asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32." type "." type \
                     " {" FIRST_64_REGISTERS "}, %64, %65, 1, 1, 1, 0, 0;" \
                     : SUMS_64(0) : "l"(a), "l"(b) : "memory")
// clang-format on

// Starts sums (64 x n) += a (64 x 16) * b (n x 16)^T across a warpgroup, where n is 2 * Sums.
template <typename T, int Sums>
DEVICE void wgmma(Fragment<float, Sums> &sums, uint64_t a, uint64_t b) {
    if constexpr (std::is_same_v<T, Half>) {
        WGMMA("f16");
    } else {
        WGMMA("bf16");
    }
}

DEVICE void wgmma_begin() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
DEVICE void wgmma_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Naming the sums keeps the compiler from reading them before the wait.
template <int Pending, int Sums>
DEVICE void wgmma_wait(Fragment<float, Sums> &sums) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
#pragma unroll
    for (int i = 0; i < Sums; i++)
        asm volatile("" : "+f"(sums[i])::"memory");
}
