/* The count of missed expectations. */
#include "task/expect.h"

#include "support/test.h"

#include <stdatomic.h>
#include <stdio.h>

enum { MOST_PRINTED = 10 };

static atomic_uint misses;

bool expect_equal(intmax_t actual, intmax_t wanted, const char *text, const char *file, int line)
{
    if (actual != wanted && atomic_fetch_add(&misses, 1) < MOST_PRINTED)
        fprintf(stderr, "%s:%d: %s is %jd, not %jd\n", file, line, text, actual, wanted);
    return actual == wanted;
}

bool expect_missed(void)
{
    return atomic_load(&misses) > 0;
}

void expect_verdict(void)
{
    unsigned count = atomic_exchange(&misses, 0);
    if (count > 0)
        fail_msg("%u expectations were missed", count);
}
