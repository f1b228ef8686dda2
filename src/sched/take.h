/* Getting the next entry out of a group. */
#ifndef PADDOCK_SCHED_TAKE_H
#define PADDOCK_SCHED_TAKE_H

#include "sched/sched.h"

/* Takes the entry that is due, for a thread that has a place in the group and means to run up to
 * `most` entries. The rest of such a run goes to the seat's lane, where others can still take it.
 * `now` is the start of the turn. */
bool take_entry(paddock_group *group, struct seat *seat, unsigned most, uint64_t now,
                struct entry *entry);

#endif
