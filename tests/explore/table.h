/* Numbers the addresses that a run touches, so that plain arrays can shadow them. */
#ifndef PADDOCK_TESTS_EXPLORE_TABLE_H
#define PADDOCK_TESTS_EXPLORE_TABLE_H

#include "base/hint.h"
#include "explore/world.h"

enum { TABLE_BITS = 13, TABLE_SLOTS = 1 << TABLE_BITS, TABLE_CAPACITY = TABLE_SLOTS / 2 };

struct table {
    unsigned run, count;
    struct table_slot {
        uintptr_t key;
        unsigned run, number;
    } slots[TABLE_SLOTS];
};

static inline void table_clear(struct table *table)
{
    table->run++;
    table->count = 0;
}

static inline unsigned table_number(struct table *table, uintptr_t key, bool *is_new)
{
    size_t at = (size_t)(scatter(key) >> (64 - TABLE_BITS));
    while (table->slots[at].run == table->run && table->slots[at].key != key)
        at = (at + 1) % TABLE_SLOTS;
    *is_new = table->slots[at].run != table->run;
    if (*is_new) {
        if (table->count == TABLE_CAPACITY)
            world_fail("too big: the scenario touches more memory than can be shadowed");
        table->slots[at] = (struct table_slot){key, table->run, table->count++};
    }
    return table->slots[at].number;
}

#endif
