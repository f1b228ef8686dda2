/* The life of the scheduler's memory. */
#include "sched/sched.h"

#include "sched/count.h"
#include "sched/group.h"
#include "sched/pacing.h"
#include "sched/pick.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

static uint64_t count_places(struct gate *gate)
{
    return count_within(CONTAINER_OF(gate, struct sched, gate), gate, COUNT_OCCUPIED);
}

int sched_init(struct sched *sched, const struct sched_client *client)
{
    gate_init(&sched->gate, NULL, count_places);
    sched->client = *client;
    list_init(&sched->crew.sleepers);
    pthread_mutex_init(&sched->place_lock, NULL);
    pthread_mutex_init(&sched->pump_lock, NULL);
    pthread_mutex_init(&sched->pacer.lock, NULL);
    events_init(&sched->events);
    heap_init(&sched->segments, QUEUE_SEGMENT_SIZE, sched);
    heap_init(&sched->items, client->item_size, sched);
    heap_init(&sched->small, SCHED_SMALL_CELL, sched);
    atomic_init(&sched->references, 1);

    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return -ENOMEM;
    *page = 1;
    sched->alive = page;
    /* The kernel says EAGAIN when the process has too many mappings. */
    sched->sees_fork = madvise(page, 1, MADV_WIPEONFORK) == 0;
    if (!sched->sees_fork && (errno == EAGAIN || errno == ENOMEM))
        return -ENOMEM;
    /* Left untouched, since most of it is never used. */
    sched->groups = reallocarray(NULL, SCHED_MAX_GROUPS, sizeof *sched->groups);
    return sched->groups ? 0 : -ENOMEM;
}

void sched_destroy(struct sched *sched)
{
    for (struct worker *worker = sched->workers, *older; worker; worker = older) {
        older = worker->older;
        pick_destroy(&worker->picker);
        free(worker->seats);
        free(worker);
    }
    pick_destroy(&sched->pump);
    free(sched->groups);
    free(sched->layout);
    events_destroy(&sched->events);
    heap_destroy(&sched->segments);
    heap_destroy(&sched->items);
    heap_destroy(&sched->small);
    if (sched->alive)
        (void)munmap((void *)sched->alive, 1);
}

void sched_shut(struct sched *sched)
{
    unsigned round = 0;
    pacing_configure(sched, 0, 0);
    for (unsigned index = 0; index < sched_group_count(sched); index++) {
        paddock_group *group = sched_group(sched, index);
        group_seal(group);
        while (cap_field(atomic_load(&group->places), CAP_HELD))
            futex_backoff(&round);
    }
    while (atomic_load(&sched->detours))
        futex_backoff(&round);
}

void sched_ref(struct sched *sched)
{
    atomic_fetch_add(&sched->references, 1);
}

void sched_unref(struct sched *sched)
{
    if (atomic_fetch_sub(&sched->references, 1) == 1)
        sched->destroy(sched);
}

void sched_trim(struct sched *sched, bool all)
{
    heap_trim(&sched->segments, all);
    heap_trim(&sched->items, all);
    heap_trim(&sched->small, all);
}
