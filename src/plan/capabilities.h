/* Says what works on a machine and, in words, what does not. */
#ifndef PADDOCK_PLAN_CAPABILITIES_H
#define PADDOCK_PLAN_CAPABILITIES_H

#include "paddock.h"

/* Adds one line to the notes. A line that does not fit is left out. */
void capabilities_note(paddock_capabilities *capabilities, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Fills in `cores`, `caches` and `nodes` for a snapshot that was read with `needs`. `root` is where
 * its sysfs is, or NULL for a caller's provider. The only errors are shortages. */
int capabilities_of_shape(paddock_capabilities *capabilities, const paddock_topology *topology,
                          unsigned needs, const char *root);

#endif
