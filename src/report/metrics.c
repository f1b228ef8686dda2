/* Writes a pool's counters in Prometheus's text format.
 *
 * Everything is copied before the first byte is written, so a slow stream holds nothing of the
 * pool's, and only a failed write can leave half an answer. */
#include "paddock.h"
#include "report/print.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Decimal places. Prometheus wants seconds, and the counters hold nanoseconds. */
enum { WHOLE = 0, MILLIONTHS = 6, SECONDS = 9 };

struct snapshot {
    paddock_summary summary;
    paddock_profile_state profile;
    paddock_status *groups;
    size_t group_count;
    paddock_label_status *labels;
    size_t label_count;
};

/* A metric that is one uint64_t in the status of each group, or of each label. */
struct column {
    const char *name;
    size_t offset;
    int places;
    const char *help;
};

static const struct column group_columns[] = {
    {"group_submitted_total", offsetof(paddock_status, submitted), WHOLE, "Jobs accepted."},
    {"group_rejected_total", offsetof(paddock_status, rejected), WHOLE,
     "Jobs turned away when they were submitted."},
    {"group_queued_jobs", offsetof(paddock_status, queued), WHOLE,
     "Jobs accepted, unfinished and not running."},
    {"group_running_jobs", offsetof(paddock_status, running), WHOLE, "Jobs running."},
    {"group_succeeded_total", offsetof(paddock_status, succeeded), WHOLE, "Jobs that succeeded."},
    {"group_failed_total", offsetof(paddock_status, failed), WHOLE, "Jobs that failed."},
    {"group_cancelled_total", offsetof(paddock_status, cancelled), WHOLE,
     "Jobs that were cancelled or missed their deadline."},
    {"group_refused_total", offsetof(paddock_status, refused), WHOLE,
     "Jobs not run because a required placement could not be verified."},
    {"group_binds_total", offsetof(paddock_status, binds), WHOLE,
     "Times that a worker's CPU mask was set."},
    {"group_placement_failures_total", offsetof(paddock_status, placement_failures), WHOLE,
     "Times that a worker could not be placed."},
    {"group_busy_seconds_total", offsetof(paddock_status, busy), SECONDS,
     "Running time, summed over threads."},
    {"group_oldest_running_seconds", offsetof(paddock_status, oldest_age), SECONDS,
     "Age of the running job that started first."},
};

static const struct column label_columns[] = {
    {"label_runs_total", offsetof(paddock_label_status, runs), WHOLE,
     "Runs with this label while profiling was on."},
    {"label_busy_seconds_total", offsetof(paddock_label_status, busy), SECONDS,
     "Running time with this label while profiling was on."},
};

/* Groups can be made between counting and copying, so this repeats until all have fitted. */
static int copy_groups(paddock_pool *pool, struct snapshot *snapshot)
{
    for (size_t capacity = 16;; capacity = 2 * snapshot->group_count) {
        free(snapshot->groups);
        snapshot->groups = calloc(capacity, sizeof *snapshot->groups);
        if (!snapshot->groups)
            return -ENOMEM;
        int count = paddock_pool_statuses(pool, snapshot->groups, capacity);
        if (count < 0)
            return count;
        snapshot->group_count = (size_t)count;
        if (snapshot->group_count <= capacity)
            return 0;
    }
}

/* Labels are never removed. One that is added after the count waits for the next scrape. */
static int copy_labels(paddock_pool *pool, struct snapshot *snapshot)
{
    int count = paddock_profile_labels(pool, NULL, 0);
    if (count <= 0)
        return count;
    snapshot->label_count = (size_t)count;
    snapshot->labels = calloc(snapshot->label_count, sizeof *snapshot->labels);
    if (!snapshot->labels)
        return -ENOMEM;
    count = paddock_profile_labels(pool, snapshot->labels, snapshot->label_count);
    return count < 0 ? count : 0;
}

static int take_snapshot(paddock_pool *pool, struct snapshot *snapshot)
{
    int result = paddock_pool_summary(pool, &snapshot->summary);
    if (result == 0)
        result = paddock_profile_status(pool, &snapshot->profile);
    if (result == 0)
        result = copy_groups(pool, snapshot);
    return result == 0 ? copy_labels(pool, snapshot) : result;
}

static void write_heading(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP paddock_%s %s\n# TYPE paddock_%s %s\n", name, help, name, type);
}

/* By Prometheus's convention, the names of counters and no others end in _total. */
static const char *type_of(const char *name)
{
    return strstr(name, "_total") ? "counter" : "gauge";
}

static void write_value(FILE *out, uint64_t value, int places)
{
    fputc(' ', out);
    print_decimal(out, value, places);
    fputc('\n', out);
}

static void write_single(FILE *out, const char *name, uint64_t value, int places, const char *help)
{
    write_heading(out, name, type_of(name), help);
    fprintf(out, "paddock_%s", name);
    write_value(out, value, places);
}

static void write_pool(FILE *out, const struct snapshot *snapshot)
{
    const paddock_summary *pool = &snapshot->summary;
    write_single(out, "workers", pool->workers, WHOLE, "Shared workers.");
    write_single(out, "dedicated_workers", pool->dedicated, WHOLE, "Workers that serve one group.");
    write_single(out, "eligible_cpus", paddock_cpuset_count(&pool->cpus), WHOLE,
                 "CPUs that the pool may use.");
    write_single(out, "quota_cpus", (uint64_t)round(pool->quota * 1e6), MILLIONTHS,
                 "The cgroup's quota, in CPUs' worth of time; 0 for none.");
    write_single(out, "pacing", pool->pacing, WHOLE, "1 if pacing is in effect.");
    write_single(out, "paced_seconds_total", pool->paced, SECONDS,
                 "Time for which paced groups were held.");
    write_single(out, "periods_total", pool->periods, WHOLE, "Quota periods that have passed.");
    write_single(out, "throttled_periods_total", pool->throttled, WHOLE,
                 "Quota periods in which the kernel froze the cgroup.");
    write_single(out, "changes_total", pool->changes, WHOLE,
                 "Changes of CPUs or quota that the pool has followed.");
    write_single(out, "profiling", snapshot->profile.on, WHOLE, "1 if profiling is on.");
    write_single(out, "profile_dropped_events", snapshot->profile.dropped, WHOLE,
                 "Events dropped since profiling was last switched.");
}

/* Ends a sample whose list of labels is still open. */
static void write_cell(FILE *out, const struct column *column, const void *status)
{
    uint64_t value;
    memcpy(&value, (const char *)status + column->offset, sizeof value);
    fputc('}', out);
    write_value(out, value, column->places);
}

/* Leaves the list of labels open. */
static void begin_group_sample(FILE *out, const char *name, const paddock_status *group)
{
    fprintf(out, "paddock_%s{context=\"%u\",group=", name, group->context);
    print_quoted(out, group->name, PRINT_PROMETHEUS);
}

static void write_delays(FILE *out, const paddock_status *group)
{
    uint64_t count = 0;
    for (unsigned bucket = 0; bucket < PADDOCK_DELAY_BUCKETS; bucket++) {
        count += group->delays[bucket];
        begin_group_sample(out, "group_delay_seconds_bucket", group);
        fputs(",le=\"", out);
        if (bucket + 1 < PADDOCK_DELAY_BUCKETS)
            print_decimal(out, UINT64_C(1) << bucket, MILLIONTHS);
        else
            fputs("+Inf", out);
        fprintf(out, "\"} %" PRIu64 "\n", count);
    }
    begin_group_sample(out, "group_delay_seconds_sum", group);
    fputc('}', out);
    write_value(out, group->delay_sum, SECONDS);
    begin_group_sample(out, "group_delay_seconds_count", group);
    fprintf(out, "} %" PRIu64 "\n", count);
}

static void write_groups(FILE *out, const paddock_status *groups, size_t count)
{
    for (size_t index = 0; index < sizeof group_columns / sizeof *group_columns; index++) {
        const struct column *column = &group_columns[index];
        write_heading(out, column->name, type_of(column->name), column->help);
        for (size_t i = 0; i < count; i++) {
            begin_group_sample(out, column->name, &groups[i]);
            write_cell(out, column, &groups[i]);
        }
    }
    write_heading(out, "group_delay_seconds", "histogram",
                  "Time from ready to started, for a sample of jobs.");
    for (size_t i = 0; i < count; i++)
        write_delays(out, &groups[i]);
}

static void write_labels(FILE *out, const paddock_label_status *labels, size_t count)
{
    for (size_t index = 0; index < sizeof label_columns / sizeof *label_columns; index++) {
        const struct column *column = &label_columns[index];
        write_heading(out, column->name, type_of(column->name), column->help);
        for (size_t i = 0; i < count; i++) {
            fprintf(out, "paddock_%s{label=", column->name);
            print_quoted(out, labels[i].text, PRINT_PROMETHEUS);
            write_cell(out, column, &labels[i]);
        }
    }
}

int paddock_pool_write_metrics(paddock_pool *pool, FILE *out)
{
    struct snapshot snapshot = {0};
    int result = out ? take_snapshot(pool, &snapshot) : -EINVAL;
    if (result == 0) {
        write_pool(out, &snapshot);
        write_groups(out, snapshot.groups, snapshot.group_count);
        if (snapshot.label_count > 0)
            write_labels(out, snapshot.labels, snapshot.label_count);
        result = print_finish(out);
    }
    free(snapshot.groups);
    free(snapshot.labels);
    return result;
}
