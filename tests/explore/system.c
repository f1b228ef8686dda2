/* What stands in for base/futex.c, threads, mutexes, the clock, event descriptors and free(). */
#include "explore/system.h"

#include "base/clock.h"
#include "base/futex.h"
#include "explore/table.h"

#include <malloc.h>
#include <poll.h>

enum { MOST_FREED = 4096, CHECKED_BYTES = 1024 };

static struct table addresses;
static struct mutex {
    bool held;
    struct past released;
} mutexes[TABLE_CAPACITY];

/* Memory is not used again within a run, so that it has one history. */
static void *freed[MOST_FREED];
static size_t freed_count;

void system_reset(void)
{
    table_clear(&addresses);
    while (freed_count)
        free(freed[--freed_count]);
}

void futex_wait(atomic_uint *word, unsigned expected, uint64_t deadline)
{
    world_step(CALLER);
    if (load_relaxed(word) == expected && world_random(16))
        world_sleep(word, deadline, CALLER);
}

void futex_wake(atomic_uint *word)
{
    world_step(CALLER);
    world_wake(word);
}

void futex_relax(void)
{
    if (!world_random(16))
        world_yield();
}

void futex_backoff(unsigned *round)
{
    ++*round;
    world_spin();
}

void futex_nap(uint64_t duration)
{
    world_sleep(&duration, world_read_clock() + duration, CALLER);
}

int system_create(pthread_t *handle, void *(*run)(void *), void *arg)
{
    *handle = world_start(run, arg) + 1;
    return 0;
}

int system_join(pthread_t handle)
{
    world_join((unsigned)handle - 1);
    return 0;
}

pthread_t system_self(void)
{
    return world_self + 1;
}

static struct mutex *mutex_at(void *lock)
{
    bool is_new = false;
    struct mutex *mutex = &mutexes[table_number(&addresses, (uintptr_t)lock, &is_new)];
    if (is_new)
        *mutex = (struct mutex){0};
    return mutex;
}

int system_lock(void *lock)
{
    struct mutex *mutex = mutex_at(lock);
    world_step(CALLER);
    while (mutex->held)
        world_sleep(mutex, NEVER, CALLER);
    mutex->held = true;
    order_acquire(&mutex->released);
    return 0;
}

int system_unlock(void *lock)
{
    struct mutex *mutex = mutex_at(lock);
    order_release(&mutex->released);
    mutex->held = false;
    world_wake(mutex);
    return 0;
}

/* A coarse clock that moved at every reading would end each turn after its first job. */
int system_clock(clockid_t clock, struct timespec *time)
{
    uint64_t now = world_read_clock();
    if (clock == CLOCK_MONOTONIC_COARSE)
        now -= now % MILLISECOND;
    *time = (struct timespec){(time_t)(now / SECOND), (long)(now % SECOND)};
    return 0;
}

static const char descriptors;

int system_signal(int fd, eventfd_t amount)
{
    world_step(CALLER);
    world_wake(&descriptors);
    return eventfd_write(fd, amount);
}

void system_await(int fd)
{
    while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) != 1)
        world_sleep(&descriptors, NEVER, CALLER);
}

/* Freeing counts as a write, so it races with a use that is not over. */
void system_free(void *block)
{
    if (!block)
        return;
    if (freed_count == MOST_FREED)
        world_fail("too big: the scenario frees over %d blocks", MOST_FREED);
    order_access(block, (size_t)smaller(malloc_usable_size(block), CHECKED_BYTES), true, false,
                 CALLER);
    freed[freed_count++] = block;
}

void *system_reallocarray(void *block, size_t count, size_t size)
{
    void *moved = reallocarray(NULL, count, size);
    if (moved && block) {
        memcpy(moved, block, (size_t)smaller(malloc_usable_size(block), count * size));
        system_free(block);
    }
    return moved;
}

void *system_memcpy(void *to, const void *from, size_t size)
{
    order_access(from, size, false, false, CALLER);
    order_access(to, size, true, false, CALLER);
    return memcpy(to, from, size);
}
