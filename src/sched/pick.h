/* Finding the groups that a thread may serve now, and choosing among them. */
#ifndef PADDOCK_SCHED_PICK_H
#define PADDOCK_SCHED_PICK_H

#include "sched/cap.h"

/* Who is asking. */
struct pick_request {
    struct sched *sched;
    struct worker *worker;     /* a shared worker, or NULL for a thread that pumps */
    const struct gate *within; /* only groups within this gate; NULL for all */
    enum cap_claim claim;
    bool surely; /* miss no push that has begun */
};

/* Returns the group whose turn it is, or NULL. Its work may be gone by the time it is taken. */
paddock_group *pick_group(struct picker *picker, const struct pick_request *request);

/* How much of a full turn of `jobs` is due to the group that was last picked. Groups that are swept
 * get as many turns as each other, so their turns go by weight. */
unsigned pick_portion(const struct picker *picker, unsigned jobs);

/* Settles the turn of the group that was last picked. */
void pick_charge(struct picker *picker, const struct sched *sched, unsigned jobs, uint64_t elapsed);

void pick_destroy(struct picker *picker);

#endif
