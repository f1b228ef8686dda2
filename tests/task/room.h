/* A stretch of code that only so many threads may be in at once. */
#ifndef PADDOCK_TESTS_ROOM_H
#define PADDOCK_TESTS_ROOM_H

#include "task/expect.h"

#include <stdatomic.h>

struct room {
    unsigned most; /* 0: any number */
    atomic_uint inside;
};

/* Relaxed, so that the race detector sees only the ordering that the library gives. */
static inline void room_enter(struct room *room)
{
    unsigned others = atomic_fetch_add_explicit(&room->inside, 1, memory_order_relaxed);
    EXPECT(room->most == 0 || others < room->most);
}

static inline void room_leave(struct room *room)
{
    atomic_fetch_sub_explicit(&room->inside, 1, memory_order_relaxed);
}

#endif
