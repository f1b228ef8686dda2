/* Waiting: help while there is needed work, refuse a cycle, and otherwise sleep. */
#include "task/wait.h"

#include "sched/count.h"
#include "sched/crew.h"
#include "sched/measure.h"
#include "task/cycle.h"
#include "task/finish.h"
#include "task/help.h"

/* How many milliseconds a wait that may fail goes on asking for memory. */
enum { MOST_NAPS = 200 };

struct waiter {
    struct helper helper;
    unsigned naps;
    bool checks_cycles, listed, counted_stuck;
    struct want want;
    struct gate_listener to_target, to_pool;
};

static struct gate *gate_of(struct target target)
{
    return target.kind == TARGET_SCOPE ? &((paddock_scope *)target.object)->gate : target.object;
}

static unsigned pool_interests(const struct helper *helper)
{
    unsigned interests = help_is_special(helper) ? GATE_NEED : 0;
    if (helper->denials || helper->crowded_out)
        interests |= GATE_PLACE | (helper->frame ? 0 : GATE_WORK);
    return interests;
}

/* Returns true if it has begun to listen for something, and so must look once more. */
static bool listen(struct waiter *waiter)
{
    const struct helper *helper = &waiter->helper;
    unsigned on_target = 0;
    if (helper->target.kind != TARGET_TASK)
        on_target = GATE_QUIET | (helper->mailbox.follows ? GATE_WORK | GATE_PLACE : 0);
    /* The owner of a port runs only what is aimed at it, which it hears of as a need. */
    if (helper->target.object == &helper->tasks->sched.gate && !helper->mailbox.helps)
        on_target &= ~(unsigned)GATE_WORK;
    unsigned on_pool = pool_interests(helper);
    bool more = on_target & ~waiter->to_target.interests || on_pool & ~waiter->to_pool.interests;
    if (on_target)
        gate_listen(gate_of(helper->target), &waiter->to_target, on_target);
    gate_listen(&helper->tasks->sched.gate, &waiter->to_pool, on_pool);
    return more;
}

/* Lets those who alone may run some work know that a sleeper may need it. */
static void tell_special_threads(struct tasks *tasks)
{
    if (atomic_load(&tasks->stuck_wants))
        gate_signal(&tasks->sched.gate, GATE_NEED);
}

static void note_need(struct waiter *waiter, bool newly_listed)
{
    struct tasks *tasks = waiter->helper.tasks;
    bool news = newly_listed || waiter->helper.stuck;
    if (waiter->helper.stuck && !waiter->counted_stuck) {
        waiter->counted_stuck = true;
        atomic_fetch_add(&tasks->stuck_wants, 1);
    }
    waiter->helper.stuck = false;
    if (news)
        tell_special_threads(tasks);
}

/* Returns when the target's own deadline will cancel it, or NEVER. */
static uint64_t expire_target(const struct helper *helper)
{
    struct target target = helper->target;
    if (target.kind != TARGET_TASK || !task_lock_unfinished(target.object, target.generation))
        return NEVER;
    return finish_expire(target.object, helper->frame);
}

/* Sleeps, or does one of the things that must come first. Returns 0 to go round again. */
static int rest(struct waiter *waiter)
{
    struct helper *helper = &waiter->helper;
    if (listen(waiter))
        return 0;
    /* A wait for a piece cannot fail, and is listed only so that others can run what it needs. */
    bool lists =
        !waiter->listed && (waiter->checks_cycles || waiter->counted_stuck || helper->stuck);
    if (lists) {
        int code = cycle_add_want(helper->tasks, &waiter->want, helper->target);
        if (code == -ENOMEM || (code && waiter->checks_cycles))
            return code;
        waiter->listed = !code;
    }
    note_need(waiter, lists && waiter->listed);
    help_want_places(helper, true);
    (void)crew_await(&helper->tasks->sched, &helper->mailbox.parker,
                     smaller(helper->deadline, expire_target(helper)));
    return 0;
}

static void nap(struct waiter *waiter)
{
    waiter->naps++;
    futex_nap(MILLISECOND);
}

static int run_waiter(struct waiter *waiter)
{
    struct helper *helper = &waiter->helper;
    struct sched *sched = &helper->tasks->sched;
    bool is_gate = helper->target.kind == TARGET_GATE;
    for (;;) {
        /* Counting a gate's work is slow, so that is left until there is nothing to run. */
        bool late = clock_passed(helper->deadline);
        if ((late || !is_gate) && target_is_done(sched, helper->target))
            return 0;
        if (late)
            return -ETIMEDOUT;
        bool stepped = help_step(helper);
        if (helper->short_of_stack || (helper->may_fail && waiter->naps >= MOST_NAPS))
            return -ENOMEM;
        if (helper->short_of_memory) {
            nap(waiter);
            help_restart(helper);
        } else if (!stepped) {
            if (is_gate && target_is_done(sched, helper->target))
                return 0;
            int code = rest(waiter);
            if (code == -ENOMEM)
                nap(waiter);
            else if (code)
                return code;
        }
    }
}

static NOT_INLINED int wait_actively(struct tasks *tasks, struct target target, uint64_t deadline,
                                     enum wait_manner manner)
{
    struct waiter waiter;
    help_begin(&waiter.helper, tasks, target, manner == WAIT_HELPING);
    waiter.helper.may_fail = manner != WAIT_SURELY;
    waiter.helper.deadline = deadline;
    waiter.naps = 0;
    /* A piece's own waits count the stack that it came from as theirs. */
    waiter.checks_cycles = manner != WAIT_SURELY && frame_is_within(&tasks->sched.gate);
    waiter.listed = waiter.counted_stuck = false;
    waiter.to_target = waiter.to_pool = gate_listener_for(&waiter.helper.mailbox.parker);
    int code = 0;
    if (target.kind == TARGET_GATE && !waiter.helper.mailbox.follows)
        code = count_await_quiet(&tasks->sched, target.object, deadline);
    else
        code = run_waiter(&waiter);
    gate_listen(waiter.to_target.gate, &waiter.to_target, 0);
    gate_listen(waiter.to_pool.gate, &waiter.to_pool, 0);
    if (waiter.listed)
        cycle_remove_want(tasks, &waiter.want);
    if (waiter.counted_stuck)
        atomic_fetch_sub(&tasks->stuck_wants, 1);
    /* The thread may be back in an outer wait, which is listed already and may be in a standoff. */
    if (waiter.listed && help_is_special(&waiter.helper))
        tell_special_threads(tasks);
    help_end(&waiter.helper);
    return code;
}

/* A result that is about to come is cheapest to get by looking at the node, with no watch on it. */
static bool comes_at_once(struct sched *sched, struct target target)
{
    if (target.kind != TARGET_TASK || frame_current || !load_relaxed(&sched->shared_workers) ||
        !load_relaxed(&sched->spin_limit) || !spin_pays(&sched->waiter_spin))
        return false;
    for (unsigned look = 0; look < 128; look++) {
        futex_relax();
        if (task_phase(target.object) == TASK_DONE)
            break;
    }
    return target_is_done(sched, target);
}

NOT_INLINED int wait_for(struct tasks *tasks, struct target target, uint64_t deadline,
                         enum wait_manner manner)
{
    if (target_is_done(&tasks->sched, target))
        return 0;
    if (!deadline)
        return -ETIMEDOUT;
    if (manner != WAIT_HELPING && comes_at_once(&tasks->sched, target))
        return 0;
    struct frame *frame = frame_current;
    cap_pause(frame);
    int code = wait_actively(tasks, target, deadline, manner);
    cap_resume(frame);
    return code;
}

/* A context's failures are its library's business, not the host's. */
static int take_failures(struct sched *sched, const struct gate *gate)
{
    int code = 0;
    uint64_t earliest = NEVER;
    for (unsigned index = 0; index < sched_group_count(sched); index++) {
        struct gate *own = &sched_group(sched, index)->gate;
        if (own == gate || load_relaxed(&own->outer) == gate)
            gate_take_failure(own, &code, &earliest);
    }
    return code;
}

int wait_for_gate(struct tasks *tasks, struct gate *gate, int64_t timeout, bool *done)
{
    uint64_t start = measure_begin_span(&tasks->sched);
    int code = wait_for(tasks, (struct target){TARGET_GATE, gate, 0}, clock_deadline(timeout),
                        gate == &tasks->sched.gate ? WAIT_SURELY : WAIT_PLAINLY);
    measure_end_span(&tasks->sched, PADDOCK_EVENT_WAIT_POOL, start, 0);
    if (done)
        *done = !code;
    return code ? code : take_failures(&tasks->sched, gate);
}

NOT_INLINED bool wait_for_piece(struct task *piece, struct frame *frame)
{
    struct sched *sched = piece->group->sched;
    (void)wait_for(tasks_of(sched), target_for_task(piece), NEVER, WAIT_SURELY);
    uint64_t state = task_lock(piece);
    task_unlock_or_free(sched, piece, state & ~(uint64_t)TASK_HANDLE, task_item_cache(frame));
    return state & TASK_RAN;
}
