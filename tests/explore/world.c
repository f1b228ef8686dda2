/* Threads and time.
 *
 * The thread with the highest priority runs, and now and then slips to the lowest, or stalls until
 * the others have nothing left to do. So a thread can stand still between two instructions while
 * the others go a long way, which most faults need. Each seed also picks some places in the code as
 * slippery, so that rare ones get their turn. */
#include "explore/world.h"

#include "base/clock.h"
#include "sched/frame.h"
#include "support/random.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 512 * 1024, MOST_STEPS = 2000000, LONGEST_STALL = 4000 };

#define FAR_AHEAD (100 * MILLISECOND)

struct thread {
    void *(*run)(void *);
    void *arg;
    bool started, ended;
    int64_t priority;
    unsigned stalled_until; /* a step */
    const void *key;        /* what it sleeps on, or NULL */
    uint64_t deadline;
    uintptr_t site;
    struct frame *frame; /* the library's thread-local */
    jmp_buf context;
};

unsigned world_self;

static struct world {
    unsigned seed, count, steps;
    struct random random;
    unsigned slip_odds, slippery_odds, stall_odds;
    int64_t lowest;
    uint64_t now, tick, alarm;
    struct thread threads[WORLD_THREADS];
    jmp_buf outside;
} world;

static _Alignas(64) char stacks[WORLD_THREADS][STACK_SIZE];

void world_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("seed %u: ", world.seed);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
    for (unsigned index = 0; index < world.count; index++) {
        const struct thread *thread = &world.threads[index];
        if (!thread->ended)
            printf("  thread %u %s at %#" PRIxPTR "\n", index, thread->key ? "sleeps" : "runs",
                   thread->site);
    }
    fflush(stdout);
    _exit(1);
}

unsigned world_random(unsigned bound)
{
    return random_below(&world.random, bound);
}

static void ring_alarms(void)
{
    world.alarm = NEVER;
    for (struct thread *thread = world.threads; thread < world.threads + world.count; thread++) {
        if (thread->key && thread->deadline <= world.now)
            thread->key = NULL;
        if (thread->key)
            world.alarm = smaller(world.alarm, thread->deadline);
    }
}

static bool goes_before(const struct thread *one, const struct thread *other)
{
    bool stalled = one->stalled_until > world.steps;
    if (stalled != (other->stalled_until > world.steps))
        return !stalled;
    return one->priority > other->priority;
}

/* Returns NULL once all have ended. */
static struct thread *choose(void)
{
    for (;; world.now = world.alarm) {
        struct thread *best = NULL;
        bool any = false;
        ring_alarms();
        for (struct thread *each = world.threads; each < world.threads + world.count; each++) {
            any |= !each->ended;
            if (!each->ended && !each->key && (!best || goes_before(each, best)))
                best = each;
        }
        if (best)
            best->stalled_until = 0;
        if (best || !any)
            return best;
        if (world.alarm == NEVER)
            world_fail("stuck: every thread sleeps");
    }
}

static void run_thread(void);

/* swapcontext() makes a system call, so contexts serve only to get onto a new stack. */
static _Noreturn void resume(struct thread *thread)
{
    static ucontext_t context;
    frame_current = thread ? thread->frame : NULL;
    if (!thread)
        longjmp(world.outside, 1);
    world_self = (unsigned)(thread - world.threads);
    if (thread->started)
        longjmp(thread->context, 1);
    thread->started = true;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[world_self], .ss_size = STACK_SIZE};
    makecontext(&context, run_thread, 0);
    setcontext(&context);
    abort();
}

static void reschedule(void)
{
    struct thread *next = choose();
    if (next == &world.threads[world_self])
        return;
    world.threads[world_self].frame = frame_current;
    if (!setjmp(world.threads[world_self].context))
        resume(next);
}

static void run_thread(void)
{
    struct thread *thread = &world.threads[world_self];
    (void)thread->run(thread->arg);
    thread->ended = true;
    world_wake(thread);
    resume(choose());
}

unsigned world_start(void *(*run)(void *), void *arg)
{
    if (world.count == WORLD_THREADS)
        world_fail("too big: the scenario starts over %d threads", WORLD_THREADS);
    world.threads[world.count] =
        (struct thread){.run = run, .arg = arg, .priority = world_random(1000)};
    if (world.count)
        order_release(&order_pasts[world.count]);
    return world.count++;
}

void world_join(unsigned thread)
{
    while (!world.threads[thread].ended)
        world_sleep(&world.threads[thread], NEVER, CALLER);
    order_acquire(&order_pasts[thread]);
}

void world_yield(void)
{
    world.threads[world_self].priority = --world.lowest;
    reschedule();
}

void world_spin(void)
{
    if (!world_random(8))
        world.threads[world_random(world.count)].stalled_until = 0;
    world_yield();
}

void world_step(uintptr_t site)
{
    world.threads[world_self].site = site;
    if (++world.steps > MOST_STEPS)
        world_fail("stuck: the threads go round without end");
    bool slippery = (scatter(scatter(site) + world.seed) >> 40) % world.slippery_odds == 0;
    if (!world_random(slippery ? 2 : world.slip_odds)) {
        if (!world_random(world.stall_odds))
            world.threads[world_self].stalled_until = world.steps + world_random(LONGEST_STALL);
        world_yield();
    } else if (world.now >= world.alarm) {
        reschedule();
    }
}

void world_sleep(const void *key, uint64_t deadline, uintptr_t site)
{
    struct thread *thread = &world.threads[world_self];
    thread->key = key;
    thread->deadline = deadline > world.now + FAR_AHEAD ? NEVER : deadline;
    thread->site = site;
    if (world_random(2))
        thread->priority = world_random(1000);
    reschedule();
}

void world_wake(const void *key)
{
    for (struct thread *thread = world.threads; thread < world.threads + world.count; thread++) {
        if (thread->key == key) {
            thread->key = NULL;
            world.alarm = 0; /* the next step chooses afresh */
        }
    }
}

uint64_t world_read_clock(void)
{
    return world.now += world.tick;
}

static void *run_scenario(void *scenario)
{
    (*(void (**)(void))scenario)();
    return NULL;
}

void world_run(void (*scenario)(void), unsigned seed)
{
    world = (struct world){.seed = seed, .random = random_seeded(seed), .now = SECOND};
    world.slip_odds = 4U << 2 * world_random(5);
    world.slippery_odds = 8U << world_random(4);
    world.stall_odds = 1U << 2 * world_random(4);
    /* From jobs so short that workers take them in batches, to so long that they take one. */
    world.tick = UINT64_C(100) << 2 * world_random(4);
    order_reset();
    atomics_reset();
    system_reset();
    (void)world_start(run_scenario, &scenario);
    if (!setjmp(world.outside))
        resume(choose());
}
