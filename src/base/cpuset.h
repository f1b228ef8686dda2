/* Arithmetic on CPU sets, and their two text forms. */
#ifndef PADDOCK_BASE_CPUSET_H
#define PADDOCK_BASE_CPUSET_H

#include "paddock.h"

/* `out` may be one of the operands. */
void cpuset_and(paddock_cpuset *out, const paddock_cpuset *a, const paddock_cpuset *b);
void cpuset_or(paddock_cpuset *out, const paddock_cpuset *a, const paddock_cpuset *b);
void cpuset_minus(paddock_cpuset *out, const paddock_cpuset *a, const paddock_cpuset *b);

/* `first` is at most `last`, which is below PADDOCK_MAX_CPUS. */
void cpuset_add_range(paddock_cpuset *set, unsigned first, unsigned last);

bool cpuset_is_empty(const paddock_cpuset *set);
bool cpuset_equal(const paddock_cpuset *a, const paddock_cpuset *b);
bool cpuset_overlaps(const paddock_cpuset *a, const paddock_cpuset *b);
bool cpuset_within(const paddock_cpuset *part, const paddock_cpuset *whole);

/* Returns the lowest CPU that is `from` or above, or -1. */
int cpuset_next(const paddock_cpuset *set, int from);

/* Reads a kernel mask such as "ff,00000001". Errors are those of paddock_cpuset_parse(). */
int cpuset_parse_mask(paddock_cpuset *set, const char *mask);

/* A kernel list for a message. One too long to fit ends in "...". Within one expression,
 * `cpuset_brief(set).text` can be passed to printf(). */
struct cpuset_brief {
    char text[200];
};
struct cpuset_brief cpuset_brief(const paddock_cpuset *set);

/* Holds the list of any set: at worst, two CPUs in every three cost five bytes each. */
#define CPUSET_TEXT_SIZE (PADDOCK_MAX_CPUS * 4)

/* NOLINTBEGIN(bugprone-macro-parentheses): `cpu` is being declared */
#define CPUSET_FOR_EACH(cpu, set)                                                                  \
    for (int cpu = cpuset_next(set, 0); (cpu) >= 0; (cpu) = cpuset_next(set, (cpu) + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
