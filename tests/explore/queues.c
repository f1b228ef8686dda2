/* Scenarios for one queue, used as a group's and as a lane. */
#include "explore/scenario.h"
#include "sched/queue.h"

enum { ITEMS = 12, TAKERS = 2 };

static struct bench {
    struct heap segments;
    struct queue queue;
    struct counter pushers_done;
    struct parcel {
        unsigned contents; /* plain, so a taker that is not ordered after the pusher races */
        struct counter taken;
    } parcels[ITEMS];
} bench;

static void push(struct entry entry)
{
    lock_take(&bench.queue.push_lock);
    CHECK(queue_reserve(&bench.queue, &bench.segments, 1 + world_random(3)));
    queue_push(&bench.queue, entry);
    lock_give(&bench.queue.push_lock);
}

/* Starts a few entries before the end of a segment. */
static void set_up(void)
{
    bench = (struct bench){0};
    heap_init(&bench.segments, QUEUE_SEGMENT_SIZE, &bench);
    CHECK(queue_reserve(&bench.queue, &bench.segments, 1));
    bench.queue.room = 1 + world_random(ITEMS / 2);
    bench.queue.used = (unsigned)QUEUE_SEGMENT_ENTRIES - bench.queue.room;
}

static void push_parcel(unsigned index)
{
    bench.parcels[index].contents = index;
    push((struct entry){index, &bench.parcels[index]});
}

/* Even and odd parcels may come from different pushers, so each kind has an order of its own. */
static void *take_all(void *unused)
{
    uint64_t next[2] = {0};
    for (bool last = false; !last || !queue_is_surely_empty(&bench.queue); world_spin()) {
        last = counter_add(&bench.pushers_done, 0);
        struct entry entries[4];
        size_t count = queue_take(&bench.queue, &bench.segments, entries, 1 + world_random(4));
        for (const struct entry *entry = entries; entry < entries + count; entry++) {
            struct parcel *parcel = entry->arg;
            if (!parcel)
                continue;
            CHECK(parcel->contents == entry->code && entry->code >= next[entry->code % 2]);
            next[entry->code % 2] = entry->code + 1;
            (void)counter_add(&parcel->taken, 1);
        }
    }
    return unused;
}

static void take_during(void (*pushing)(void))
{
    set_up();
    unsigned takers[TAKERS];
    for (unsigned each = 0; each < TAKERS; each++)
        takers[each] = world_start(take_all, NULL);
    pushing();
    (void)counter_add(&bench.pushers_done, 1);
    for (unsigned each = 0; each < TAKERS; each++)
        world_join(takers[each]);
    for (unsigned index = 0; index < ITEMS; index++)
        CHECK(bench.parcels[index].taken.value == 1);
    heap_destroy(&bench.segments);
}

static void *push_every_other(void *first)
{
    for (unsigned index = (unsigned)(uintptr_t)first; index < ITEMS; index += 2)
        push_parcel(index);
    return NULL;
}

static void push_from_two_threads(void)
{
    unsigned other = world_start(push_every_other, (void *)1);
    (void)push_every_other(NULL);
    world_join(other);
}

SCENARIO(queue_gives_each_entry_once_and_in_order)
{
    take_during(push_from_two_threads);
}

static bool is_dead(struct entry entry)
{
    return !entry.arg;
}

static void push_and_drop(void)
{
    for (unsigned index = 0; index < ITEMS; index++) {
        for (unsigned dead = world_random(4); dead; dead--)
            push((struct entry){0});
        if (world_random(2))
            queue_drop_newest(&bench.queue, &bench.segments, is_dead);
        if (world_random(2))
            queue_drop_oldest(&bench.queue, &bench.segments, is_dead);
        push_parcel(index);
    }
}

SCENARIO(queue_drops_only_dead_entries_at_either_end)
{
    take_during(push_and_drop);
}
