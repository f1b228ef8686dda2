/* The parts of `paddock run`. */
#ifndef PADDOCK_CLI_RUN_H
#define PADDOCK_CLI_RUN_H

#include "cli/cli.h"
#include "cli/run_tally.h"

#include <signal.h>

/* A group of the file, or the default one, and what happened to it. */
struct run_group {
    const char *name;
    paddock_group *handle;
    paddock_policy policy;
    bool loaded;
    bool backlogged;  /* one of its loads is `max` */
    uint64_t offered; /* jobs of a rate that fell due */
    uint64_t rejected;
    struct tally tally;
};

struct run_load {
    struct run *run;
    struct run_group *group;
    double rate;  /* jobs a second; 0 for `max` */
    int64_t cost; /* CPU time of each job */
    uint64_t due; /* how many jobs have fallen due so far */
    atomic_uint unfinished;
};

struct run {
    const struct cli_request *request;
    paddock_settings *settings;
    int64_t duration;
    paddock_cpuset cpus; /* of --cpus; empty without it */
    double quota;        /* of --quota; 0 without it */
    struct run_group *groups;
    size_t group_count;
    struct run_load *loads;
    size_t load_count;

    sigset_t stop_signals; /* blocked in every thread, and taken by run_drive() */
    int stopped_by;        /* one of them, or 0 */
    paddock_pool *pool;
    uint64_t start;
    _Atomic uint64_t end;    /* 0 while the run lasts */
    paddock_summary summary; /* at the start, and then at the end */
};

/* A group's part of what the shared workers did, from 0 to 1. */
struct run_share {
    double intended, actual;
};

/* run_options.c: fills in the first part of `run` from its request. */
enum cli_status run_read_options(struct run *run);

/* run_load.c: loads the pool until the time is up or a signal comes. What is still queued then
 * returns at once. */
void run_drive(struct run *run);

/* run_cgroup.c: calls `body` inside a temporary cgroup with the run's limits. */
enum cli_status run_in_cgroup(struct run *run, enum cli_status (*body)(struct run *run));

/* run_shares.c: each group's share, of time or of jobs as the file says. The caller frees them. */
struct run_share *run_work_out_shares(const struct run *run);

/* run_report.c: what comes before the load, during it, and once the pool has been freed. */
void run_print_start(const struct run *run);
void run_print_progress(const struct run *run, uint64_t now);
void run_clear_progress(void);
enum cli_status run_print_result(const struct run *run);

#endif
