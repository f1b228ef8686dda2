/* The list of a program's tests, and the main() that runs them. */
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_TESTS = 1024, PATIENCE_SECONDS = 120 };

static struct CMUnitTest tests[MOST_TESTS];
static size_t test_count;

void test_add(const char *name, CMUnitTestFunction function)
{
    if (test_count == MOST_TESTS)
        abort();
    tests[test_count++] =
        (struct CMUnitTest){.name = name, .test_func = function, .setup_func = watchdog_reset};
}

int watchdog_reset(void **state)
{
    (void)state;
    const char *seconds = getenv("PADDOCK_TEST_PATIENCE");
    alarm(seconds ? (unsigned)strtoul(seconds, NULL, 10) : PATIENCE_SECONDS);
    return 0;
}

void test_assert_contains(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    print_error("\"%s\" does not contain \"%s\"\n", text, part);
    _fail(file, line);
}

/* Weak, so that a program can bring its own. */
__attribute__((weak)) int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < test_count; i++)
            puts(tests[i].name);
        return 0;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL) != 0;
}
