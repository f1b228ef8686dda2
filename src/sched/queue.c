/* An unbounded first-in, first-out queue. The last segment in use is never freed, so neither end
 * has to tell the other that the queue has run empty. */
#include "sched/queue.h"

#include <string.h>

static void free_chain(struct heap *segments, struct segment *segment)
{
    for (struct segment *next; segment; segment = next) {
        next = segment->next;
        heap_give_block(segments, segment);
    }
}

static struct segment *new_segment(struct heap *segments, struct segment *previous)
{
    struct segment *segment = heap_take_block(segments);
    if (segment) {
        segment->next = NULL;
        segment->previous = previous;
    }
    return segment;
}

NOT_INLINED bool queue_extend(struct queue *queue, struct heap *segments, size_t count)
{
    if (!queue->last) {
        queue->last = new_segment(segments, NULL);
        if (!queue->last)
            return false;
        queue->first = queue->last; /* no taker looks at it before the first push */
        queue->room = QUEUE_SEGMENT_ENTRIES;
    }
    struct segment *end = queue->last;
    for (size_t room = queue->room; room < count; room += QUEUE_SEGMENT_ENTRIES) {
        if (!end->next)
            end->next = new_segment(segments, end);
        if (!end->next) {
            free_chain(segments, queue->last->next);
            queue->last->next = NULL;
            return false;
        }
        end = end->next;
    }
    return true;
}

void queue_push_all(struct queue *queue, const struct entry *entries, size_t count)
{
    for (size_t pushed = 0, run; pushed < count; pushed += run) {
        struct entry *slot = queue_next_slot(queue);
        run = (size_t)smaller(count - pushed, queue->room);
        memcpy(slot, entries + pushed, run * sizeof *slot);
        queue->room -= (unsigned)run;
    }
    add_alone(&queue->tail, count);
}

/* Under the take lock: how many entries there are, if fewer than `wanted` were known of. */
static INLINED uint64_t available(struct queue *queue, uint64_t wanted)
{
    uint64_t head = load_relaxed(&queue->head);
    if (load_relaxed(&queue->known_tail) - head < wanted)
        store_relaxed(&queue->known_tail, load_acquire(&queue->tail));
    return load_relaxed(&queue->known_tail) - head;
}

/* Under the take lock, of a queue that is not empty. */
static INLINED struct entry *oldest(struct queue *queue, struct heap *segments)
{
    if (UNLIKELY(queue->used == QUEUE_SEGMENT_ENTRIES)) {
        struct segment *spent = queue->first;
        queue->first = spent->next;
        queue->used = 0;
        heap_give_block(segments, spent);
    }
    return &queue->first->entries[queue->used];
}

static INLINED void advance(struct queue *queue, size_t count)
{
    queue->used += (unsigned)count;
    add_alone(&queue->head, count);
}

bool queue_take_one(struct queue *queue, struct heap *segments, struct entry *entry)
{
    lock_take(&queue->take_lock);
    bool found = available(queue, 1);
    if (LIKELY(found)) {
        *entry = *oldest(queue, segments);
        advance(queue, 1);
    }
    lock_give(&queue->take_lock);
    return found;
}

size_t queue_take(struct queue *queue, struct heap *segments, struct entry *entries, size_t most)
{
    lock_take(&queue->take_lock);
    size_t count = (size_t)smaller(available(queue, most), most);
    for (size_t taken = 0, run; taken < count; taken += run) {
        const struct entry *from = oldest(queue, segments);
        run = (size_t)smaller(count - taken, QUEUE_SEGMENT_ENTRIES - queue->used);
        memcpy(entries + taken, from, run * sizeof *from);
        advance(queue, run);
    }
    lock_give(&queue->take_lock);
    return count;
}

NOT_INLINED void queue_drop_oldest(struct queue *queue, struct heap *segments,
                                   queue_test_fn *is_dead)
{
    if (queue_is_empty(queue))
        return;
    lock_take(&queue->take_lock);
    while (available(queue, 1) && is_dead(*oldest(queue, segments)))
        advance(queue, 1);
    lock_give(&queue->take_lock);
}

NOT_INLINED void queue_drop_newest(struct queue *queue, struct heap *segments,
                                   queue_test_fn *is_dead)
{
    if (queue_is_empty(queue))
        return;
    lock_take(&queue->take_lock);
    uint64_t head = load_relaxed(&queue->head);
    uint64_t tail = load_relaxed(&queue->tail);
    for (; tail > head; tail--) {
        if (queue->room == QUEUE_SEGMENT_ENTRIES) {
            /* One spare segment stays, or a queue at this length would free one at every step. */
            free_chain(segments, queue->last->next);
            queue->last->next = NULL;
            queue->last = queue->last->previous;
            queue->room = 0;
        }
        if (!is_dead(queue->last->entries[QUEUE_SEGMENT_ENTRIES - queue->room - 1]))
            break;
        queue->room++;
    }
    store_relaxed(&queue->known_tail, tail);
    store_release(&queue->tail, tail);
    lock_give(&queue->take_lock);
}
