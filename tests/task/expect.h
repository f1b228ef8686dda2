/* Assertions for any thread. A miss is printed at once, and fails the test when it has ended, so
 * that no job is left with a pointer into an abandoned frame. */
#ifndef PADDOCK_TESTS_EXPECT_H
#define PADDOCK_TESTS_EXPECT_H

#include <stdbool.h>
#include <stdint.h>

/* Each is true if the expectation was met. */
#define EXPECT(condition) expect_equal((condition) ? 1 : 0, 1, #condition, __FILE__, __LINE__)
#define EXPECT_OK(call) expect_equal(call, 0, #call, __FILE__, __LINE__)
#define EXPECT_EQUAL(actual, wanted)                                                               \
    expect_equal((intmax_t)(actual), (intmax_t)(wanted), #actual, __FILE__, __LINE__)

bool expect_equal(intmax_t actual, intmax_t wanted, const char *text, const char *file, int line);

bool expect_missed(void);

/* On the test's own thread: fails it if anything was missed since the last call. */
void expect_verdict(void);

#endif
