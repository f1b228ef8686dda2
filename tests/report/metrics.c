/* The counters as Prometheus text. */
#include "report/reports.h"
#include "support/fake.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OF_G "{context=\"0\",group=\"g\"}"

static char *metrics_of(paddock_pool *pool)
{
    return report_text(paddock_pool_write_metrics, pool);
}

/* The value of a series that must be there exactly once. */
PRINTF_LIKE(2) static double sample(const char *metrics, const char *format, ...)
{
    char series[200], line[sizeof series + 16];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(series, sizeof series, format, arguments);
    va_end(arguments);
    snprintf(line, sizeof line, "\npaddock_%s ", series);
    assert_contains(metrics, line);
    const char *found = strstr(metrics, line) + strlen(line);
    assert_null(strstr(found, line));
    char *end;
    double value = strtod(found, &end);
    assert_int_equal(*end, '\n');
    return value;
}

static uint64_t nanoseconds(double seconds)
{
    return (uint64_t)llround(seconds * 1e9);
}

/* Leaves a different count of every outcome in the group g, so that no two can be mistaken. */
static paddock_pool *pool_with_a_past(struct fake *fake)
{
    fake_set_quota(fake, 2.5);
    paddock_pool *pool = pool_with(fake_options(fake), "[pool]\nworkers = 1\n"
                                                       "[group g]\ncpus = 1\nstrength = required\n"
                                                       "[group own]\ndedicated = 2\nshared = no\n");
    paddock_group *group = group_named(pool, "g");
    submit_many(group, job_nothing, NULL, 200);
    submit_many(group, job_return, JOB_CODE(1), 7);
    for (int i = 0; i < 5; i++)
        paddock_task_submit(NULL, group, job_nothing, NULL, &(paddock_task_options){.deadline = 1});
    paddock_pool_wait(pool);
    fake_set_fault(fake, FAKE_UNREADABLE);
    submit_many(group, job_nothing, NULL, 3);
    paddock_pool_wait(pool);
    fake_set_fault(fake, FAKE_WORKS);
    assert_ok(paddock_group_close(group));
    for (int i = 0; i < 4; i++)
        assert_int_equal(paddock_submit(group, job_nothing, NULL), -ESHUTDOWN);
    return pool;
}

TEST(the_metrics_have_every_counter_of_a_group)
{
    struct fake *fake = fake_new(FAKE_FLAT(6));
    paddock_pool *pool = pool_with_a_past(fake);
    assert_ok(paddock_pool_close(pool));
    assert_ok(paddock_pool_join(pool));
    paddock_status status = status_of(group_named(pool, "g"));
    char *metrics = metrics_of(pool);
    assert_int_equal(sample(metrics, "group_submitted_total" OF_G), 215);
    assert_int_equal(sample(metrics, "group_succeeded_total" OF_G), 200);
    assert_int_equal(sample(metrics, "group_failed_total" OF_G), 7);
    assert_int_equal(sample(metrics, "group_cancelled_total" OF_G), 5);
    assert_int_equal(sample(metrics, "group_rejected_total" OF_G), 4);
    assert_int_equal(sample(metrics, "group_refused_total" OF_G), 3);
    assert_int_equal(sample(metrics, "group_binds_total" OF_G), status.binds);
    assert_int_equal(sample(metrics, "group_placement_failures_total" OF_G), 3);
    assert_int_equal(nanoseconds(sample(metrics, "group_busy_seconds_total" OF_G)), status.busy);
    free(metrics);
    paddock_pool_free(pool);
    fake_free(fake);
}

TEST(the_metrics_have_the_figures_of_the_pool)
{
    struct fake *fake = fake_new(FAKE_FLAT(6));
    paddock_pool *pool = pool_with_a_past(fake);
    fake_set_cpus(fake, "0-4");
    assert_ok(paddock_pool_refresh(pool, NULL));
    paddock_summary summary = summary_of(pool);
    char *metrics = metrics_of(pool);
    assert_int_equal(sample(metrics, "workers"), 1);
    assert_int_equal(sample(metrics, "dedicated_workers"), 2);
    assert_int_equal(sample(metrics, "eligible_cpus"), 5);
    assert_contains(metrics, "\npaddock_quota_cpus 2.5\n");
    assert_int_equal(sample(metrics, "pacing"), 1);
    assert_int_equal(sample(metrics, "changes_total"), 1);
    assert_int_equal(nanoseconds(sample(metrics, "paced_seconds_total")), summary.paced);
    assert_int_equal(sample(metrics, "periods_total"), summary.periods);
    assert_int_equal(sample(metrics, "throttled_periods_total"), summary.throttled);
    free(metrics);
    paddock_pool_free(pool);
    fake_free(fake);
}

TEST(the_metrics_show_a_stuck_job_and_the_queue_behind_it)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group g]\n");
    paddock_group *group = group_named(pool, "g");
    struct hold hold = {0};
    hold_workers(&hold, group, 1);
    submit_many(group, job_nothing, NULL, 9);
    AWAIT(status_of(group).oldest_age > 0);
    uint64_t younger = status_of(group).oldest_age;
    char *metrics = metrics_of(pool);
    assert_in_range(nanoseconds(sample(metrics, "group_oldest_running_seconds" OF_G)), younger,
                    status_of(group).oldest_age);
    assert_int_equal(sample(metrics, "group_running_jobs" OF_G), 1);
    assert_int_equal(sample(metrics, "group_queued_jobs" OF_G), 9);
    free(metrics);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
}

TEST(the_delay_histogram_is_cumulative_and_in_seconds)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n[group g]\n");
    paddock_group *group = group_named(pool, "g");
    for (uint64_t delay = 0; delay < 3000000; delay += 1000000) {
        submit_many(group, job_nothing, NULL, 500);
        let_pass(delay);
        assert_ok(paddock_pool_wait(pool));
    }
    paddock_status status = status_of(group);
    char *metrics = metrics_of(pool);
    uint64_t count = 0;
    for (int bucket = 0; bucket < PADDOCK_DELAY_BUCKETS; bucket++) {
        char bound[16] = "+Inf";
        if (bucket + 1 < PADDOCK_DELAY_BUCKETS)
            snprintf(bound, sizeof bound, "%.6f", ldexp(1e-6, bucket));
        count += status.delays[bucket];
        assert_int_equal(sample(metrics,
                                "group_delay_seconds_bucket{context=\"0\",group=\"g\",le=\"%s\"}",
                                bound),
                         count);
    }
    assert_true(count > 0);
    assert_int_equal(sample(metrics, "group_delay_seconds_count" OF_G), count);
    assert_int_equal(nanoseconds(sample(metrics, "group_delay_seconds_sum" OF_G)),
                     status.delay_sum);
    free(metrics);
    assert_ok(paddock_pool_free(pool));
}

TEST(groups_of_one_name_in_many_contexts_are_told_apart)
{
    enum { CONTEXTS = 40 };
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group g]\n");
    paddock_context *contexts[CONTEXTS];
    paddock_group *groups[CONTEXTS];
    for (size_t i = 0; i < CONTEXTS; i++) {
        assert_ok(paddock_context_new(&contexts[i], pool, NULL, NULL));
        assert_ok(paddock_context_group_new(&groups[i], contexts[i],
                                            &(paddock_group_settings){.name = "g"}, NULL));
        submit_many(groups[i], job_nothing, NULL, i + 1);
    }
    char *metrics = metrics_of(pool);
    assert_int_equal(sample(metrics, "group_submitted_total" OF_G), 0);
    for (size_t i = 0; i < CONTEXTS; i++) {
        assert_int_equal(sample(metrics, "group_submitted_total{context=\"%u\",group=\"g\"}",
                                status_of(groups[i]).context),
                         i + 1);
        assert_ok(paddock_context_free(contexts[i]));
    }
    free(metrics);
    assert_ok(paddock_pool_free(pool));
}

TEST(an_awkward_label_comes_out_intact_in_the_metrics)
{
    static const char escaped[] =
        "say \\\"gr\xC3\xBC\xC3\x9F\\\" \\\\n\\n\t\x01 \xE6\x97\xA5 \xF0\x9F\x90\x8E},{\\\\";
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    start_with_capacity(pool, 0);
    for (int i = 0; i < 3; i++)
        run_labelled(group_named(pool, NULL), label_of(pool, AWKWARD_LABEL));
    label_of(pool, "unused");
    char *metrics = metrics_of(pool);
    assert_int_equal(sample(metrics, "label_runs_total{label=\"%s\"}", escaped), 3);
    assert_true(sample(metrics, "label_busy_seconds_total{label=\"%s\"}", escaped) >= 0);
    assert_int_equal(sample(metrics, "label_runs_total{label=\"unused\"}"), 0);
    assert_int_equal(sample(metrics, "profiling"), 1);
    assert_true(sample(metrics, "profile_dropped_events") >= 3);
    free(metrics);
    assert_ok(paddock_pool_free(pool));
}

TEST(promtool_accepts_the_metrics)
{
    struct fake *fake = fake_new(FAKE_FLAT(6));
    paddock_pool *pool = pool_with_a_past(fake);
    assert_ok(paddock_profile_start(pool, NULL));
    static const char *const labels[] = {AWKWARD_LABEL, "\xFF", "\xFE", "\r\n# HELP", ""};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        run_labelled(group_named(pool, NULL), label_of(pool, labels[i]));
    char *metrics = metrics_of(pool);
    int status = run_program((const char *[]){"promtool", "check", "metrics", NULL}, metrics);
    free(metrics);
    paddock_pool_free(pool);
    fake_free(fake);
    if (status < 0)
        skip();
    assert_int_equal(status, 0);
}

TEST(the_metrics_are_the_same_in_any_locale)
{
    struct fake *fake = fake_new(FAKE_FLAT(6));
    paddock_pool *pool = pool_with_a_past(fake);
    assert_ok(paddock_pool_close(pool));
    assert_ok(paddock_pool_join(pool));
    char *local = report_text_with_commas(paddock_pool_write_metrics, pool);
    char *plain = metrics_of(pool);
    assert_string_equal(local, plain);
    free(local);
    free(plain);
    paddock_pool_free(pool);
    fake_free(fake);
}

/* A stream that takes nothing until the pool has made a group and run a job in it. */
static ssize_t write_after_work(void *pool, const char *bytes, size_t size)
{
    (void)bytes;
    paddock_group *group = group_made(pool, (paddock_group_settings){.name = "meanwhile"});
    run_job(group, job_nothing, NULL);
    assert_ok(paddock_group_free(group));
    return (ssize_t)size;
}

TEST(a_stream_that_blocks_does_not_stall_the_pool)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    assert_ok(paddock_profile_start(pool, NULL));
    FILE *out = fopencookie(pool, "w", (cookie_io_functions_t){.write = write_after_work});
    char buffer[1024];
    assert_ok(setvbuf(out, buffer, _IOFBF, sizeof buffer));
    assert_ok(paddock_pool_write_metrics(pool, out));
    assert_true(profile_of(pool).held > 0);
    assert_ok(paddock_profile_write_trace(pool, out));
    assert_ok(fclose(out));
    assert_ok(paddock_pool_free(pool));
}

TEST(metrics_that_cannot_be_written_are_an_error)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    assert_int_equal(report_to_full_device(paddock_pool_write_metrics, pool), -EIO);
    assert_int_equal(report_to_full_device(paddock_pool_write_metrics, NULL), -EINVAL);
    assert_int_equal(paddock_pool_write_metrics(pool, NULL), -EINVAL);
    assert_ok(paddock_pool_free(pool));
}
