/* EXPERIMENT */
#include <emmintrin.h>
#include <stdint.h>
#include <string.h>
extern int knob[16];
static inline void copy_with(int how, char *to, const char *from, int64_t n) {
    if (how == 0 || n < 256) { memcpy(to, from, n); return; }
    if (how == 3) { __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(n) :: "memory"); return; }
    int64_t head = -(uintptr_t)to & 63;
    memcpy(to, from, head); to += head; from += head; n -= head;
    for (; n >= 64; n -= 64, to += 64, from += 64) {
        if (how != 1) __builtin_prefetch(from + 2048, 0, 2);
        if (how == 4) __builtin_prefetch(to + 1024, 1, 3);
        __m128i a = _mm_loadu_si128((const __m128i *)from), b = _mm_loadu_si128((const __m128i *)from + 1), c = _mm_loadu_si128((const __m128i *)from + 2), d = _mm_loadu_si128((const __m128i *)from + 3);
        if (how == 4) { _mm_store_si128((__m128i *)to, a); _mm_store_si128((__m128i *)to + 1, b); _mm_store_si128((__m128i *)to + 2, c); _mm_store_si128((__m128i *)to + 3, d); }
        else { _mm_stream_si128((__m128i *)to, a); _mm_stream_si128((__m128i *)to + 1, b); _mm_stream_si128((__m128i *)to + 2, c); _mm_stream_si128((__m128i *)to + 3, d); }
    }
    memcpy(to, from, n);
}
static inline void copy_in(char *to, const char *from, int64_t n) { copy_with(knob[0], to, from, n); }
static inline void copy_out(char *to, const char *from, int64_t n) { copy_with(knob[1], to, from, n); }
static inline void copy_fence(void) { _mm_sfence(); }
static inline void prefetch_run(const char *p, int64_t n, int read) {
    if (!read) { if (knob[2]) __builtin_prefetch(p, 0, 2); return; }
    for (int64_t i = 0; i < n && i < knob[2]; i += 64) __builtin_prefetch(p + i, 0, 2);
}
