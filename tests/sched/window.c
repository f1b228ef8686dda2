/* The pacing decision on its own, against a simulated cgroup. */
#include "sched/window.h"
#include "support/all.h"

enum { STEPS_IN_PERIOD = 1000, PERIODS = 20, STEPS = STEPS_IN_PERIOD * PERIODS };

struct scene {
    uint64_t period;
    double quota;   /* in CPUs */
    unsigned cpus;  /* each runs paced work whenever it may */
    double others;  /* CPUs' worth that the rest of the cgroup uses */
    int idle_steps; /* before paced work arrives */
    int phase; /* the step at which the kernel starts a period and counts it; 0 if it does not */
};

/* Shares of one period's quota, and steps. */
struct outcome {
    double fullest_window, fullest_period, paced_mean;
    int first_hold, longest_hold, looks_while_held;
};

static struct outcome simulate(struct scene scene)
{
    struct window *window = calloc(1, sizeof *window);
    uint64_t *used = calloc(STEPS + 1, sizeof *used);
    struct window_limits limits = {.period = scene.period,
                                   .quota = (uint64_t)(scene.quota * (double)scene.period),
                                   .cpus = scene.cpus};
    struct window_verdict verdict = {0};
    struct outcome outcome = {.first_hold = STEPS};
    uint64_t step = scene.period / STEPS_IN_PERIOD;
    for (int i = 0, held = 0; i < STEPS; i++) {
        uint64_t now = 7 * SECOND + (uint64_t)i * step;
        bool busy = i >= scene.idle_steps;
        int begun = scene.phase ? (i + STEPS_IN_PERIOD - scene.phase) / STEPS_IN_PERIOD : 0;
        if (i == 0 || (busy && now >= verdict.until)) {
            outcome.looks_while_held += verdict.hold;
            verdict = window_decide(window, &limits,
                                    (struct period_look){now, used[i], (uint64_t)begun, 0});
        }
        double paced = busy && !verdict.hold ? scene.cpus - scene.others : 0;
        used[i + 1] = used[i] + (uint64_t)((paced + scene.others) * (double)step);

        uint64_t before = i < STEPS_IN_PERIOD ? 0 : used[i + 1 - STEPS_IN_PERIOD];
        double fullness = (double)(used[i + 1] - before) / (double)limits.quota;
        held = verdict.hold ? held + 1 : 0;
        if (fullness > outcome.fullest_window)
            outcome.fullest_window = fullness;
        if ((i + 1) % STEPS_IN_PERIOD == scene.phase && fullness > outcome.fullest_period)
            outcome.fullest_period = fullness;
        if (held > outcome.longest_hold)
            outcome.longest_hold = held;
        if (held && i < outcome.first_hold)
            outcome.first_hold = i;
        outcome.paced_mean += paced / scene.quota / (STEPS - scene.idle_steps);
    }
    free(used);
    free(window);
    return outcome;
}

static void assert_paced_well(struct scene scene, double least)
{
    struct outcome outcome = simulate(scene);
    double share = outcome.paced_mean + scene.others / scene.quota;
    if (outcome.fullest_window > 1 || share < least)
        fail_msg("%g of %u CPUs in %llu ms, others %g: fullest window %.3f, mean %.3f", scene.quota,
                 scene.cpus, (unsigned long long)(scene.period / MILLISECOND), scene.others,
                 outcome.fullest_window, share);
}

TEST(no_window_holds_more_than_the_quota_and_little_of_it_goes_unused)
{
    static const struct {
        double quota;
        unsigned cpus;
    } limits[] = {{0.5, 2}, {1, 2}, {1.5, 2}, {4, 8}, {100, 256}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        assert_paced_well(
            (struct scene){100 * MILLISECOND, limits[i].quota, limits[i].cpus, 0, 0, 0}, 0.9);
        assert_paced_well((struct scene){SECOND, limits[i].quota, limits[i].cpus, 0, 0, 0}, 0.9);
        assert_paced_well(
            (struct scene){10 * MILLISECOND, limits[i].quota, limits[i].cpus, 0, 0, 0}, 0.7);
    }
}

TEST(steady_use_by_the_rest_of_the_cgroup_is_left_its_room)
{
    assert_paced_well((struct scene){100 * MILLISECOND, 1, 2, 0.1, STEPS_IN_PERIOD, 0}, 0.85);
    assert_paced_well((struct scene){100 * MILLISECOND, 1, 2, 0.5, STEPS_IN_PERIOD, 0}, 0.85);
    assert_paced_well((struct scene){100 * MILLISECOND, 4, 8, 3, STEPS_IN_PERIOD, 0}, 0.85);
}

TEST(in_step_with_the_kernels_periods_more_is_used_and_none_is_overspent)
{
    static const struct scene scenes[] = {{.quota = 0.5, .cpus = 2, .others = 0.07},
                                          {.quota = 1.5, .cpus = 2, .others = 0.5},
                                          {.quota = 2, .cpus = 4}};
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        for (int phase = 1; phase < STEPS_IN_PERIOD; phase += 111) {
            struct scene scene = scenes[i];
            scene.period = 100 * MILLISECOND;
            scene.idle_steps = STEPS_IN_PERIOD;
            scene.phase = phase;
            struct outcome outcome = simulate(scene);
            double share = outcome.paced_mean + scene.others / scene.quota;
            if (outcome.fullest_period > 1 || share < 0.94 ||
                outcome.looks_while_held > 8 * PERIODS)
                fail_msg("quota %g, phase %d: fullest period %.3f, mean %.3f, %d looks",
                         scene.quota, phase, outcome.fullest_period, share,
                         outcome.looks_while_held);
        }
    }
}

TEST(a_small_quota_on_a_large_machine_keeps_a_margin_only_for_the_cpus_that_it_can_use)
{
    struct window *window = calloc(1, sizeof *window);
    struct window_limits limits = {100 * MILLISECOND, 100 * MILLISECOND, 256, 0};
    assert_false(window_decide(window, &limits, (struct period_look){SECOND, 0, 0, 0}).hold);
    struct period_look look = {SECOND + 90 * MILLISECOND, 90 * MILLISECOND, 0, 0};
    assert_false(window_decide(window, &limits, look).hold);
    look.used = 99 * MILLISECOND;
    assert_true(window_decide(window, &limits, look).hold);
    free(window);
}

TEST(a_burst_runs_unheld_until_it_has_used_nearly_the_whole_quota)
{
    for (int idle = 0; idle <= 5 * STEPS_IN_PERIOD; idle += 5 * STEPS_IN_PERIOD / 2) {
        struct outcome outcome = simulate((struct scene){100 * MILLISECOND, 1, 2, 0, idle, 0});
        assert_in_range(outcome.first_hold - idle, STEPS_IN_PERIOD * 45 / 100, STEPS_IN_PERIOD / 2);
        assert_true(outcome.fullest_window <= 1);
    }
}

TEST(cpus_that_cannot_outrun_the_quota_are_never_held)
{
    assert_int_equal(simulate((struct scene){100 * MILLISECOND, 2, 2, 0, 0, 0}).longest_hold, 0);
}

TEST(paced_work_keeps_some_progress_when_others_use_the_whole_quota)
{
    struct outcome outcome = simulate((struct scene){100 * MILLISECOND, 1, 2, 1, 0, 0});
    assert_in_range(outcome.longest_hold, 1, 2 * STEPS_IN_PERIOD);
    assert_true(outcome.paced_mean > 0.005 && outcome.paced_mean < 0.1);
}

TEST(a_counter_that_steps_back_holds_nothing)
{
    struct window *window = calloc(1, sizeof *window);
    struct window_limits limits = {100 * MILLISECOND, 50 * MILLISECOND, 2, 0};
    assert_false(window_decide(window, &limits, (struct period_look){SECOND, SECOND, 0, 0}).hold);
    assert_false(window_decide(window, &limits, (struct period_look){SECOND + 1000, 5, 0, 0}).hold);
    free(window);
}

TEST(throttled_periods_bring_caution_up_to_a_limit_and_calm_ones_wear_it_off)
{
    struct period period = {0};
    struct period_look look = {.time = SECOND};
    for (; look.periods < 600; look.periods++, look.time += 100 * MILLISECOND) {
        double before = period.caution;
        look.throttled += look.periods >= 10 && look.periods < 100;
        period_observe(&period, look, false);
        assert_true(period.caution < 0.3);
        if (look.periods < 15)
            assert_int_equal(period.caution > before, look.periods >= 10);
    }
    assert_true(period.caution < 0.001);
}
