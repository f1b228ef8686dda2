/* Fork and join. A pending call is only a link in its frame's list, which no other thread reads.
 * The few oldest, which are the biggest, are also offered to other workers as pieces. */
#include "sched/cap.h"
#include "sched/group.h"
#include "task/create.h"
#include "task/finish.h"
#include "task/wait.h"

enum { MOST_OFFERED = 32 };

struct __attribute__((may_alias)) fork {
    paddock_job job;
    struct fork *older;
    struct task
        *piece; /* NULL until the frame has looked for calls to offer; then maybe `listed` */
    union {
        struct fork *newer;  /* while it is listed */
        struct frame *frame; /* once it is offered */
    };
    int code;
};

_Static_assert(sizeof(struct fork) <= sizeof(paddock_call), "a fork lives in the caller's frame");

/* Marks a call that is linked to the next newer one, but is not offered. */
static struct task *listed(struct fork *fork)
{
    return (struct task *)(void *)fork;
}

static int run_offered(void *arg)
{
    struct fork *fork = arg;
    frame_current->owner = fork->frame->owner;
    frame_current->origin = fork->frame;
    atomic_fetch_add(&fork->frame->forks.wanted, 1);
    fork->code = fork->job.fn(fork->job.arg);
    return 0;
}

/* Two for each other worker, so that one is waiting whenever a worker comes back for more. */
static int offers_for(const struct frame *frame)
{
    const paddock_group *group = frame->group;
    if (!group)
        return 0;
    /* Workers that have no CPU to run on would only split the work ever finer. */
    unsigned cpus = (unsigned)larger(load_relaxed(&group->sched->cpu_count), 2);
    if (cap_field(load_relaxed(&group->places), CAP_ACTIVE) > 2 * cpus)
        return 0;
    unsigned threads = (unsigned)smaller(group_width(group) + !frame->worker, cpus);
    unsigned cap = load_relaxed(&group->cap);
    if (cap)
        threads = (unsigned)smaller(threads, cap);
    return (int)smaller(2 * (larger(threads, 1) - 1), MOST_OFFERED);
}

/* Links the calls that are new since last time, so that each is walked over once. */
static void list_new_calls(struct forks *forks)
{
    struct fork *newer = NULL;
    struct fork *fork = forks->newest;
    for (; fork && !fork->piece; fork = fork->older) {
        fork->piece = listed(fork);
        fork->newer = newer;
        newer = fork;
    }
    if (fork && fork->piece == listed(fork))
        fork->newer = newer;
    else
        forks->unoffered = newer;
}

static NOT_INLINED void offer(struct frame *frame)
{
    struct forks *forks = &frame->forks;
    if (!forks->sized) {
        forks->sized = true;
        store_relaxed(&forks->wanted, offers_for(frame));
    }
    list_new_calls(forks);
    while (forks->unoffered && load_relaxed(&forks->wanted) > 0) {
        struct fork *fork = forks->unoffered;
        struct fork *newer = fork->newer;
        fork->frame = frame;
        struct task *piece = create_piece(&(struct piece_request){.group = frame->group,
                                                                  .parent = task_of(frame->item),
                                                                  .job = {run_offered, fork},
                                                                  .cost = frame->cost,
                                                                  .label = frame->label,
                                                                  .kept = true},
                                          frame);
        if (!piece) {
            fork->newer = newer;
            return;
        }
        fork->piece = piece;
        forks->unoffered = newer;
        atomic_fetch_sub(&forks->wanted, 1);
    }
}

void paddock_fork(paddock_call *call, paddock_fn *fn, void *arg)
{
    struct fork *fork = (struct fork *)(void *)call;
    struct frame *frame = frame_current;
    fork->job = (paddock_job){fn, arg};
    fork->piece = NULL;
    if (UNLIKELY(!frame))
        return;
    fork->older = frame->forks.newest;
    frame->forks.newest = fork;
    if (UNLIKELY(load_relaxed(&frame->forks.wanted) > 0))
        offer(frame);
}

/* Takes an offer back, or waits for the worker that took it. Returns true if that worker ran it. */
static bool settle_offer(struct frame *frame, struct task *piece)
{
    task_lock(piece);
    if (task_can_start(piece))
        finish_cancel(piece, frame);
    else
        task_unlock(piece);
    bool ran = wait_for_piece(piece, frame);
    if (!ran)
        atomic_fetch_add(&frame->forks.wanted, 1);
    return ran;
}

static NOT_INLINED int join_slowly(struct frame *frame, struct fork *fork)
{
    struct forks *forks = &frame->forks;
    if (fork->piece == listed(fork)) {
        if (forks->unoffered == fork)
            forks->unoffered = NULL;
    } else if (fork->piece && settle_offer(frame, fork->piece)) {
        return fork->code;
    }
    if (forks->newest && load_relaxed(&forks->wanted) > 0)
        offer(frame);
    return fork->job.fn(fork->job.arg);
}

int paddock_join(paddock_call *call)
{
    struct fork *fork = (struct fork *)(void *)call;
    struct frame *frame = frame_current;
    if (LIKELY(frame)) {
        frame->forks.newest = fork->older;
        if (UNLIKELY(fork->piece || load_relaxed(&frame->forks.wanted) > 0))
            return join_slowly(frame, fork);
    }
    return fork->job.fn(fork->job.arg);
}
