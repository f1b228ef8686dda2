/* Scenarios for sleeping and waking. Jobs that meet must run at the same time, so one that is left
 * queued while a worker sleeps is stuck for good. */
#include "explore/scenario.h"
#include "sched/group.h"

struct batch {
    paddock_group *group;
    struct counter *meeting;
    int fillers;
    struct counter filled;
};

/* Some short jobs, and then one that blocks. */
static void *submit_batch(void *arg)
{
    struct batch *batch = arg;
    for (int each = 0; each < batch->fillers; each++) {
        CHECK(!paddock_submit(batch->group, job_count, &batch->filled));
        scenario_dawdle();
    }
    CHECK(!paddock_submit(batch->group, job_meet, batch->meeting));
    return NULL;
}

static int some_fillers(void)
{
    return (int)world_random(world_random(3) ? 3 : 10);
}

/* One batch for each group, from one thread or two, and twice over. */
static void meet(paddock_pool *pool, const char *one, const char *other)
{
    for (int round = 0; round < 2; round++) {
        struct counter meeting = {0};
        struct batch batches[] = {{paddock_pool_group(pool, one), &meeting, some_fillers(), {0}},
                                  {paddock_pool_group(pool, other), &meeting, some_fillers(), {0}}};
        scenario_dawdle();
        unsigned producer = world_start(submit_batch, &batches[0]);
        if (world_random(2))
            world_join(producer);
        (void)submit_batch(&batches[1]);
        world_join(producer);
        CHECK(!paddock_pool_wait(pool));
        for (int each = 0; each < 2; each++)
            CHECK(batches[each].filled.value == batches[each].fillers);
    }
    CHECK(!paddock_pool_free(pool));
}

static void submit_one_by_one(paddock_pool *pool)
{
    struct counter ran = {0};
    for (int job = 1; job <= 6; job++) {
        CHECK(!paddock_submit(paddock_pool_group(pool, NULL), job_count, &ran));
        counter_await(&ran, job);
    }
}

SCENARIO(lone_worker_runs_every_job)
{
    paddock_pool *pool = scenario_pool("workers = 1\n");
    submit_one_by_one(pool);
    CHECK(!paddock_pool_free(pool));
}

/* A worker does this only after hundreds of looks, which a run is too short for. */
static void *withdraw(void *group)
{
    for (int round = 0; round < 4; round++) {
        scenario_dawdle();
        group_withdraw(group);
    }
    return NULL;
}

SCENARIO(clearing_a_ready_bit_strands_no_job)
{
    paddock_pool *pool = scenario_pool("workers = 1\n");
    unsigned withdrawer = world_start(withdraw, paddock_pool_group(pool, NULL));
    submit_one_by_one(pool);
    world_join(withdrawer);
    CHECK(!paddock_pool_free(pool));
}

SCENARIO(shared_workers_strand_no_job)
{
    meet(scenario_pool("workers = %u\n[group a]\n", 2 + world_random(2)), NULL,
         world_random(2) ? "a" : NULL);
}

SCENARIO(dedicated_workers_strand_no_job)
{
    meet(scenario_pool("workers = 1\n[group a]\ndedicated = 2\nshared = no\n"), "a", "a");
}

SCENARIO(dedicated_and_shared_workers_strand_no_job)
{
    meet(scenario_pool("workers = 1\n[group a]\ndedicated = 1\n"), "a", "a");
}

SCENARIO(capped_groups_strand_no_job)
{
    bool serial = world_random(2);
    meet(scenario_pool("workers = 3\n[group a]\nconcurrency = %d\n[group b]\nconcurrency = 1\n",
                       serial ? 1 : 2),
         "a", serial ? "b" : "a");
}

SCENARIO(placed_groups_strand_no_job)
{
    meet(scenario_pool("workers = 2\n[group a]\ncpus = 0-1\n"), world_random(2) ? "a" : NULL,
         world_random(2) ? "a" : NULL);
}

/* One worker has been moved, and leaves unplaced work to the other, which may have yet to start. */
SCENARIO(worker_in_place_hands_on_the_job_that_was_left_to_it)
{
    paddock_pool *pool = scenario_pool("workers = 2\n[group a]\ncpus = 0-1\n[group b]\n");
    CHECK(!paddock_submit(paddock_pool_group(pool, "a"), job_nothing, NULL));
    CHECK(!paddock_pool_wait(pool));
    meet(pool, NULL, world_random(2) ? "b" : NULL);
}

SCENARIO(pacing_strands_no_job)
{
    meet(scenario_pool("workers = 2\npacing = on\n[group a]\npaced = no\n"), NULL,
         world_random(2) ? "a" : NULL);
}

/* A worker comes from one job to a pair, and may draw both while the other worker is looking. */
SCENARIO(batch_of_a_blocked_worker_is_stolen)
{
    paddock_pool *pool = scenario_pool("workers = 2\n");
    paddock_group *group = paddock_pool_group(pool, NULL);
    scenario_warm_up(group);
    for (int round = 0; round < 3; round++) {
        struct counter held = {0};
        struct counter meeting = {0};
        paddock_job pair[] = {{job_meet, &meeting}, {job_meet, &meeting}};
        CHECK(!paddock_submit(group, job_meet, &held));
        counter_await(&held, (int)world_random(2));
        CHECK(!paddock_submit_batch(group, pair, 2));
        (void)counter_add(&held, 1);
        CHECK(!paddock_pool_wait(pool));
    }
    CHECK(!paddock_pool_free(pool));
}

static int submit_and_meet(void *arg)
{
    struct batch *batch = arg;
    (void)submit_batch(batch);
    return job_meet(batch->meeting);
}

SCENARIO(lane_of_a_blocked_worker_is_stolen)
{
    paddock_pool *pool = scenario_pool("workers = %u\n", 2 + world_random(2));
    for (int round = 0; round < 2; round++) {
        struct counter meeting = {0};
        struct batch batch = {paddock_pool_group(pool, NULL), &meeting, some_fillers(), {0}};
        CHECK(!paddock_submit(batch.group, submit_and_meet, &batch));
        CHECK(!paddock_pool_wait(pool));
        CHECK(batch.filled.value == batch.fillers);
    }
    CHECK(!paddock_pool_free(pool));
}

static void *submit_pair(void *batch)
{
    (void)submit_batch(batch);
    return submit_batch(batch);
}

/* Two jobs that cannot meet until the reload has raised the cap, or added a worker. */
SCENARIO(reload_strands_no_job)
{
    static const char format[] = "workers = %u\n[group a]\nconcurrency = 2\n";
    paddock_pool *pool = scenario_pool(format, 3U);
    struct counter held = {0};
    struct counter meeting = {0};
    struct batch batch = {paddock_pool_group(pool, "a"), &meeting, 0, {0}};
    CHECK(!paddock_submit(batch.group, job_meet, &held));
    if (world_random(2))
        scenario_reload(pool, format, 1 + world_random(2));
    unsigned producer = world_start(submit_pair, &batch);
    scenario_reload(pool, "workers = 3\n[group a]\n");
    counter_await(&meeting, 2);
    (void)counter_add(&held, 1);
    world_join(producer);
    CHECK(!paddock_pool_free(pool));
}

SCENARIO(groups_come_and_go_beside_work)
{
    paddock_pool *pool = scenario_pool("workers = 1\n");
    struct counter meeting = {0};
    struct batch batch = {paddock_pool_group(pool, NULL), &meeting, some_fillers(), {0}};
    unsigned producer = world_start(submit_batch, &batch);
    for (int round = 0; round < 2; round++) {
        paddock_group *group = NULL;
        paddock_group_settings settings = {
            .name = "a", .dedicated = 1, .shared = world_random(2) ? PADDOCK_YES : PADDOCK_NO};
        CHECK(!paddock_group_new(&group, pool, &settings, NULL));
        CHECK(!paddock_submit(group, job_count, &meeting) && !paddock_group_free(group));
    }
    world_join(producer);
    CHECK(!paddock_pool_free(pool) && meeting.value == 3);
}

static void *pump(void *pool)
{
    CHECK(paddock_pool_pump(pool, 1) >= 0);
    return NULL;
}

static int count_plainly(void *count)
{
    ++*(int *)count;
    return 0;
}

SCENARIO(serial_group_passes_between_threads_with_its_memory)
{
    paddock_pool *pool = scenario_pool("workers = 2\n[group a]\nconcurrency = 1\n");
    int count = 0;
    unsigned pumper = world_start(pump, pool);
    for (int job = 0; job < 4; job++) {
        CHECK(!paddock_submit(paddock_pool_group(pool, "a"), count_plainly, &count));
        scenario_dawdle();
    }
    CHECK(!paddock_pool_wait(pool));
    CHECK(count == 4);
    world_join(pumper);
    CHECK(!paddock_pool_free(pool));
}
