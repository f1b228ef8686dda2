/* Shortages that come when the heaps grow, and ones that do not end. */
#include "fault/fault.h"
#include "fault/ledger.h"
#include "sched/sched.h"
#include "support/all.h"

/* More than one mapping of task nodes holds. */
enum { MANY_TASKS = 21000, FEW = 20 };

static void outgrow_heaps(void *unused)
{
    (void)unused;
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    paddock_group *group = group_named(pool, NULL);
    struct ticket *ticket = ledger_ticket();
    paddock_task_options options = {.cleanup = ledger_clean};
    ledger_submit_task(NULL, group, options);
    fault_arm();
    for (int each = 0; each < MANY_TASKS; each++)
        ticket->runs_due +=
            worked(paddock_task_submit(NULL, group, ledger_run, ticket, &options), NULL);
    ticket->cleanups_due = ticket->runs_due;
    expect(paddock_pool_wait(pool) == 0);

    /* Freeing a pool whose handle is kept gives its spare memory back at once. */
    paddock_group_ref(group);
    expect(paddock_pool_free(pool) == 0);
    paddock_group_unref(group);
    fault_disarm();
    ledger_settle();
}

TEST(a_heap_that_cannot_grow_or_shrink_loses_no_task)
{
    fault_sweep(outgrow_heaps, NULL);
    fault_refuse("madvise", EINVAL, outgrow_heaps, NULL); /* as after mlockall() */
}

/* The first task maps the heaps. Plain jobs then use up the queues' heap, in a group of their own
 * so that the others' queues never had any of it. */
static void run_without_memory(void *workers)
{
    paddock_pool *pool = pool_from(
        "[pool]\nworkers = %s\n[group full]\ndedicated = 1\nshared = no\n", (char *)workers);
    paddock_group *group = group_named(pool, NULL);
    paddock_group *full = group_named(pool, "full");
    struct ticket *filler = ledger_ticket();
    struct hold hold = {0};
    paddock_task last;
    hold_workers(&hold, full, 1);
    ledger_submit_task(&last, full, (paddock_task_options){.cleanup = ledger_clean});

    fault_arm();
    while (worked(paddock_submit(full, ledger_run, filler), NULL))
        filler->runs_due++;
    expect(!ledger_submit(group));
    for (int each = 0; each < FEW; each++)
        expect(ledger_submit_task(
            NULL, group,
            (paddock_task_options){.urgency = PADDOCK_CRITICAL, .cleanup = ledger_clean}));
    expect(paddock_group_wait(group) == 0);
    expect(!group->queues[PADDOCK_CRITICAL].last); /* so they came by the spill list */
    expect(group->commons.ended[PADDOCK_OK] == FEW);

    for (int each = 0; each < FEW; each++)
        expect(ledger_submit_task(&last, group,
                                  (paddock_task_options){.after = &last, .after_count = 1}));
    hold_release(&hold);
    expect(paddock_pool_free(pool) == 0);
    fault_disarm();
    ledger_settle();
}

TEST(accepted_work_runs_and_the_pool_ends_when_no_more_memory_can_be_had)
{
    fault_starve(run_without_memory, "none");
    fault_starve(run_without_memory, "3");
}

/* With no workers, the waiter has to find the prerequisite itself, and that takes memory. */
static void wait_without_memory(void *unused)
{
    (void)unused;
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    paddock_group *own = group_made(pool, (paddock_group_settings){.name = "own"});
    paddock_task first;
    paddock_task second;
    ledger_submit_task(&first, group_named(pool, NULL), (paddock_task_options){0});
    ledger_submit_task(&second, own, (paddock_task_options){.after = &first, .after_count = 1});
    fault_arm();
    expect(paddock_task_wait(second, NULL) == -ENOMEM);
    expect(paddock_group_free(own) == -ENOMEM);
    fault_disarm();
    assert_int_equal(summary_of(pool).groups, 2);
    assert_ok(paddock_group_free(own));
    assert_int_equal(paddock_task_wait(second, NULL), PADDOCK_OK);
    ledger_end_pool(pool);
}

TEST(a_wait_that_gets_no_memory_gives_up_and_can_be_tried_again)
{
    fault_starve(wait_without_memory, NULL);
}
