/* Jobs that note what they saw, for the test to assert on afterwards. Zero a struct to make it. */
#ifndef PADDOCK_TESTS_WITNESS_H
#define PADDOCK_TESTS_WITNESS_H

#include "support/fake.h"
#include "support/latch.h"

/* Where a job ran. */
struct sighting {
    struct fake *fake; /* whose mask to read; NULL for the real one */
    struct hold *hold; /* optional: entered after the notes are made */
    int thread;        /* 0 until it has run */
    int worker;
    paddock_cpuset mask;
};

int sighting_job(void *sighting);

/* Runs a sighting_job() and waits for its group. */
struct sighting sight(paddock_group *group, struct fake *fake);

/* Starts `count` jobs, one after another, that stay in `hold` together. */
void sight_held(struct sighting *sightings, unsigned count, paddock_group *group, struct fake *fake,
                struct hold *hold);

/* The caller's real mask, and the way to change it. */
paddock_cpuset real_mask(void);
int set_real_mask(const paddock_cpuset *mask);

/* The order in which jobs started, a letter each. */
struct journal {
    atomic_uint length;
    char text[1024];
    struct journal_pen {
        struct journal *journal;
    } pens['z' - 'a' + 1];
};

void journal_submit(struct journal *journal, paddock_group *group, char letter, size_t count);

/* How many jobs were inside at once. */
struct crowd {
    atomic_uint inside, most, visits;
};

/* Stays inside for long enough to let other threads in. */
int crowd_job(void *crowd);

/* Adds one to an atomic_uint. */
int count_job(void *counter);

/* What a group's failure handler was given. */
struct failures {
    struct latch calls;
    atomic_uint outcomes[PADDOCK_REFUSED + 1];
    atomic_uint ran;
    /* Of the first call. */
    atomic_bool claimed;
    paddock_fn *fn;
    void *arg;
    paddock_result result;
    int worker;
};

void failures_watch(struct failures *failures, paddock_group *group);

/* Uses this much of the calling thread's CPU time. As a job, it takes JOB_CODE(microseconds). */
int burn_job(void *microseconds);

#endif
