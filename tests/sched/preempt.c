/* What a turn is charged when its thread was not running all the while. */
#include "sched/preempt.h"

#include "support/test.h"

#include <sys/resource.h>

/* A mark from which an hour will seem to have passed with next to no CPU time used. */
static struct preempt_mark mark_now(long sleeps_ago)
{
    struct rusage usage;
    assert_ok(getrusage(RUSAGE_THREAD, &usage));
    return (struct preempt_mark){1, clock_read(CLOCK_THREAD_CPUTIME_ID),
                                 usage.ru_nvcsw - sleeps_ago};
}

#define HOUR (3600 * SECOND)

TEST(a_turn_is_not_charged_for_being_preempted)
{
    struct preempt_mark before;
    struct preempt_mark mark;
    uint64_t charged;
    do { /* a page fault can put the thread to sleep in between */
        mark = before = mark_now(0);
        charged = preempt_discount(&mark, 1 + HOUR, HOUR);
    } while (mark.sleeps != before.sleeps);
    assert_int_equal(charged, mark.cpu - before.cpu);
}

TEST(a_turn_that_blocked_or_has_no_mark_is_charged_in_full)
{
    struct preempt_mark mark = mark_now(1);
    assert_int_equal(preempt_discount(&mark, 1 + HOUR, HOUR), HOUR);
    mark = (struct preempt_mark){0};
    assert_int_equal(preempt_discount(&mark, 1 + HOUR, HOUR), HOUR);
}
