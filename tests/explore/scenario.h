/* What scenarios are written with. A scenario is a small program whose sizes and choices come from
 * world_random(). It fails by a check, by a data race, or by getting stuck.
 *
 * Nothing here but starting and joining a thread orders memory, so that only the library does. */
#ifndef PADDOCK_TESTS_EXPLORE_SCENARIO_H
#define PADDOCK_TESTS_EXPLORE_SCENARIO_H

#include "explore/world.h"
#include "paddock.h"

#include <errno.h>

#define SCENARIO(sentence)                                                                         \
    static void sentence(void);                                                                    \
    __attribute__((constructor, no_sanitize("thread"))) static void add_##sentence(void)           \
    {                                                                                              \
        static struct scenario scenario = {.name = #sentence, .run = (sentence)};                  \
        scenario_add(&scenario);                                                                   \
    }                                                                                              \
    static void sentence(void)

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : world_fail("check: %s:%d: %s", __FILE__, __LINE__, #condition))

struct scenario {
    const char *name;
    void (*run)(void);
    struct scenario *next;
};

void scenario_add(struct scenario *scenario);

/* Makes a pool on four CPUs from INI text that follows "[pool]". The seed decides how it spins.
 * With pacing on, there is a quota small enough to pause it. */
paddock_pool *scenario_pool(const char *format, ...) __attribute__((format(printf, 1, 2)));
void scenario_reload(paddock_pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A pool of up to two workers, with a serial group "a"; and that group or the default one. */
paddock_pool *scenario_any_pool(void);
paddock_group *scenario_any_group(paddock_pool *pool);

/* Perhaps shows the workers that the group's jobs are short, so that they take several at once. */
void scenario_warm_up(paddock_group *group);

/* Lets the other threads get on for a while, or not. */
void scenario_dawdle(void);

/* A number that threads share. */
struct counter {
    int value;
};

/* Returns the new value. */
int counter_add(struct counter *counter, int amount);
void counter_await(struct counter *counter, int least);

/* Jobs that add one to a counter. The second then blocks until another has too. */
int job_count(void *counter);
int job_meet(void *counter);

/* A job that blocks until a counter has been added to. */
int job_await(void *counter);

int job_nothing(void *unused);

#endif
