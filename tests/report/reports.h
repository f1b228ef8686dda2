/* What the tests of counters, metrics, events and traces share. */
#ifndef PADDOCK_TESTS_REPORTS_H
#define PADDOCK_TESTS_REPORTS_H

#include "support/latch.h"
#include "support/pools.h"
#include "support/test.h"

#define AWKWARD_LABEL "say \"gr\xC3\xBC\xC3\x9F\" \\n\n\t\x01 \xE6\x97\xA5 \xF0\x9F\x90\x8E},{\\"

typedef int report_fn(paddock_pool *pool, FILE *out);

/* Returns what `report` writes, to be freed. */
char *report_text(report_fn *report, paddock_pool *pool);

/* Returns the result of writing the report to a device that is full. */
int report_to_full_device(report_fn *report, paddock_pool *pool);

/* As report_text(), while the process writes a half as 0,5. Skips the test if it cannot. */
char *report_text_with_commas(report_fn *report, paddock_pool *pool);

/* Runs a program from the PATH, and returns its exit status, or -1 if there is no such program. */
int run_program(const char *const *arguments, const char *input);

paddock_label label_of(paddock_pool *pool, const char *text);
paddock_profile_state profile_of(paddock_pool *pool);
void start_with_capacity(paddock_pool *pool, size_t capacity);

/* Runs a task with this label, and waits for its group. */
void run_labelled(paddock_group *group, paddock_label label);

/* Returns when the clock has moved on by `time`. */
void let_pass(uint64_t time);

#endif
