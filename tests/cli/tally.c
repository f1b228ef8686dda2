/* The arithmetic behind the table of `paddock run`. */
#include "base/cpuset.h"
#include "cli/run_tally.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static struct tally tally;

static void assert_near(double got, double wanted, double fraction)
{
    if (!(fabs(got - wanted) <= fraction * wanted))
        fail_msg("got %g, expected %g", got, wanted);
}

TEST(a_delay_of_any_size_is_kept_to_within_2_percent)
{
    for (uint64_t delay = 0; delay < UINT64_MAX / 2; delay += delay / 7 + 1) {
        memset(&tally, 0, sizeof tally);
        tally_add_delay(&tally, delay);
        assert_near(tally_percentile(&tally, 0.5), (double)delay, 0.02);
    }
    tally_add_delay(&tally, UINT64_MAX);
    assert_near(tally_percentile(&tally, 1), (double)UINT64_MAX, 0.02);
}

TEST(a_percentile_is_the_delay_that_so_many_jobs_did_not_exceed)
{
    memset(&tally, 0, sizeof tally);
    assert_true(tally_percentile(&tally, 0.5) < 0);
    for (int job = 0; job < 99; job++)
        tally_add_delay(&tally, job < 50 ? 1000 : 2000);
    tally_add_delay(&tally, 1000000);
    assert_near(tally_percentile(&tally, 0.5), 1000, 0.02);
    assert_near(tally_percentile(&tally, 0.99), 2000, 0.02);
    tally_add_delay(&tally, 1000000);
    assert_near(tally_percentile(&tally, 0.99), 1000000, 0.02);
}

TEST(the_cpus_are_those_that_jobs_were_seen_on)
{
    static const int seen[] = {3, 31, 32, 3, 8191, -1};
    memset(&tally, 0, sizeof tally);
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        tally_add_cpu(&tally, seen[i]);
    paddock_cpuset cpus = tally_cpus(&tally);
    assert_string_equal(cpuset_brief(&cpus).text, "3,31-32,8191");
}

TEST(what_one_group_cannot_use_goes_to_the_others_by_weight)
{
    struct tally_claim claims[] = {{.weight = 8, .most = 10},
                                   {.weight = 4, .most = 30},
                                   {.weight = 3, .most = 100},
                                   {.weight = 1, .most = 100},
                                   {.weight = 9, .most = 0}};
    static const double wanted[] = {10, 30, 45, 15, 0};
    tally_divide(claims, COUNT_OF(claims), 100);
    for (size_t i = 0; i < COUNT_OF(claims); i++)
        assert_near(claims[i].gets, wanted[i], 1e-9);

    tally_divide(claims, COUNT_OF(claims), 1000);
    for (size_t i = 0; i < COUNT_OF(claims); i++)
        assert_near(claims[i].gets, claims[i].most, 1e-9);
}
