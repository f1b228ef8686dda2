/* Arithmetic on CPU sets, and their two text forms. */
#ifndef PADDOCK_BASE_CPUSET_H
#define PADDOCK_BASE_CPUSET_H

#include "paddock.h"

/* `out` may be one of the operands. */
void cpuset_and(paddock_cpuset *out, const paddock_cpuset *a, const paddock_cpuset *b);
void cpuset_or(paddock_cpuset *out, const paddock_cpuset *a, const paddock_cpuset *b);
void cpuset_minus(paddock_cpuset *out, const paddock_cpuset *a, const paddock_cpuset *b);

bool cpuset_is_empty(const paddock_cpuset *set);
bool cpuset_equal(const paddock_cpuset *a, const paddock_cpuset *b);
bool cpuset_overlaps(const paddock_cpuset *a, const paddock_cpuset *b);
bool cpuset_within(const paddock_cpuset *part, const paddock_cpuset *whole);

/* Returns the lowest CPU that is `from` or above, or -1. */
int cpuset_next(const paddock_cpuset *set, int from);

#define CPUSET_FOR_EACH(cpu, set)                                                                  \
    for (int cpu = cpuset_next(set, 0); (cpu) >= 0; (cpu) = cpuset_next(set, (cpu) + 1))

#endif
