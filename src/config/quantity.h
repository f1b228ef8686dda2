/* Numbers as people write them: counts, times such as 50us, and sizes such as 8M. */
#ifndef PADDOCK_CONFIG_QUANTITY_H
#define PADDOCK_CONFIG_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

#define QUANTITY_SECOND INT64_C(1000000000)

struct quantity_unit {
    const char *suffix;
    int64_t scale;
};

/* Largest first, with the usual spelling of each unit before its others; a NULL suffix ends it. */
extern const struct quantity_unit quantity_times[]; /* to nanoseconds */
extern const struct quantity_unit quantity_sizes[]; /* to bytes */

/* Reads decimal digits. Returns what follows, or NULL for no digit or too large a number. */
const char *quantity_digits(const char *text, int64_t *value);

/* Reads all of `text`: a whole number if `units` is NULL, else a decimal one with a unit. */
bool quantity_parse(const char *text, const struct quantity_unit *units, int64_t *value);

/* The exact value, in the largest unit that divides it. */
struct quantity_text {
    char text[32];
};
struct quantity_text quantity_format(int64_t value, const struct quantity_unit *units);

#endif
