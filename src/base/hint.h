/* What the compiler should know about layout and hot paths. */
#ifndef PADDOCK_BASE_HINT_H
#define PADDOCK_BASE_HINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CACHE_LINE 64
#define OWN_LINE _Alignas(CACHE_LINE)

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NOT_INLINED __attribute__((noinline))
/* Inlines all that a function calls, across files, except what is marked NOT_INLINED. */
#define FLATTENED __attribute__((flatten))
#define INLINED inline __attribute__((always_inline))

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Fetches a line for writing, so that a read and a write after it cost one transfer. */
static inline void prefetch_to_write(const void *address)
{
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

static inline bool are_zero(const uint64_t *words, size_t count)
{
    uint64_t any = 0;
    for (size_t index = 0; index < count; index++)
        any |= words[index];
    return !any;
}

/* For the `reserved` fields of public structs. */
#define ARE_ZERO(array) are_zero(array, sizeof(array) / sizeof(uint64_t))

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Scatters the bits of `value`, for hash tables and sampling. The high bits are the best. */
static inline uint64_t scatter(uint64_t value)
{
    return (value ^ (value >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
}

#endif
