/* Jobs that note their masks, and short forms of the calls that the guest's tests make. */
#include "guest/observe.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

void observe_nap(unsigned naps, const char *condition, const char *file, int line)
{
    enum { NAP_MICROSECONDS = 10000, MOST_NAPS = 2000 };
    if (naps == MOST_NAPS) {
        print_error("this never came true: %s\n", condition);
        _fail(file, line);
    }
    usleep(NAP_MICROSECONDS);
}

paddock_cpuset observe_own_mask(void)
{
    paddock_cpuset mask = {0};
    sched_getaffinity(0, sizeof mask, (cpu_set_t *)&mask);
    return mask;
}

bool observe_is(paddock_cpuset set, const char *list)
{
    return strcmp(cpus_text(set).text, list) == 0;
}

static int note_mask_and_stay(void *arg)
{
    struct crowd *crowd = arg;
    crowd->masks[crowd->count] = observe_own_mask();
    hold_job(&crowd->hold);
    latch_raise(&crowd->left);
    return 0;
}

paddock_cpuset crowd_add(struct crowd *crowd, paddock_group *group)
{
    assert_true(crowd->count < OBSERVE_MOST_JOBS);
    assert_ok(paddock_submit(group, note_mask_and_stay, crowd));
    latch_await(&crowd->hold.entered, crowd->count + 1);
    return crowd->masks[crowd->count++];
}

void crowd_dismiss(struct crowd *crowd)
{
    hold_release(&crowd->hold);
    latch_await(&crowd->left, crowd->count);
}

paddock_cpuset observe_mask(paddock_group *group)
{
    struct crowd crowd = {0};
    paddock_cpuset mask = crowd_add(&crowd, group);
    crowd_dismiss(&crowd);
    return mask;
}

struct cpus_text observe_every_mask(paddock_group *group)
{
    struct crowd crowd = {0};
    struct cpus_text each = {0};
    bool same = true;
    for (unsigned left = policy_of(group).concurrency; left > 0; left--) {
        struct cpus_text mask = cpus_text(crowd_add(&crowd, group));
        same = same && observe_is(crowd.masks[0], mask.text);
        size_t used = strlen(each.text);
        snprintf(each.text + used, sizeof each.text - used, "(%.30s)", mask.text);
    }
    crowd_dismiss(&crowd);
    return same ? cpus_text(crowd.masks[0]) : each;
}

paddock_capabilities observe_capabilities(paddock_pool *pool)
{
    paddock_capabilities capabilities;
    assert_ok(paddock_pool_capabilities(pool, &capabilities));
    return capabilities;
}

static void count_change(void *changes, paddock_pool *pool)
{
    (void)pool;
    latch_raise(changes);
}

paddock_pool_options observe_changes(struct latch *changes)
{
    return (paddock_pool_options){.changed = count_change, .data = changes};
}

void observe_refresh(paddock_pool *pool)
{
    paddock_error error;
    if (paddock_pool_refresh(pool, &error) != 0)
        fail_msg("%s", error.message);
}
