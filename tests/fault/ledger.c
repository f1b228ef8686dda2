/* Keeps count of what happens to each piece of work. */
#include "fault/ledger.h"

#include "fault/fault.h"
#include "support/all.h"

#include <stdlib.h>

enum { MOST_TICKETS = 512, MOST_GROUPS = 16 };

static struct ticket tickets[MOST_TICKETS];
static atomic_uint issued;

struct ticket *ledger_ticket(void)
{
    unsigned index = issued++;
    if (index >= MOST_TICKETS)
        abort();
    tickets[index] = (struct ticket){0};
    return &tickets[index];
}

int ledger_run(void *ticket)
{
    ((struct ticket *)ticket)->runs++;
    return 0;
}

void ledger_clean(void *ticket)
{
    ((struct ticket *)ticket)->cleanups++;
}

bool ledger_submit(paddock_group *group)
{
    struct ticket *ticket = ledger_ticket();
    ticket->runs_due = worked(paddock_submit(group, ledger_run, ticket), NULL);
    return ticket->runs_due;
}

bool ledger_submit_task(paddock_task *task, paddock_group *group, paddock_task_options options)
{
    struct ticket *ticket = ledger_ticket();
    bool accepted = worked(paddock_task_submit(task, group, ledger_run, ticket, &options), NULL);
    ticket->runs_due = accepted;
    ticket->cleanups_due = accepted && options.cleanup;
    return accepted;
}

void ledger_settle(void)
{
    for (unsigned index = atomic_exchange(&issued, 0); index-- > 0;) {
        expect(tickets[index].runs == tickets[index].runs_due);
        expect(tickets[index].cleanups == tickets[index].cleanups_due);
    }
}

void ledger_end_pool(paddock_pool *pool)
{
    paddock_group *group = paddock_pool_group(pool, NULL);
    assert_ok(paddock_pool_wait(pool));
    assert_true(ledger_submit(group));
    assert_true(ledger_submit_task(NULL, group, (paddock_task_options){.cleanup = ledger_clean}));
    assert_ok(paddock_pool_wait(pool));

    paddock_status statuses[MOST_GROUPS];
    int count = paddock_pool_statuses(pool, statuses, MOST_GROUPS);
    assert_in_range(count, 1, MOST_GROUPS);
    for (const paddock_status *each = statuses; each < statuses + count; each++)
        assert_int_equal(each->submitted,
                         each->succeeded + each->failed + each->cancelled + each->refused);
    assert_ok(paddock_pool_free(pool));
    ledger_settle();
}
