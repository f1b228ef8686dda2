/* Every way in which a thread stands still. Tests replace these to explore interleavings. */
#ifndef PADDOCK_BASE_FUTEX_H
#define PADDOCK_BASE_FUTEX_H

#include "base/atomic.h"

#include <stdint.h>

/* Sleeps while `word` holds `expected`, until `deadline` at the latest. It may return early. */
void futex_wait(atomic_uint *word, unsigned expected, uint64_t deadline);
void futex_wake(atomic_uint *word);

/* One step of a busy wait. */
void futex_relax(void);

/* One step of a wait for a thread that is about to move on; `round` starts at 0. It spins, then
 * yields, then sleeps, so that a holder that was preempted gets a CPU whatever its priority. */
void futex_backoff(unsigned *round);

void futex_nap(uint64_t duration);

#endif
