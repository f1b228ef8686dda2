/* Which group a shared worker serves next. */
#include "base/clock.h"
#include "base/futex.h"
#include "support/all.h"

enum { COUNTED_JOBS = 20000, LONGEST_TURN = 256 };

/* The order in which one worker serves backlogs of groups a and b. */
static void serve_backlogs(struct journal *journal, const char *groups, size_t a, size_t b)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 1\n%s", groups);
    struct hold hold = {0};
    hold_workers(&hold, group_named(rig.pool, NULL), 1);
    journal_submit(journal, group_named(rig.pool, "b"), 'b', b);
    journal_submit(journal, group_named(rig.pool, "a"), 'a', a);
    hold_release(&hold);
    rig_free(rig);
    assert_int_equal(strlen(journal->text), a + b);
}

static void assert_three_to_one(const char *groups)
{
    struct journal journal = {0};
    serve_backlogs(&journal, groups, 600, 200);
    for (size_t start = 0; start + 8 <= 800; start++) {
        unsigned a = 0;
        for (size_t i = 0; i < 8; i++)
            a += journal.text[start + i] == 'a';
        if (a != 6)
            fail_msg("jobs %zu on are %.8s", start, journal.text + start);
    }
    assert_null(strstr(journal.text, "bb"));
}

TEST(shares_of_three_and_one_give_six_and_two_of_every_eight_interleaved)
{
    assert_three_to_one("[group a]\nweight = 3\n[group b]\n");
}

TEST(a_share_is_the_weight_times_one_more_than_the_priority)
{
    assert_three_to_one("[group a]\npriority = 2\n[group b]\n");
    assert_three_to_one("[group a]\nweight = 6\npriority = 3\n[group b]\npriority = 7\n");
}

TEST(placement_never_overrides_a_share_on_one_worker)
{
    assert_three_to_one("[group a]\nweight = 3\nlocality = reuse\n[group b]\nlocality = spread\n");
    assert_three_to_one("[group a]\nweight = 3\ncpus = 0\n[group b]\ncpus = 1\n");
}

enum { LINEAGE_JOBS = 64 };

/* A group that never has more than one job ready, since each makes way for the next. */
struct lineage {
    paddock_group *group;
    char letter;
    char *order; /* of the first LINEAGE_JOBS jobs of all lineages */
};

static int note_turn(void *arg)
{
    const struct lineage *lineage = arg;
    size_t length = strlen(lineage->order);
    if (length < LINEAGE_JOBS)
        lineage->order[length] = lineage->letter;
    return 0;
}

static int pass_to_a_child(void *arg)
{
    const struct lineage *lineage = arg;
    if (strlen(lineage->order) == LINEAGE_JOBS)
        return 0;
    (void)note_turn(arg);
    return paddock_task_submit(NULL, lineage->group, pass_to_a_child, arg, NULL);
}

static void start_descendants(struct lineage *lineage)
{
    assert_ok(paddock_task_submit(NULL, lineage->group, pass_to_a_child, lineage, NULL));
}

static void start_chain(struct lineage *lineage)
{
    paddock_task last;
    for (size_t i = 0; i < LINEAGE_JOBS; i++)
        assert_ok(
            paddock_task_submit(&last, lineage->group, note_turn, lineage,
                                &(paddock_task_options){.after = &last, .after_count = i > 0}));
}

static void assert_lineages_three_to_one(void (*start)(struct lineage *lineage))
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\nweight = 3\n[group b]\n");
    char order[LINEAGE_JOBS + 1] = "";
    struct lineage a = {group_named(pool, "a"), 'a', order};
    struct lineage b = {group_named(pool, "b"), 'b', order};
    struct hold hold = {0};
    hold_workers(&hold, group_named(pool, NULL), 1);
    start(&a);
    start(&b);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    for (size_t i = 0; i < LINEAGE_JOBS; i += 8)
        assert_memory_equal(order + i, "aabaaaba", 8);
}

TEST(children_and_dependents_get_their_groups_share_and_no_more)
{
    assert_lineages_three_to_one(start_descendants);
    assert_lineages_three_to_one(start_chain);
}

TEST(a_tie_goes_to_the_group_that_the_worker_ran_last)
{
    struct journal journal = {0};
    serve_backlogs(&journal, "[group a]\n[group b]\n", 4, 4);
    assert_string_equal(journal.text, "abbaabba");
}

TEST(without_prefer_same_worker_a_tie_goes_to_the_older_group)
{
    struct journal journal = {0};
    serve_backlogs(
        &journal, "[group b]\nprefer_same_worker = no\n[group a]\nprefer_same_worker = no\n", 4, 4);
    assert_string_equal(journal.text, "babababa");
}

TEST(the_smallest_share_is_served_beside_the_largest)
{
    paddock_pool *pool =
        pool_from("[pool]\nworkers = 1\n[group a]\nweight = 1024\npriority = 7\n[group b]\n");
    paddock_group *a = group_named(pool, "a");
    struct hold start = {0};
    struct hold served = {0};
    hold_workers(&start, group_named(pool, NULL), 1);
    submit_many(a, job_nothing, NULL, 10000);
    assert_ok(paddock_submit(group_named(pool, "b"), hold_job, &served));
    hold_release(&start);
    latch_await(&served.entered, 1);
    assert_in_range(status_of(a).succeeded, 1, 8192);
    hold_release(&served);
    assert_ok(paddock_pool_free(pool));
}

struct entrant {
    atomic_uint *tickets;
    atomic_uint early; /* jobs among the first COUNTED_JOBS */
};

static int take_ticket(void *arg)
{
    struct entrant *entrant = arg;
    if (atomic_fetch_add(entrant->tickets, 1) < COUNTED_JOBS)
        atomic_fetch_add(&entrant->early, 1);
    return 0;
}

static void assert_shares(unsigned workers, const unsigned *weights, size_t count)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = %u\n", workers);
    struct entrant *entrants = calloc(count, sizeof *entrants);
    atomic_uint tickets = 0;
    struct hold hold = {0};
    unsigned total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    hold_workers(&hold, group_named(pool, NULL), workers);
    for (size_t i = 0; i < count; i++) {
        paddock_group_settings settings = {.weight = weights[i]};
        snprintf(settings.name, sizeof settings.name, "g%zu", i);
        entrants[i].tickets = &tickets;
        submit_many(group_made(pool, settings), take_ticket, &entrants[i],
                    2 * COUNTED_JOBS * weights[i] / total);
    }
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    for (size_t i = 0; i < count; i++) {
        double points = 100.0 * entrants[i].early / COUNTED_JOBS;
        assert_float_equal((float)points, (float)(100.0 * weights[i] / total), 2);
    }
    free(entrants);
}

TEST(several_workers_keep_shares_within_two_points_over_twenty_thousand_jobs)
{
    assert_shares(2, (const unsigned[]){3, 1}, 2);
    assert_shares(8, (const unsigned[]){8, 4, 2, 1, 1}, 5);
    assert_shares(3, (const unsigned[]){1000, 700, 50}, 3);
}

TEST(shares_hold_among_a_hundred_groups)
{
    unsigned weights[100];
    for (size_t i = 0; i < COUNT_OF(weights); i++)
        weights[i] = i % 33 == 0 ? 40 : 1;
    assert_shares(2, weights, COUNT_OF(weights));
}

/* A worker may finish a turn of a's short jobs first. From then until b runs out, neither may have
 * more than two turns in a row. */
static void assert_even(const char *text, size_t turn)
{
    const char *first = strchr(text, 'b');
    assert_in_range(first - text, 0, LONGEST_TURN);
    for (size_t run; first < strrchr(text, 'b'); first += run) {
        run = strspn(first, *first == 'a' ? "a" : "b");
        if (run > 2 * turn)
            fail_msg("equal shares gave %s", text);
    }
}

TEST(an_empty_group_banks_no_credit)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\n[group b]\n");
    paddock_group *a = group_named(pool, "a");
    struct journal journal = {0};
    struct hold hold = {0};
    run_job(group_named(pool, "b"), job_nothing, NULL);
    submit_many(a, job_nothing, NULL, 1000);
    hold_workers(&hold, a, 1);
    journal_submit(&journal, a, 'a', 700);
    journal_submit(&journal, group_named(pool, "b"), 'b', 20);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    assert_even(journal.text, 1);
}

TEST(a_backlog_of_short_jobs_does_not_shut_out_a_group_that_arrives_later)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\n[group b]\n");
    paddock_group *a = group_named(pool, "a");
    struct journal journal = {0};
    struct hold start = {0};
    struct hold middle = {0};
    hold_workers(&start, a, 1);
    submit_many(a, job_nothing, NULL, 5000);
    assert_ok(paddock_submit(a, hold_job, &middle));
    journal_submit(&journal, a, 'a', 700);
    hold_release(&start);
    latch_await(&middle.entered, 1);
    journal_submit(&journal, group_named(pool, "b"), 'b', 100);
    hold_release(&middle);
    assert_ok(paddock_pool_free(pool));
    assert_even(journal.text, 1);
}

TEST(a_capped_group_banks_no_credit)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group default]\nweight = 1024\n"
                                   "[group a]\n[group b]\nconcurrency = 1\n");
    paddock_group *a = group_named(pool, "a");
    paddock_group *b = group_named(pool, "b");
    struct journal journal = {0};
    struct hold in_a = {0};
    struct hold in_b = {0};
    struct hold aside = {0};
    hold_workers(&in_b, b, 1);
    journal_submit(&journal, b, 'b', 300);
    submit_many(a, job_nothing, NULL, 1000);
    hold_workers(&in_a, a, 1);
    journal_submit(&journal, a, 'a', 700);

    /* The first worker steps aside, so the one that saw b capped serves both backlogs. */
    assert_ok(paddock_submit(group_named(pool, NULL), hold_job, &aside));
    hold_release(&in_b);
    latch_await(&aside.entered, 1);
    hold_release(&in_a);
    assert_ok(paddock_group_wait(a));
    assert_ok(paddock_group_wait(b));
    hold_release(&aside);
    assert_ok(paddock_pool_free(pool));
    assert_even(journal.text, LONGEST_TURN / 2);
}

enum { RELAYED_JOBS = 2000 };

struct runner {
    struct latch *starts;
    atomic_uint early; /* jobs among the first RELAYED_JOBS */
};

/* Ends only after the next job has started, so two workers pick in turn, whatever the kernel does.
 * It is long enough to be a turn by itself. */
static int run_a_leg(void *arg)
{
    struct runner *runner = arg;
    (void)burn_job(JOB_CODE(20));
    unsigned leg = latch_raise(runner->starts);
    if (leg >= RELAYED_JOBS)
        return 0;
    atomic_fetch_add(&runner->early, 1);
    latch_await(runner->starts, leg + 2);
    return 0;
}

TEST(a_serial_group_gets_its_share_although_it_is_often_at_its_cap)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group a]\nweight = 2\nconcurrency = 1\n"
                                   "[group b]\nweight = 3\n[group c]\nweight = 3\n");
    struct latch starts = {0};
    struct runner serial = {.starts = &starts};
    struct runner others = {.starts = &starts};
    struct hold hold = {0};
    hold_workers(&hold, group_named(pool, NULL), 2);
    submit_many(group_named(pool, "a"), run_a_leg, &serial, RELAYED_JOBS);
    submit_many(group_named(pool, "b"), run_a_leg, &others, RELAYED_JOBS);
    submit_many(group_named(pool, "c"), run_a_leg, &others, RELAYED_JOBS);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    assert_in_range(serial.early, RELAYED_JOBS * 23 / 100, RELAYED_JOBS * 27 / 100);
}

/* How many jobs of 25 microseconds one worker runs beside ten that take forty times as long. */
static uint64_t short_jobs_beside_ten_long_ones(const char *share)
{
    paddock_pool *pool =
        pool_from("[pool]\nworkers = 1\nshare = %s\n[group a]\n[group b]\n", share);
    paddock_group *slow = group_named(pool, "a");
    paddock_group *quick = group_named(pool, "b");
    struct hold start = {0};
    struct hold end = {0};
    hold_workers(&start, group_named(pool, NULL), 1);
    submit_many(slow, burn_job, JOB_CODE(1000), 10);
    assert_ok(paddock_submit(slow, hold_job, &end));
    submit_many(quick, burn_job, JOB_CODE(25), 2000);
    hold_release(&start);
    latch_await(&end.entered, 1);
    uint64_t count = status_of(quick).succeeded;
    assert_ok(paddock_pool_cancel(pool));
    hold_release(&end);
    assert_ok(paddock_pool_free(pool));
    return count;
}

TEST(with_time_shares_long_jobs_gain_nothing)
{
    assert_in_range(short_jobs_beside_ten_long_ones("jobs"), 9, 12);
    /* The time that a worker spends preempted is charged to whichever group it was serving, so
     * one undisturbed round is the proof. */
    uint64_t count = 0;
    for (int round = 0; round < 50 && (count < 150 || count > 1000); round++)
        count = short_jobs_beside_ten_long_ones("time");
    assert_in_range(count, 150, 1000);
}

static const paddock_provider *prompt_kernel;
static atomic_bool cpu_is_crowded;

/* A thread that is moved sleeps until its new CPU has room for it. */
static int set_mask_in_a_crowd(void *data, int thread, const paddock_cpuset *mask)
{
    if (atomic_exchange(&cpu_is_crowded, false))
        futex_nap(200 * MILLISECOND);
    return prompt_kernel->set_mask(data, thread, mask);
}

TEST(with_time_shares_a_group_is_not_charged_for_waiting_to_be_moved)
{
    struct fake *fake = fake_new(FAKE_FLAT(2));
    prompt_kernel = fake_options(fake).provider;
    paddock_provider provider = *prompt_kernel;
    provider.set_mask = set_mask_in_a_crowd;
    paddock_pool *pool =
        pool_with((paddock_pool_options){.provider = &provider},
                  "[pool]\nworkers = 1\nshare = time\n[group placed]\ncpus = 1\n[group rival]\n");
    paddock_group *placed = group_named(pool, "placed");
    paddock_group *rival = group_named(pool, "rival");
    struct hold start = {0};
    struct hold end = {0};
    hold_workers(&start, group_named(pool, NULL), 1);
    submit_many(placed, burn_job, JOB_CODE(1000), 3);
    assert_ok(paddock_submit(placed, hold_job, &end));
    submit_many(rival, burn_job, JOB_CODE(1000), 150);
    cpu_is_crowded = true;
    hold_release(&start);
    latch_await(&end.entered, 1);
    uint64_t rivals_first = status_of(rival).succeeded;
    assert_ok(paddock_pool_cancel(pool));
    hold_release(&end);
    assert_ok(paddock_pool_free(pool));
    fake_free(fake);
    assert_false(cpu_is_crowded);
    assert_in_range(rivals_first, 0, 149);
}
