/* What `paddock run` prints: the machine, its progress, and the result. */
#include "base/cpuset.h"
#include "cli/run.h"
#include "cli/table.h"
#include "config/quantity.h"
#include "config/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_CELLS = 12, MOST_LOADS_LISTED = 8 };

struct words {
    char text[64];
};

static double seconds(uint64_t time)
{
    return (double)time / QUANTITY_SECOND;
}

/* Three digits and a unit; "-" for a negative time. */
static struct words time_words(double time)
{
    static const char *const units[] = {"us", "ms", "s"};
    struct words words = {"-"};
    double value = time / 1000;
    size_t unit = 0;
    for (; value >= 999.5 && unit < 2; unit++)
        value /= 1000;
    if (time >= 0)
        (void)snprintf(words.text, sizeof words.text, "%.*f %s", value < 99.95 ? 1 : 0, value,
                       units[unit]);
    return words;
}

static struct words bar(double fraction)
{
    static const char *const eighths[] = {"·", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    bool unicode = cli_unicode();
    struct words words = {""};
    for (int cell = 0; cell < BAR_CELLS; cell++) {
        long filled = lround(8 * fmin(1, fmax(0, fraction * BAR_CELLS - cell)));
        const char *plain = filled >= 4 ? "#" : ".";
        text_append(words.text, sizeof words.text, "%s", unicode ? eighths[filled] : plain);
    }
    return words;
}

static void print_loads(const struct run *run)
{
    for (size_t i = 0; i < run->load_count && i < MOST_LOADS_LISTED; i++) {
        const struct run_load *load = &run->loads[i];
        printf("%-9s%s: ", i == 0 ? "Load" : "", load->group->name);
        if (load->rate > 0)
            printf("%.10g job%s a second", load->rate, load->rate == 1 ? "" : "s");
        else
            printf("a backlog of jobs");
        printf(", %s each\n", time_words((double)load->cost).text);
    }
    if (run->load_count > MOST_LOADS_LISTED)
        printf("%-9sand %zu more\n", "", run->load_count - MOST_LOADS_LISTED);
}

void run_print_start(const struct run *run)
{
    if (run->request->json)
        return;
    paddock_topology topology = {0};
    if (paddock_topology_read(&topology, NULL, NULL, NULL) == 0) {
        cli_draw_topology(&topology);
        paddock_topology_clear(&topology);
        (void)putchar('\n');
    }
    printf("Running %s for %g s\n\n", run->request->operand, seconds((uint64_t)run->duration));
    cli_print_pool(&run->summary);
    print_loads(run);
    (void)putchar('\n');
    (void)fflush(stdout);
}

static bool shows_progress(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void run_print_progress(const struct run *run, uint64_t now)
{
    if (!shows_progress())
        return;
    uint64_t jobs = 0;
    for (size_t i = 0; i < run->group_count; i++)
        jobs += run->groups[i].tally.jobs;
    double elapsed = seconds(now - run->start);
    double duration = seconds((uint64_t)run->duration);
    (void)fprintf(stderr, "\r%s  %.1f of %g s, %" PRIu64 " jobs\033[K",
                  bar(elapsed / duration).text, elapsed, duration, jobs);
}

void run_clear_progress(void)
{
    if (shows_progress())
        (void)fputs("\r\033[K", stderr);
}

static double jobs_a_second(const struct run *run, const struct run_group *group)
{
    return (double)group->tally.jobs / seconds(run->end - run->start);
}

static json_t *json_rounded(double value, double scale)
{
    return json_real(round(value * scale) / scale);
}

static json_t *json_delay(const struct tally *tally, double fraction)
{
    double delay = tally_percentile(tally, fraction);
    return delay < 0 ? json_null() : json_rounded(delay / 1000, 10);
}

static json_t *json_group(const struct run *run, const struct run_group *group,
                          struct run_share share)
{
    paddock_cpuset cpus = tally_cpus(&group->tally);
    const char *fallback = group->policy.fallback;
    /* clang-format off */
    return json_pack("{sI so so so so so so sI sI so}",
        "jobs", (json_int_t)group->tally.jobs,
        "jobs_per_second", json_rounded(jobs_a_second(run, group), 10),
        "intended_share", json_rounded(share.intended, 10000),
        "actual_share", json_rounded(share.actual, 10000),
        "delay_p50_us", json_delay(&group->tally, 0.5),
        "delay_p99_us", json_delay(&group->tally, 0.99),
        "ran_on", cli_json_cpus(&cpus),
        "rejected", (json_int_t)group->rejected,
        "refused", (json_int_t)group->tally.refused,
        "fallback", *fallback ? cli_json_text(fallback) : json_null());
    /* clang-format on */
}

static enum cli_status print_json(const struct run *run, const struct run_share *shares)
{
    const paddock_summary *pool = &run->summary;
    json_t *groups = json_object();
    for (size_t i = 0; i < run->group_count; i++)
        json_object_set_new(groups, run->groups[i].name,
                            json_group(run, &run->groups[i], shares[i]));
    /* clang-format off */
    return cli_json_print(json_pack("{so sb so so si si sb so sI sI so}",
        "seconds", json_rounded(seconds(run->end - run->start), 1000),
        "interrupted", run->stopped_by != 0,
        "cpus", cli_json_cpus(&pool->cpus),
        "quota", cli_json_quota(pool->quota),
        "workers", (int)pool->workers,
        "dedicated", (int)pool->dedicated,
        "pacing", pool->pacing,
        "paced_seconds", json_rounded(seconds(pool->paced), 1000),
        "periods", (json_int_t)pool->periods,
        "throttled", (json_int_t)pool->throttled,
        "groups", groups));
    /* clang-format on */
}

static void add_row(struct table *table, const struct run *run, const struct run_group *group,
                    struct run_share share)
{
    paddock_cpuset cpus = tally_cpus(&group->tally);
    double rate = jobs_a_second(run, group);
    table_add(table, "%s", group->name);
    bool only_own = group->tally.jobs > 0 && group->tally.shared_jobs == 0 && share.intended == 0;
    if (group->policy.shared && !only_own) {
        table_add(table, "%.1f%%", 100 * share.intended);
        table_add(table, "%.1f%%", 100 * share.actual);
        table_add(table, "%s", bar(share.actual).text);
    } else {
        table_add(table, "-");
        table_add(table, "-");
        table_add(table, "own workers");
    }
    table_add(table, "%.*f", rate < 10 ? 1 : 0, rate);
    table_add(table, "%s", time_words(tally_percentile(&group->tally, 0.5)).text);
    table_add(table, "%s", time_words(tally_percentile(&group->tally, 0.99)).text);
    table_add(table, "%s", cpuset_is_empty(&cpus) ? "-" : cpuset_brief(&cpus).text);
}

static void print_remarks(const struct run_group *group)
{
    const struct tally *tally = &group->tally;
    if (group->policy.shared && tally->jobs > tally->shared_jobs)
        printf("%s ran %.0f%% of its jobs on its dedicated workers.\n", group->name,
               100 * (1 - (double)tally->shared_jobs / (double)tally->jobs));
    if (group->rejected > 0)
        printf("%s turned away %" PRIu64 " of %" PRIu64 " jobs.\n", group->name, group->rejected,
               group->offered);
    if (tally->refused > 0)
        printf("%s refused %" PRIu64 " jobs, whose CPUs could not be verified.\n", group->name,
               (uint64_t)tally->refused);
    if (*group->policy.fallback)
        printf("%s fell back. %s\n", group->name, group->policy.fallback);
}

static enum cli_status print_text(const struct run *run, const struct run_share *shares)
{
    struct table table = table_new("GROUP|INTENDED|ACTUAL|SHARE|JOBS/S|DELAY P50|P99|RAN ON",
                                   "lrrlrrrl", run->group_count);
    for (size_t i = 0; i < run->group_count; i++)
        if (run->groups[i].loaded)
            add_row(&table, run, &run->groups[i], shares[i]);
    table_print(&table);

    const paddock_summary *pool = &run->summary;
    printf("\nShares are of the shared workers' %s.\n",
           run->settings->share == PADDOCK_SHARE_TIME ? "CPU time" : "jobs");
    bool unpaced_backlog = false;
    for (size_t i = 0; i < run->group_count; i++) {
        print_remarks(&run->groups[i]);
        unpaced_backlog |= run->groups[i].backlogged && !run->groups[i].policy.paced;
    }
    if (run->settings->limit && run->settings->limit < (pool->workers + 2) * run->load_count)
        puts("The pool's limit is too low for every group to keep a backlog, so shares may not "
             "hold.");
    if (pool->quota > 0)
        printf("Throttled in %" PRIu64 " of %" PRIu64 " periods; paced for %.2f s.\n",
               pool->throttled, pool->periods, seconds(pool->paced));
    if (unpaced_backlog && pool->paced > 0)
        puts("A group that is not paced had a backlog, so it took the quota from the others.");
    if (run->stopped_by)
        printf("Interrupted after %.1f s.\n", seconds(run->end - run->start));
    return CLI_OK;
}

enum cli_status run_print_result(const struct run *run)
{
    struct run_share *shares = run_work_out_shares(run);
    enum cli_status status = run->request->json ? print_json(run, shares) : print_text(run, shares);
    free(shares);
    return status;
}
