/* Pools made from INI text. Whatever goes wrong fails the running test, unless it is returned. */
#ifndef PADDOCK_TESTS_POOLS_H
#define PADDOCK_TESTS_POOLS_H

#include "paddock.h"

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* Free the result with paddock_settings_free(). */
paddock_settings *settings_from(const char *format, ...) PRINTF_LIKE(1);

/* As in pool_from("[pool]\nworkers = %u\n", 2). */
paddock_pool *pool_from(const char *format, ...) PRINTF_LIKE(1);

/* The same with a provider, a sysroot or hooks. */
paddock_pool *pool_with(paddock_pool_options options, const char *format, ...) PRINTF_LIKE(2);

/* Returns the error of a pool that must not be made. */
paddock_error pool_refusal(paddock_pool_options options, const char *format, ...) PRINTF_LIKE(2);

/* Applies the text to a running pool. The result's code is 0 if that worked. */
paddock_error pool_reconfigure(paddock_pool *pool, const char *format, ...) PRINTF_LIKE(2);

/* A group that must exist; NULL names the default one. */
paddock_group *group_named(paddock_pool *pool, const char *name);

paddock_group *group_made(paddock_pool *pool, paddock_group_settings settings);

paddock_status status_of(paddock_group *group);
paddock_policy policy_of(paddock_group *group);
paddock_summary summary_of(paddock_pool *pool);

/* A job that succeeds, and one that returns the code that is given as JOB_CODE(code). */
int job_nothing(void *arg);
int job_return(void *code);
#define JOB_CODE(code) ((void *)(intptr_t)(code))

void submit_many(paddock_group *group, paddock_fn *fn, void *arg, size_t count);

/* Submits one job and waits for its group. */
void run_job(paddock_group *group, paddock_fn *fn, void *arg);

#endif
