/* What every benchmark program shares: parameters, timing, checks and its one line of output. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* Parameters are the KEY=VALUE words of the command line, and the last of a key wins. Read them on
 * one thread at a time, and outside anything that is timed for less than a microsecond. */
void param_init(int count, char **words);
const char *param_text(const char *key, const char *fallback);
double param_real(const char *key, double fallback);
size_t param_size(const char *key, size_t fallback);
bool param_flag(const char *key);

/* Returns the position of the value among `choices`, which ends in NULL. The default is 0. */
unsigned param_choice(const char *key, const char *const *choices);

/* Fails if a parameter was never read: a misspelt one must not pass for a measurement. */
void param_require_all_read(void);

/* Adds a figure to the JSON object that report_print() writes. */
void report(const char *metric, double value);
void report_print(void);

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
void require(bool holds, const char *what);

/* Returns zeroed memory, or fails. */
void *allocate(size_t count, size_t size);

uint64_t clock_now(void);
void sleep_until(uint64_t time);
void sleep_for(uint64_t duration);

/* Uses this much CPU time. Time spent preempted or throttled does not count. */
void burn(uint64_t duration);

/* Sorts the samples and returns the one that this fraction of them lies below. */
double percentile(uint64_t *samples, size_t count, double fraction);

/* Runs one round to warm up, then more for `seconds` (at least one, or exactly `rounds`), and
 * returns the median of what they returned: the time that each spent on the measured part. */
double measure(uint64_t (*round)(void));

/* The process's resident memory in bytes. */
double resident_bytes(void);

#endif
