/* Every way in which a thread stands still. */
#include "base/futex.h"

#include "base/clock.h"
#include "base/hint.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SPIN_ROUNDS = 64, YIELD_ROUNDS = SPIN_ROUNDS + 4 };

void futex_wait(atomic_uint *word, unsigned expected, uint64_t deadline)
{
    /* The kernel's own layout: time_t may be wider than long on a 32-bit target. */
    long until[2] = {(long)smaller(deadline / SECOND, INT_MAX), (long)(deadline % SECOND)};
    int callers = errno;
    (void)syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
                  deadline == NEVER ? NULL : until, NULL, FUTEX_BITSET_MATCH_ANY);
    errno = callers;
}

void futex_wake(atomic_uint *word)
{
    (void)syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void futex_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

NOT_INLINED void futex_backoff(unsigned *round)
{
    if (++*round < SPIN_ROUNDS)
        futex_relax();
    else if (*round < YIELD_ROUNDS)
        (void)sched_yield();
    else
        futex_nap(20 * MICROSECOND);
}

void futex_nap(uint64_t duration)
{
    atomic_uint word = 0;
    futex_wait(&word, 0, clock_now() + duration);
}
