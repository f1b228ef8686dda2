/* What happens before what, by vector clocks, and the data races that this leaves. */
#include "explore/table.h"
#include "sched/frame.h"

#include <inttypes.h>
#include <string.h>

enum { WORD = 8, LINE_WORDS = 8, KEPT_ACCESSES = 4, CHECKED_OF_A_COPY = 64 };

struct access {
    uint32_t site, time;
    uint8_t thread, bytes; /* a bit for each byte of the word; none in an unused record */
    bool writes, atomic;
};

struct past order_pasts[WORLD_THREADS];

static struct table lines;
static struct shadow {
    struct access accesses[KEPT_ACCESSES];
} shadows[TABLE_CAPACITY][LINE_WORDS];

void order_reset(void)
{
    table_clear(&lines);
    for (unsigned thread = 0; thread < WORLD_THREADS; thread++) {
        order_pasts[thread] = (struct past){0};
        order_pasts[thread].of[thread] = 1;
    }
}

void order_merge(struct past *into, const struct past *from)
{
    for (unsigned thread = 0; thread < WORLD_THREADS; thread++)
        into->of[thread] = (uint32_t)larger(into->of[thread], from->of[thread]);
}

void order_acquire(const struct past *released)
{
    order_merge(&order_pasts[world_self], released);
}

void order_release(struct past *released)
{
    order_merge(released, &order_pasts[world_self]);
    order_pasts[world_self].of[world_self]++;
}

/* Tells whether whatever races with `old` would race with `new` too. */
static bool covers(const struct access *new, const struct access *old)
{
    return !(old->bytes & ~new->bytes) && (new->writes || !old->writes) &&
           (old->atomic || !new->atomic);
}

static void access_word(uintptr_t word, struct access new)
{
    bool is_new = false;
    struct shadow *line = shadows[table_number(&lines, word / LINE_WORDS, &is_new)];
    if (is_new)
        memset(line, 0, sizeof *shadows);
    struct shadow *shadow = &line[word % LINE_WORDS];
    struct access *spare = &shadow->accesses[(new.time + new.bytes) % KEPT_ACCESSES];
    for (struct access *old = shadow->accesses; old < shadow->accesses + KEPT_ACCESSES; old++) {
        if (!old->bytes) {
            spare = old;
            continue;
        }
        bool ordered = old->time <= order_pasts[world_self].of[old->thread];
        if (!ordered && old->bytes & new.bytes && (old->writes || new.writes) &&
            !(old->atomic && new.atomic))
            world_fail("race: thread %u at %#" PRIx32 "\n  against thread %u at %#" PRIx32,
                       new.thread, new.site, old->thread, old->site);
        if (ordered && covers(&new, old)) {
            old->bytes = 0;
            spare = old;
        }
    }
    *spare = new;
}

void order_access(const volatile void *address, size_t size, bool writes, bool atomic,
                  uintptr_t site)
{
    if (address == &frame_current)
        return; /* each coroutine has its own value of this */
    struct access access = {.site = (uint32_t)site,
                            .time = order_pasts[world_self].of[world_self],
                            .thread = (uint8_t)world_self,
                            .writes = writes,
                            .atomic = atomic};
    for (uintptr_t at = (uintptr_t)address, end = at + size, count; at < end; at += count) {
        count = (uintptr_t)smaller(end - at, WORD - at % WORD);
        access.bytes = (uint8_t)(((1U << count) - 1) << at % WORD);
        access_word(at / WORD, access);
    }
}

/* What the compiler calls. */

#define PLAIN(name, size, writes)                                                                  \
    HOOK(void __tsan_##name##size(void *address))                                                  \
    {                                                                                              \
        order_access(address, size, writes, false, CALLER);                                        \
    }

#define PLAINS(name, writes)                                                                       \
    PLAIN(name, 1, writes)                                                                         \
    PLAIN(name, 2, writes)                                                                         \
    PLAIN(name, 4, writes)                                                                         \
    PLAIN(name, 8, writes)                                                                         \
    PLAIN(name, 16, writes)                                                                        \
    HOOK(void __tsan_##name##_range(void *address, size_t size))                                   \
    {                                                                                              \
        order_access(address, (size_t)smaller(size, CHECKED_OF_A_COPY), writes, false, CALLER);    \
    }

PLAINS(read, false)
PLAINS(write, true)

HOOK(void __tsan_init(void))
{
}
