/* cmocka, tests that list themselves, and a watchdog against hangs.
 *
 * A program of any number of files defines its tests with TEST() and needs no main(). It takes an
 * optional pattern of the tests to run, such as '*reload*', or --list. cmocka's assertions work
 * only on the test's own thread: a job notes what it saw, and the test asserts on the note. */
#ifndef PADDOCK_TESTS_TEST_H
#define PADDOCK_TESTS_TEST_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(sentence)                                                                             \
    static void sentence(void **state);                                                            \
    __attribute__((constructor)) static void add_##sentence(void)                                  \
    {                                                                                              \
        test_add(#sentence, sentence);                                                             \
    }                                                                                              \
    static void sentence(void **state __attribute__((unused)))

void test_add(const char *name, CMUnitTestFunction function);

/* Ends the process with SIGALRM in two minutes, or in $PADDOCK_TEST_PATIENCE seconds, unless it is
 * called again first. It starts no thread. Each TEST() starts with it; it is also a cmocka setup.
 */
int watchdog_reset(void **state);

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define assert_ok(result) assert_int_equal(result, 0)
#define assert_contains(text, part) test_assert_contains(text, part, __FILE__, __LINE__)

void test_assert_contains(const char *text, const char *part, const char *file, int line);

#endif
