/* The fairness decisions on their own, without threads. */
#include "sched/share.h"
#include "support/all.h"

enum { MOST_GROUPS = 64 };

struct contest {
    struct share_candidate candidates[MOST_GROUPS];
    int64_t credits[MOST_GROUPS];
    size_t count;
    unsigned total;
};

static void enter(struct contest *contest, unsigned weight)
{
    size_t i = contest->count++;
    contest->candidates[i] =
        (struct share_candidate){.credit = &contest->credits[i], .serial = i, .weight = weight};
    contest->total += weight;
}

static void charge(struct contest *contest, size_t picked, uint64_t cost)
{
    contest->candidates[picked].cost = cost;
    share_charge(contest->candidates, contest->count);
}

TEST(one_round_gives_each_group_exactly_its_weight_and_leaves_no_credit)
{
    for (unsigned seed = 0; seed < 50; seed++) {
        struct random random = random_seeded(seed);
        struct contest contest = {0};
        unsigned picks[MOST_GROUPS] = {0};
        for (unsigned groups = 2 + random_below(&random, MOST_GROUPS - 1); groups > 0; groups--)
            enter(&contest, 1 + random_below(&random, 40));
        for (unsigned turn = 0; turn < contest.total; turn++) {
            size_t picked = share_pick(contest.candidates, contest.count);
            charge(&contest, picked, 1);
            picks[picked]++;
        }
        for (size_t i = 0; i < contest.count; i++) {
            assert_int_equal(picks[i], contest.candidates[i].weight);
            assert_int_equal(contest.credits[i], 0);
        }
    }
}

TEST(turns_of_any_cost_divide_the_total_by_weight)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        struct random random = random_seeded(seed);
        struct contest contest = {0};
        unsigned longest[4];
        double spent[4] = {0};
        double all = 0;
        for (size_t i = 0; i < 4; i++) {
            enter(&contest, 1 + random_below(&random, 8192));
            longest[i] = 100U << random_below(&random, 7);
        }
        while (all < 1e7) {
            size_t picked = share_pick(contest.candidates, contest.count);
            unsigned cost = 1 + random_below(&random, longest[picked]);
            charge(&contest, picked, cost);
            spent[picked] += cost;
            all += cost;
        }
        for (size_t i = 0; i < 4; i++)
            assert_float_equal((float)(spent[i] / all),
                               (float)contest.candidates[i].weight / (float)contest.total, 0.002F);
    }
}

TEST(a_tie_goes_to_the_favoured_group_and_then_the_older_but_a_lead_beats_both)
{
    struct contest contest = {0};
    for (int i = 0; i < 3; i++)
        enter(&contest, 5);
    contest.candidates[0].serial = 9;
    assert_int_equal(share_pick(contest.candidates, 3), 1);
    contest.candidates[2].favoured = true;
    assert_int_equal(share_pick(contest.candidates, 3), 2);
    contest.credits[0] = 1;
    assert_int_equal(share_pick(contest.candidates, 3), 0);
}

TEST(a_turn_of_days_among_the_largest_weights_overflows_nothing)
{
    struct contest contest = {0};
    while (contest.count < MOST_GROUPS)
        enter(&contest, 8192);
    charge(&contest, 0, UINT64_MAX);
    assert_true(contest.credits[0] < 0 && contest.credits[1] > 0);
    assert_int_equal(share_rejoin(-1, 8192, PADDOCK_SHARE_TIME, UINT64_MAX), 0);
}

TEST(a_group_that_returns_brings_no_credit_and_by_time_keeps_what_debt_it_has_not_sat_out)
{
    assert_int_equal(share_rejoin(500, 2, PADDOCK_SHARE_JOBS, 10), 0);
    assert_int_equal(share_rejoin(500, 2, PADDOCK_SHARE_TIME, 10), 0);
    assert_int_equal(share_rejoin(-500, 2, PADDOCK_SHARE_TIME, 100), -300);
    assert_int_equal(share_rejoin(-500, 2, PADDOCK_SHARE_TIME, 1000), 0);
}

TEST(turns_grow_by_steps_while_jobs_are_short_and_shrink_at_once_when_they_are_long)
{
    unsigned quantum = share_quantum(1, 1, 0);
    assert_in_range(quantum, 2, 8);
    for (int turn = 0; turn < 10; turn++)
        quantum = share_quantum(quantum, quantum, 10 * (uint64_t)quantum);
    assert_int_equal(quantum, SHARE_MOST_JOBS);
    assert_int_equal(share_quantum(quantum, 3, 3 * MILLISECOND), 1);
}

TEST(one_worker_among_few_groups_goes_job_by_job_and_no_turn_passes_the_most)
{
    for (size_t groups = 2; groups <= SHARE_EXACT_GROUPS; groups++)
        assert_int_equal(share_turn_limit(groups, 1, true), 1);
    for (size_t groups = 1; groups <= 8192; groups *= 2)
        assert_in_range(share_turn_limit(groups, 256, false), 2, SHARE_MOST_JOBS);
}

TEST(the_most_urgent_level_goes_first_and_each_lower_one_gets_a_pick_in_thirty_two)
{
    static const enum paddock_urgency falling[] = {PADDOCK_CRITICAL, PADDOCK_NORMAL,
                                                   PADDOCK_BACKGROUND};
    for (unsigned ready = 1; ready < 1U << SHARE_LEVELS; ready++) {
        unsigned passed[SHARE_LEVELS] = {0};
        unsigned last[SHARE_LEVELS] = {0};
        unsigned top_picks = 0;
        size_t top = 0;
        while (!(ready >> falling[top] & 1))
            top++;
        for (unsigned turn = 1; turn <= 3200; turn++) {
            enum paddock_urgency picked = share_pick_urgency(ready, passed);
            assert_true(ready >> picked & 1);
            top_picks += picked == falling[top];
            last[picked] = turn;
            for (unsigned level = 0; level < SHARE_LEVELS; level++)
                assert_true(!(ready >> level & 1) || turn - last[level] < 32);
        }
        assert_true(top_picks >= 2900);
    }
}
