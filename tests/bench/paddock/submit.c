/* Submits empty jobs in each way that paddock offers, from one thread or several. */
#include "subject.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum form { JOBS, BATCH, TASKS, HANDLES };
static const char *const forms[] = {"jobs", "batch", "tasks", "handles", NULL};

static enum form form;
static size_t producers, batch_size;
static bool inside, mixed_urgency, drains;
static paddock_task_options options;

static pthread_t observer;
static atomic_bool observing;

struct slice {
    size_t begin, end;
    pthread_t thread;
};

static void clean_up(void *arg)
{
    (void)arg;
}

/* Reads what a monitor would, a thousand times a second. */
static void *observe(void *unused)
{
    static paddock_event events[4096];
    paddock_status *statuses = allocate(group_count, sizeof *statuses);
    for (; observing; sleep_for(MILLISECOND)) {
        require(paddock_pool_statuses(pool, statuses, group_count) > 0, "status can be read");
        if (drains)
            require(paddock_profile_drain(pool, events, LENGTH(events)) >= 0, "events drain");
    }
    free(statuses);
    return unused;
}

static void prepare_options(void)
{
    options = (paddock_task_options){.cleanup = param_flag("cleanup") ? clean_up : NULL};
    if (param_flag("deadline"))
        options.deadline = paddock_now() + 3600 * SECOND;
    if (param_flag("heavy"))
        options.cost = PADDOCK_COST_HEAVY;
    if (param_flag("scope"))
        MUST(paddock_scope_new(&options.scope, pool, NULL));
    if (param_flag("label"))
        MUST(paddock_profile_label(pool, "label", &options.label));
    mixed_urgency = param_flag("urgency");
}

void submit_prepare(void)
{
    form = (enum form)param_choice("form", forms);
    producers = param_size("producers", 1);
    batch_size = param_size("batch", 256);
    require(producers > 0 && batch_size > 0, "producers and batch are at least 1");
    inside = param_flag("inside");
    prepare_options();

    size_t events = param_size("profile", 0);
    if (events)
        MUST(paddock_profile_start(
            pool, &(paddock_profile_options){.has_capacity = true, .capacity = events}));
    drains = events > 0;
    observing = param_flag("observe");
    if (observing)
        MUST(pthread_create(&observer, NULL, observe, NULL));
}

void submit_finish(void)
{
    if (atomic_exchange(&observing, false))
        MUST(pthread_join(observer, NULL));
    if (options.scope)
        MUST(paddock_scope_free(options.scope));
}

void submit_one(job_fn *fn, void *arg, bool urgent)
{
    paddock_group *group = urgent ? urgent_group : groups[0];
    if (form == TASKS)
        MUST(paddock_task_submit(NULL, group, fn, arg, &options));
    else
        MUST(paddock_submit(group, fn, arg));
}

static paddock_group *next_group(size_t *turn)
{
    if (++*turn >= group_count)
        *turn = 0;
    return groups[*turn];
}

static void submit_jobs(size_t begin, size_t end)
{
    for (size_t i = begin, turn = 0; i < end; i++)
        MUST(paddock_submit(next_group(&turn), tally_job, tally_arg(i)));
}

static void submit_batches(size_t begin, size_t end)
{
    paddock_job *jobs = allocate(batch_size, sizeof *jobs);
    for (size_t turn = 0; begin < end;) {
        size_t count = end - begin < batch_size ? end - begin : batch_size;
        for (size_t i = 0; i < count; i++)
            jobs[i] = (paddock_job){tally_job, tally_arg(begin++)};
        MUST(paddock_submit_batch(next_group(&turn), jobs, count));
    }
    free(jobs);
}

static void submit_tasks(size_t begin, size_t end)
{
    paddock_task_options own = options;
    paddock_task task, *handle = form == HANDLES ? &task : NULL;
    for (size_t i = begin, turn = 0; i < end; i++) {
        if (mixed_urgency)
            own.urgency = (enum paddock_urgency)(i % 3);
        MUST(paddock_task_submit(handle, next_group(&turn), tally_job, tally_arg(i), &own));
        if (handle)
            MUST(paddock_task_release(task));
    }
}

static int produce(void *arg)
{
    const struct slice *slice = arg;
    if (form == JOBS)
        submit_jobs(slice->begin, slice->end);
    else if (form == BATCH)
        submit_batches(slice->begin, slice->end);
    else
        submit_tasks(slice->begin, slice->end);
    return 0;
}

static void *producer(void *slice)
{
    if (inside)
        MUST(paddock_submit(groups[0], produce, slice));
    else
        produce(slice);
    return NULL;
}

void submit_all(size_t count)
{
    struct slice *slices = allocate(producers, sizeof *slices);
    for (size_t i = 0; i < producers; i++) {
        slices[i].begin = (size_t)((uint64_t)count * i / producers);
        slices[i].end = (size_t)((uint64_t)count * (i + 1) / producers);
        if (i > 0)
            MUST(pthread_create(&slices[i].thread, NULL, producer, &slices[i]));
    }
    producer(&slices[0]);
    for (size_t i = 1; i < producers; i++)
        MUST(pthread_join(slices[i].thread, NULL));
    MUST(paddock_pool_wait(pool));
    free(slices);
}
