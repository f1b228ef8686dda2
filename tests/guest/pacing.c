/* Pacing engages under a real quota. An emulated CPU keeps poor time, so how well it does is left
 * to scripts/bench. */
#include "guest/child.h"
#include "guest/guest.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SERVICE "[pool]\npacing = %s\n[group urgent]\ndedicated = 1\n[group batch]\n"

enum { MILLISECOND = 1000000, PERIOD_MILLISECONDS = 50 };
static const double QUOTA = 0.3;

/* The quota is on an ancestor, whose counters are the ones that matter. */
static paddock_pool *limited_pool(const char *pacing)
{
    guest_enter_pod();
    paddock_pool *pool = pool_from(SERVICE, pacing);
    assert_false(summary_of(pool).pacing);
    guest_set_period("pod", PERIOD_MILLISECONDS, QUOTA);
    observe_refresh(pool);
    return pool;
}

/* Each job submits the next, so the backlog costs nothing to cancel. */
static int compute_for_ever(void *group)
{
    for (uint64_t end = paddock_now() + MILLISECOND; paddock_now() < end;)
        continue;
    int result = paddock_submit(group, compute_for_ever, group);
    return result == -ESHUTDOWN ? 0 : result;
}

static paddock_group *start_batch(paddock_pool *pool)
{
    paddock_group *batch = group_named(pool, "batch");
    assert_ok(paddock_submit(batch, compute_for_ever, batch));
    return batch;
}

static void finish(paddock_pool *pool)
{
    guest_set_quota("pod", 0);
    assert_ok(paddock_pool_cancel(pool));
    assert_ok(paddock_pool_free(pool));
}

TEST(without_pacing_the_kernel_throttles_a_backlog_and_the_pool_counts_it)
{
    paddock_pool *pool = limited_pool("off");
    start_batch(pool);
    EVENTUALLY(summary_of(pool).throttled >= 3);
    paddock_summary summary = summary_of(pool);
    assert_false(summary.pacing);
    assert_int_equal(summary.paced, 0);
    assert_true(summary.periods >= summary.throttled);
    finish(pool);
}

TEST(pacing_holds_a_backlog_under_a_quota_and_every_group_still_runs)
{
    paddock_pool *pool = limited_pool("auto");
    assert_true(summary_of(pool).pacing);
    paddock_group *batch = start_batch(pool);
    for (int round = 0; round < 3; round++) {
        uint64_t paced = summary_of(pool).paced;
        EVENTUALLY(summary_of(pool).paced > paced);
        run_job(group_named(pool, "urgent"), job_nothing, NULL);
        uint64_t done = status_of(batch).succeeded;
        EVENTUALLY(status_of(batch).succeeded > done);
    }

    guest_set_quota("pod", 0);
    observe_refresh(pool);
    assert_false(summary_of(pool).pacing);
    uint64_t done = status_of(batch).succeeded;
    EVENTUALLY(status_of(batch).succeeded > done);
    finish(pool);
}

/* The pool's own jobs do nothing, and are far from spending the quota. */
TEST(pacing_counts_what_another_process_in_the_cgroup_spends)
{
    paddock_pool *pool = limited_pool("auto");
    paddock_group *batch = group_named(pool, "batch");
    struct child neighbour = child_start("sh -c 'while :; do :; done'");
    EVENTUALLY(summary_of(pool).throttled >= 2);
    EVENTUALLY((run_job(batch, job_nothing, NULL), summary_of(pool).paced > 0));
    run_job(batch, job_nothing, NULL);
    assert_ok(kill(neighbour.pid, SIGKILL));
    child_finish(&neighbour);
    finish(pool);
}

/* The kernel's struct sched_attr. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
};

static int note_scheduling(void *seen)
{
    return syscall(SYS_sched_getattr, 0, seen, sizeof(struct scheduling), 0) < 0 ? errno : 0;
}

/* A lower nice value than it has is one that an unprivileged thread may not ask for. */
TEST(only_dedicated_workers_take_a_short_slice_and_they_keep_their_nice_value)
{
    struct scheduling own = {0};
    struct scheduling dedicated = {0};
    struct scheduling shared = {0};
    assert_return_code(setpriority(PRIO_PROCESS, 0, 5), errno);
    guest_become_nobody();
    assert_ok(note_scheduling(&own));
    paddock_pool *pool = pool_from("[group urgent]\ndedicated = 1\nshared = no\n");
    run_job(group_named(pool, "urgent"), note_scheduling, &dedicated);
    run_job(group_named(pool, NULL), note_scheduling, &shared);
    assert_int_equal(dedicated.nice, 5);
    assert_int_equal(shared.slice, own.slice);
    /* Linux 6.1 has no slices, and reports 0. */
    assert_int_equal(dedicated.slice < own.slice, !guest_is_linux_6_1());
    assert_ok(paddock_pool_free(pool));
}
