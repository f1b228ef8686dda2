/* Sizes from the environment, and the process's resident memory. */
#include "task/measure.h"

#include "support/process.h"
#include "support/test.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Every sanitizer's runtime has this. */
extern void __sanitizer_print_stack_trace(void) __attribute__((weak));

unsigned measure_setting(const char *name, unsigned usual)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return usual;
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (*end || value > UINT_MAX)
        fail_msg("%s: expected a whole number, got \"%s\"", name, text);
    return (unsigned)value;
}

bool measure_instrumented(void)
{
    return __sanitizer_print_stack_trace || emulated();
}

unsigned measure_scaled(unsigned count)
{
    return measure_instrumented() ? count / 20 : count;
}

size_t measure_resident_bytes(void)
{
    char line[200];
    FILE *file = fopen("/proc/self/statm", "re");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    return strtoul(strchr(line, ' '), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}
