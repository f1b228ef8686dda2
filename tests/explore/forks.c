/* Scenarios for forks and loops. The counts are plain, so a part that outlasts its join races. */
#include "explore/scenario.h"

static int count_range(void *counts, size_t begin, size_t end)
{
    for (size_t index = begin; index < end; index++) {
        ((int *)counts)[index]++;
        scenario_dawdle();
    }
    return 0;
}

static int count_first(void *counts)
{
    return count_range(counts, 0, 1);
}

static int fork_and_loop(void *group)
{
    int counts[6] = {0};
    paddock_call calls[2];
    for (int each = 0; each < 2; each++)
        paddock_fork(&calls[each], count_first, &counts[each]);
    CHECK(paddock_for(group, 4, count_range, counts + 2, NULL) == PADDOCK_OK);
    CHECK(!paddock_join(&calls[1]) && !paddock_join(&calls[0]));
    for (int each = 0; each < 6; each++)
        CHECK(counts[each] == 1);
    return 0;
}

SCENARIO(forks_and_loops_run_each_part_once)
{
    paddock_pool *pool =
        scenario_pool("workers = 3\n[group a]\nconcurrency = %u\n", 1 + world_random(2));
    CHECK(!paddock_task_submit(NULL, scenario_any_group(pool), fork_and_loop,
                               scenario_any_group(pool), NULL));
    if (world_random(2))
        (void)fork_and_loop(scenario_any_group(pool));
    CHECK(!paddock_pool_wait(pool) && !paddock_pool_free(pool));
}

static int count_leaves(void *arg)
{
    int *size = arg;
    scenario_dawdle();
    if (*size == 1)
        return 1;
    int halves[] = {*size / 2, *size - *size / 2};
    paddock_call call;
    paddock_fork(&call, count_leaves, &halves[0]);
    int leaves = count_leaves(&halves[1]);
    return leaves + paddock_join(&call);
}

SCENARIO(recursive_forks_are_stolen_or_taken_back)
{
    paddock_pool *pool = scenario_pool("workers = %u\n", 2 + world_random(2));
    int size = 2 + (int)world_random(6);
    int leaves = 0;
    paddock_task task;
    CHECK(!paddock_task_submit(&task, paddock_pool_group(pool, NULL), count_leaves, &size, NULL));
    CHECK(paddock_task_wait(task, &leaves) == PADDOCK_FAILED && leaves == size);
    CHECK(!paddock_pool_free(pool));
}

static int count_part(void *counts, size_t begin, size_t end, unsigned participant)
{
    (void)participant;
    return count_range(counts, begin, end);
}

SCENARIO(loop_task_ends_after_its_ranges_against_a_cancel)
{
    paddock_pool *pool = scenario_any_pool();
    int counts[6] = {0};
    paddock_task task;
    paddock_loop loop = {.count = 6, .fn = count_part, .arg = counts};
    CHECK(!paddock_loop_submit(&task, scenario_any_group(pool), &loop, NULL));
    scenario_dawdle();
    bool cancels = world_random(2);
    CHECK(!cancels || !paddock_task_cancel(task));
    int outcome = paddock_task_wait(task, NULL);
    CHECK(outcome == PADDOCK_OK || (cancels && outcome == PADDOCK_CANCELLED));
    for (int each = 0; each < 6; each++)
        CHECK(counts[each] == 1 || (!counts[each] && outcome == PADDOCK_CANCELLED));
    CHECK(!paddock_pool_free(pool));
}
