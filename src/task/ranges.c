/* One participant's part in a loop, and bringing in the others. */
#include "task/ranges.h"

#include "sched/group.h"
#include "sched/pacing.h"
#include "task/create.h"
#include "task/finish.h"

#define RANGE_TIME (25 * MICROSECOND)
#define LEAST_TIME MICROSECOND
#define SLICE (100 * MICROSECOND)

static bool should_stop(struct loop *loop)
{
    return load_relaxed(&loop->code) || finish_is_cancelled(loop->group, loop->owner, true);
}

NOT_INLINED bool ranges_call_grains(struct loop *loop, size_t begin, size_t end,
                                    unsigned participant)
{
    for (size_t size; begin < end; begin += size) {
        size = (size_t)smaller(loop->grain, end - begin);
        if (load_relaxed(&loop->code) || !ranges_call_once(loop, begin, begin + size, participant))
            return false;
    }
    return true;
}

void ranges_prepare(struct loop *loop)
{
    unsigned width = (unsigned)larger(group_width(loop->group), 1);
    unsigned cap = load_relaxed(&loop->group->cap);
    width = (unsigned)smaller(width, cap ? cap : width);
    loop->width = (unsigned)smaller(width, loop->width ? loop->width : width);
}

/* Ranges shrink toward the end, so that the participants finish together, but not below `least`. */
static bool claim(struct loop *loop, size_t stride, size_t least, size_t *begin, size_t *end)
{
    size_t unit = loop->grain ? loop->grain : 1;
    *begin = load_relaxed(&loop->next);
    do {
        size_t left = loop->count - *begin;
        if (!left)
            return false;
        size_t size =
            (size_t)smaller(stride, larger(least, loop->width > 1 ? left / 2 / loop->width : left));
        *end = *begin + (size_t)smaller(larger(size / unit, 1) * unit, left);
    } while (!atomic_compare_exchange_weak(&loop->next, begin, *end));
    return true;
}

static size_t next_stride(size_t items, uint64_t elapsed)
{
    if (elapsed > 2 * RANGE_TIME)
        return (size_t)larger(items / (elapsed / RANGE_TIME), 1);
    size_t factor = elapsed < RANGE_TIME / 8 ? 8 : 1 + (elapsed < RANGE_TIME / 2);
    return items > SIZE_MAX / factor ? items : items * factor;
}

/* Returns the time at which it may go on. */
static uint64_t sit_out_pause(struct loop *loop, uint64_t now, uint64_t elapsed,
                              uint64_t *accounted_at)
{
    struct sched *sched = loop->group->sched;
    pacing_account(sched, now, elapsed, accounted_at);
    while (pacing_holds(loop->group) && !should_stop(loop)) {
        uint64_t until = pacing_next_review(sched);
        if (until != NEVER && until > now)
            futex_nap(until - now);
        now = clock_now();
        pacing_review(sched, now);
    }
    return now;
}

/* A piece that is still queued would only hold up the loop's end. */
static void dismiss(struct loop *loop)
{
    if (loop->root && !atomic_exchange(&loop->dismissed, true)) {
        task_lock(loop->root);
        finish_dismiss_pieces(loop->root, frame_current);
    }
}

bool ranges_run(struct loop *loop, struct participant *participant)
{
    size_t stride = load_relaxed(&loop->stride);
    size_t least = 1;
    uint64_t accounted_at = 0;
    uint64_t start = 0;
    size_t begin = 0;
    size_t end = 0;
    while (!should_stop(loop)) {
        if (participant->elapsed >= participant->share_after) {
            participant->share_after = NEVER;
            (void)ranges_recruit(loop, frame_current);
            start = 0;
        }
        if (participant->elapsed >= participant->stop_after &&
            load_relaxed(&loop->next) < loop->count) {
            store_relaxed(&loop->stride, stride);
            return true;
        }
        start = start ? start : clock_now();
        if (!claim(loop, stride, least, &begin, &end) ||
            !ranges_call(loop, begin, end, participant->index))
            break;
        uint64_t now = clock_now();
        stride = next_stride(end - begin, now - start);
        least = (size_t)(smaller(end - begin, UINT32_MAX) * LEAST_TIME /
                         larger(now - start, LEAST_TIME / 32));
        participant->items += end - begin;
        participant->elapsed += now - start;
        bool paced = participant->paced && pacing_is_on(loop->group);
        start = paced ? sit_out_pause(loop, now, now - start, &accounted_at) : now;
    }
    dismiss(loop);
    return false;
}

/* Each participant brings in two more when it starts, so nobody is woken for a loop that is over.
 * A piece's number is negative until then. */
static int take_part(void *arg)
{
    struct loop *loop = arg;
    struct frame *frame = frame_current;
    struct task *piece = task_of(frame->item);
    frame->owner = loop->owner ? &loop->owner->item : NULL;
    frame->origin = loop->origin;
    int index = load_relaxed(&piece->code);
    if (index < 0) {
        index = ~index;
        task_set_code(piece, index);
        for (int each = 0; each < 2 && !should_stop(loop); each++)
            (void)ranges_recruit(loop, frame);
    }
    return ranges_run(
        loop,
        &(struct participant){.index = (unsigned)index, .share_after = NEVER, .stop_after = SLICE});
}

static bool queue_piece(struct loop *loop, struct frame *frame, int number, bool goes_first)
{
    return create_piece(&(struct piece_request){.group = loop->group,
                                                .parent = loop->root,
                                                .job = {take_part, loop},
                                                .participant = number,
                                                .urgency = loop->root->urgency,
                                                .cost = loop->root->cost,
                                                .label = loop->root->label,
                                                .goes_first = goes_first},
                        frame) != NULL;
}

NOT_INLINED bool ranges_recruit(struct loop *loop, struct frame *frame)
{
    if (load_relaxed(&loop->joined) >= loop->width || load_relaxed(&loop->next) == loop->count)
        return true;
    if (!loop->root) {
        const struct frame *origin = loop->origin;
        bool inside = origin && origin->sched == loop->group->sched;
        loop->root = create_piece(
            &(struct piece_request){.group = loop->group,
                                    .parent = inside ? task_of(origin->item) : NULL,
                                    .urgency = loop->owner ? loop->owner->urgency : PADDOCK_NORMAL,
                                    .cost = inside ? origin->cost : PADDOCK_COST_ANY,
                                    .label = inside ? origin->label : 0,
                                    .kept = true},
            frame);
        if (!loop->root)
            return false;
    }
    unsigned index = atomic_fetch_add(&loop->joined, 1);
    return index >= loop->width || queue_piece(loop, frame, ~(int)index, false);
}

int ranges_start(void *arg)
{
    (void)arg;
    struct frame *frame = frame_current;
    struct task *task = task_of(frame->item);
    struct loop *loop = task->extra->loop;
    loop->root = loop->owner = task;
    ranges_prepare(loop);
    store_relaxed(&loop->joined, 1);
    /* A serial group must not start a later job before the loop has ended. */
    bool serial = sched_group_is_serial(loop->group);
    struct participant first = {.stop_after = SLICE};
    while (ranges_run(loop, &first) && !queue_piece(loop, frame, 0, serial))
        first.elapsed = 0;
    return 0;
}
