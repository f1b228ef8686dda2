/* Puts one thread to sleep until another wakes it. */
#include "base/parker.h"

#include "base/clock.h"

enum { AWAKE, WOKEN, ASLEEP };

bool parker_park(struct parker *parker, uint64_t deadline)
{
    unsigned seen = AWAKE;
    if (atomic_compare_exchange_strong(&parker->state, &seen, ASLEEP))
        while (load_relaxed(&parker->state) == ASLEEP && !clock_passed(deadline))
            futex_wait(&parker->state, ASLEEP, deadline);
    return atomic_exchange(&parker->state, AWAKE) == WOKEN;
}

bool parker_spin(struct parker *parker, uint64_t deadline)
{
    while (load_relaxed(&parker->state) != WOKEN) {
        if (clock_passed(deadline))
            return false;
        futex_relax();
    }
    return atomic_exchange(&parker->state, AWAKE) == WOKEN;
}

void parker_wake(struct parker *parker)
{
    if (atomic_exchange(&parker->state, WOKEN) == ASLEEP)
        futex_wake(&parker->state);
}
