/* Files beneath a root. */
#include "base/file.h"

#include "support/root.h"
#include "support/test.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(a_value_ends_at_its_newline_even_if_a_nul_follows)
{
    char *root = root_new();
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/list", root);
    FILE *file = fopen(path, "we");
    assert_int_equal(fwrite("0-3\n", 1, sizeof "0-3\n", file), sizeof "0-3\n");
    assert_ok(fclose(file));

    paddock_cpuset set;
    assert_ok(file_read_list(&set, root, "/%s", "list"));
    assert_cpu_list(&set, "0-3");
    root_free(root);
}

TEST(a_number_is_plain_digits_that_fit)
{
    char *root = root_new();
    uint64_t number = 0;
    root_write(root, "18446744073709551615", "n");
    assert_ok(file_read_number(&number, root, "/n"));
    assert_true(number == UINT64_MAX);
    static const char *const bad[] = {"", "-1", "12K", "18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        root_write(root, bad[i], "n");
        assert_int_equal(file_read_number(&number, root, "/n"), -EINVAL);
    }
    assert_int_equal(file_read_number(&number, root, "/absent"), -ENOENT);
    root_free(root);
}

TEST(a_long_list_is_read_whole_and_a_file_past_its_limit_is_refused)
{
    char *root = root_new();
    paddock_cpuset even = {0};
    for (unsigned cpu = 0; cpu < PADDOCK_MAX_CPUS; cpu += 2)
        assert_ok(paddock_cpuset_add(&even, cpu));
    char list[CPUSET_TEXT_SIZE];
    size_t length = paddock_cpuset_format(&even, list, sizeof list) + 1;
    root_write(root, list, "list");

    paddock_cpuset set;
    assert_ok(file_read_list(&set, root, "/list"));
    assert_true(cpuset_equal(&set, &even));
    char *text = NULL;
    assert_int_equal(file_load(&text, length - 1, root, "/list"), -EFBIG);
    assert_int_equal(file_load(&text, length, "", "/dev/zero"), -EFBIG);
    assert_null(text);
    assert_ok(file_load(&text, length, root, "/list"));
    assert_int_equal(strlen(text), length);
    free(text);
    root_free(root);
}

TEST(a_fifo_a_directory_or_an_endless_path_is_an_error_and_no_hang)
{
    char *root = root_new();
    char text[PATH_MAX];
    (void)snprintf(text, sizeof text, "%s/fifo", root);
    assert_ok(mkfifo(text, 0600));
    assert_int_equal(file_read(text, sizeof text, root, "/fifo"), -ESPIPE);
    assert_int_equal(file_read(text, sizeof text, root, "/"), -EISDIR);
    assert_true(file_open(root, "/%0*d", 2 * PATH_MAX, 0) == -ENAMETOOLONG);
    root_free(root);
}

TEST(descriptors_are_close_on_exec)
{
    int descriptor = file_open("", "/dev/null");
    assert_int_equal(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
    assert_ok(close(descriptor));
}

TEST(only_a_prefix_and_a_number_make_a_numbered_entry)
{
    char *root = root_new();
    static const char *const names[] = {"cpu0", "cpu1500", "cpu", "cpufreq", "cpu2x", "cpu99999"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        root_write(root, "", "%s", names[i]);
    paddock_cpuset numbers;
    assert_ok(file_list_numbered(&numbers, "cpu", root, "/"));
    assert_cpu_list(&numbers, "0,1500");
    root_free(root);
}

TEST(a_key_matches_only_a_whole_word_at_the_start_of_a_line)
{
    const char *text = "core_usage 1\nusage_usec 2\nusage\t 3";
    assert_string_equal(file_find_value(text, "usage"), "3");
    assert_null(file_find_value(text, "usec"));
}
