/* The test bed and its probes. */
#include "task/bed.h"

#include <pthread.h>

struct bed bed;
struct probe first, second, third, parent, child, grandchild, waiter, bystander;

static struct probe *const probes[] = {&first, &second,     &third,  &parent,
                                       &child, &grandchild, &waiter, &bystander};

/* Relaxed, so that the race detector sees only the ordering that the library gives. */
static unsigned next_moment(void)
{
    static atomic_uint moment;
    return atomic_fetch_add_explicit(&moment, 1, memory_order_relaxed) + 1;
}

static void make_bed(unsigned workers, struct fake *fake, const char *settings)
{
    char count[16] = "none";
    if (workers > 0)
        snprintf(count, sizeof count, "%u", workers);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        *probes[i] = (struct probe){0};
    bed = (struct bed){.workers = workers, .thread = gettid(), .fake = fake};
    bed.pool =
        pool_with(fake ? fake_options(fake) : (paddock_pool_options){0},
                  "[pool]\nworkers = %s\n%s\n[group other]\n[group serial]\nconcurrency = 1\n",
                  count, settings);
    bed.group = group_named(bed.pool, NULL);
    bed.other = group_named(bed.pool, "other");
    bed.serial = group_named(bed.pool, "serial");
    assert_ok(paddock_scope_new(&bed.scope, bed.pool, NULL));
    assert_ok(paddock_port_new(&bed.port, bed.pool));
}

static void clear_bed(void)
{
    bed_resume();
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        probe_let_go(probes[i]);
    paddock_pool_free(bed.pool);
    paddock_scope_free(bed.scope);
    paddock_port_free(bed.port);
    if (bed.fake)
        fake_free(bed.fake);
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        const struct probe *probe = probes[i];
        if (latch_count(&probe->submitted) == 0)
            continue;
        EXPECT_EQUAL(latch_count(&probe->cleanups), probe->accepted);
        EXPECT(latch_count(&probe->runs) <= probe->accepted);
        EXPECT(latch_count(&probe->callbacks) <= probe->accepted);
        EXPECT(latch_count(&probe->disposals) <= probe->accepted);
    }
}

void bed_add(enum bed_sizes sizes, unsigned workers, const char *name, CMUnitTestFunction test)
{
    if (sizes & (1U << workers))
        test_add(name, test);
}

void bed_run(unsigned workers, void (*test)(void))
{
    make_bed(workers, NULL, "");
    test();
    clear_bed();
    expect_verdict();
}

void bed_remake(const char *settings)
{
    clear_bed();
    make_bed(bed.workers, NULL, settings);
}

void bed_remake_on(struct fake_machine machine, const char *settings)
{
    clear_bed();
    make_bed(bed.workers, fake_new(machine), settings);
}

void bed_pause(void)
{
    hold_workers(&bed.pause, bed.group, bed.workers);
}

void bed_resume(void)
{
    hold_release(&bed.pause);
}

void bed_settle(void)
{
    for (int i = 0; i < 3; i++)
        nap();
}

paddock_group *bed_private_group(void)
{
    return group_made(bed.pool, (paddock_group_settings){
                                    .name = "private", .dedicated = 1, .shared = PADDOCK_NO});
}

static void *call(void *fn)
{
    (*(void (**)(void))fn)();
    return NULL;
}

void on_another_thread(void (*fn)(void))
{
    pthread_t thread;
    if (EXPECT_OK(pthread_create(&thread, NULL, call, &fn)))
        pthread_join(thread, NULL);
}

int probe_start(struct probe *probe, paddock_task_options options)
{
    options.cleanup = probe_cleanup;
    int result =
        paddock_task_submit(probe->without_handle ? NULL : &probe->task,
                            probe->group ? probe->group : bed.group, probe_job, probe, &options);
    probe->accepted = result == 0;
    latch_raise(&probe->submitted);
    return result;
}

int probe_job(void *probe)
{
    struct probe *self = probe;
    self->began = next_moment();
    self->thread = gettid();
    latch_raise(&self->runs);
    if (self->body)
        self->body();
    if (self->held) {
        latch_raise(&self->holding);
        latch_await(&self->let_go, 1);
    }
    if (self->asks)
        self->told = paddock_cancelled();
    self->returned = next_moment();
    return self->code;
}

void probe_cleanup(void *probe)
{
    struct probe *self = probe;
    if (self->in_cleanup)
        self->in_cleanup();
    self->cleaned = next_moment();
    latch_raise(&self->cleanups);
}

void probe_done(void *probe, paddock_result result)
{
    struct probe *self = probe;
    self->called_back = next_moment();
    self->callback_thread = gettid();
    self->delivered = result;
    if (self->in_callback)
        self->in_callback();
    latch_raise(&self->callbacks);
}

void probe_dispose(void *probe)
{
    struct probe *self = probe;
    self->disposed = next_moment();
    latch_raise(&self->disposals);
}

void probe_let_go(struct probe *probe)
{
    latch_raise(&probe->let_go);
}

paddock_task handle_of(struct probe *probe)
{
    latch_await(&probe->submitted, 1);
    return probe->task;
}

int wait_on(struct probe *probe)
{
    return paddock_task_wait(handle_of(probe), NULL);
}

int poll_on(struct probe *probe)
{
    return paddock_task_wait_for(handle_of(probe), 0, NULL);
}

void probe_expect(struct probe *probe, paddock_result wanted, const char *file, int line)
{
    paddock_result result;
    int outcome = paddock_task_wait_for(handle_of(probe), PADDOCK_FOREVER, &result);
    if (!expect_equal(outcome, wanted.outcome, "what the wait returned", file, line))
        return;
    expect_equal(result.outcome, wanted.outcome, "the outcome", file, line);
    expect_equal(result.code, wanted.code, "the code", file, line);
    expect_equal(result.ran, wanted.ran, "`ran`", file, line);
    expect_equal(latch_count(&probe->runs), wanted.ran, "the number of runs", file, line);
    expect_equal(latch_count(&probe->cleanups), 1, "the number of cleanups", file, line);
}

bool has_run(const struct probe *probe)
{
    return latch_count(&probe->runs) > 0;
}

bool was_cleaned(const struct probe *probe)
{
    return latch_count(&probe->cleanups) > 0;
}

void in_a_task(void (*body)(void))
{
    waiter.body = body;
    START(&waiter);
    EXPECT_SUCCEEDS(&waiter);
}

void start_child(void)
{
    START(&child);
}

void start_grandchild(void)
{
    START(&grandchild);
}

void wait_for_first(void)
{
    EXPECT_SUCCEEDS(&first);
}
