/* Latches and holds, on a futex: a waiter may free one while its waker is still returning. */
#include "support/latch.h"

#include "support/test.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

unsigned latch_raise(struct latch *latch)
{
    unsigned before = atomic_fetch_add(&latch->count, 1);
    syscall(SYS_futex, &latch->count, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    return before;
}

unsigned latch_count(const struct latch *latch)
{
    return atomic_load(&latch->count);
}

void latch_await(struct latch *latch, unsigned count)
{
    for (unsigned seen = latch_count(latch); seen < count; seen = latch_count(latch))
        syscall(SYS_futex, &latch->count, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
}

int latch_job(void *latch)
{
    latch_raise(latch);
    return 0;
}

int latch_await_job(void *latch)
{
    latch_await(latch, 1);
    return 0;
}

int hold_job(void *hold)
{
    struct hold *self = hold;
    latch_raise(&self->entered);
    latch_await(&self->released, 1);
    return 0;
}

void hold_workers(struct hold *hold, paddock_group *group, unsigned count)
{
    unsigned before = latch_count(&hold->entered);
    for (unsigned i = 0; i < count; i++)
        assert_ok(paddock_submit(group, hold_job, hold));
    latch_await(&hold->entered, before + count);
}

void hold_release(struct hold *hold)
{
    latch_raise(&hold->released);
}

void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}
