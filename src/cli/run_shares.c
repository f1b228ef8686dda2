/* Works out the share that each group of `paddock run` should have had, and the one that it got. */
#include "cli/run.h"

#include <math.h>
#include <stdlib.h>

static double mean_job_time(const struct tally *tally)
{
    return tally->jobs ? fmax(1, (double)tally->busy / (double)tally->jobs) : 1;
}

/* The time that the shared workers ran for, and what one of them gave while it had a backlog. */
static double shared_time(const struct run *run, double *of_one_worker)
{
    double total = 0;
    double places = 0;
    for (const struct run_group *group = run->groups; group < run->groups + run->group_count;
         group++) {
        total += (double)group->tally.shared_busy;
        places += group->backlogged && group->policy.shared ? group->policy.concurrency : 0;
    }
    *of_one_worker = total / fmax(1, fmin(places, run->summary.workers));
    return total;
}

/* A group can use no more of the shared workers' time than its load asks for and its cap allows,
 * less what its dedicated workers have seen to. */
static double usable_time(const struct run_group *group, unsigned workers, double of_one_worker)
{
    const struct tally *tally = &group->tally;
    if (!group->policy.shared)
        return 0;
    double places = (double)group->policy.concurrency - group->policy.dedicated;
    if (group->backlogged && places >= workers)
        return INFINITY;
    /* Under a tight cap, shared and dedicated workers race for the places. */
    if (group->backlogged)
        return fmax(places * of_one_worker, (double)tally->shared_busy);
    double accepted = (double)(group->offered - group->rejected);
    return (accepted - (double)(tally->jobs - tally->shared_jobs)) * mean_job_time(tally);
}

struct run_share *run_work_out_shares(const struct run *run)
{
    bool by_time = run->settings->share == PADDOCK_SHARE_TIME;
    double of_one_worker = 0;
    double total = shared_time(run, &of_one_worker);
    struct tally_claim *claims = cli_allocate(run->group_count, sizeof *claims);
    for (size_t i = 0; i < run->group_count; i++) {
        const struct run_group *group = &run->groups[i];
        claims[i].weight = (double)group->policy.weight * (group->policy.priority + 1) *
                           (by_time ? 1 : mean_job_time(&group->tally));
        claims[i].most = usable_time(group, run->summary.workers, of_one_worker);
    }
    tally_divide(claims, run->group_count, total);

    struct run_share *shares = cli_allocate(run->group_count, sizeof *shares);
    struct run_share sum = {0};
    for (size_t i = 0; i < run->group_count; i++) {
        const struct tally *tally = &run->groups[i].tally;
        shares[i].intended = claims[i].gets / (by_time ? 1 : mean_job_time(tally));
        shares[i].actual = (double)(by_time ? tally->shared_busy : tally->shared_jobs);
        sum.intended += shares[i].intended;
        sum.actual += shares[i].actual;
    }
    for (size_t i = 0; i < run->group_count; i++) {
        shares[i].intended /= sum.intended > 0 ? sum.intended : 1;
        shares[i].actual /= sum.actual > 0 ? sum.actual : 1;
    }
    free(claims);
    return shares;
}
