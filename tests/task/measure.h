/* What the long-running tests need: their size from the environment, and the process's memory. */
#ifndef PADDOCK_TESTS_MEASURE_H
#define PADDOCK_TESTS_MEASURE_H

#include <stdbool.h>
#include <stddef.h>

/* Returns the number in this environment variable, or `usual` if it is not set. */
unsigned measure_setting(const char *name, unsigned usual);

/* Under a sanitizer or an emulator, where the resident memory is mostly not the program's. */
bool measure_instrumented(void);

/* Returns `count`, or a twentieth of it when instrumented. */
unsigned measure_scaled(unsigned count);

size_t measure_resident_bytes(void);

#endif
