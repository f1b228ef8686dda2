/* Keeps count of what happens to each piece of work, whatever its pool says. */
#ifndef PADDOCK_TESTS_LEDGER_H
#define PADDOCK_TESTS_LEDGER_H

#include "paddock.h"

#include <stdatomic.h>

struct ticket {
    atomic_uint runs, cleanups;
    atomic_uint runs_due, cleanups_due;
};

/* Any thread may use all but the last two. */
struct ticket *ledger_ticket(void);

/* A job and a cleanup, whose argument is a ticket. */
int ledger_run(void *ticket);
void ledger_clean(void *ticket);

/* Each submits work that must run once if it is accepted, and never if not. */
bool ledger_submit(paddock_group *group);
bool ledger_submit_task(paddock_task *task, paddock_group *group, paddock_task_options options);

/* Once no fault is armed: checks that the pool finishes what it has, that its counters add up and
 * that it takes more work. Then frees it and calls ledger_settle(). */
void ledger_end_pool(paddock_pool *pool);

/* Checks every ticket, and forgets them. */
void ledger_settle(void);

#endif
