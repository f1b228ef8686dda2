/* Settings read from files, and from things that are not ordinary files. */
#include "config/config.h"
#include "support/root.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct path {
    char text[PATH_MAX];
};

static struct path beneath(const char *root, const char *name)
{
    struct path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", root, name);
    return path;
}

static void assert_refused(const char *path, int code, const char *cause)
{
    paddock_settings *settings = NULL;
    paddock_error error;
    assert_int_equal(paddock_settings_load(&settings, path, &error), code);
    assert_int_equal(error.code, code);
    assert_null(settings);
    assert_memory_equal(error.message, path, strlen(path));
    assert_contains(error.message, cause);
}

static unsigned spare_in(const char *path)
{
    paddock_settings *settings = NULL;
    assert_int_equal(paddock_settings_load(&settings, path, NULL), 0);
    unsigned spare = settings->spare;
    paddock_settings_free(settings);
    return spare;
}

TEST(a_missing_file_and_a_directory_say_what_they_are)
{
    char *root = root_new();
    assert_refused(beneath(root, "none.ini").text, -ENOENT, "No such file");
    assert_refused(root, -EISDIR, "directory");
    root_free(root);
}

TEST(a_file_may_have_1_mib_and_no_more)
{
    char *root = root_new();
    static const char tail[] = "[pool]\nspare = 3";
    const size_t size = (size_t)1 << 20;
    char *text = malloc(size + 1);
    assert_non_null(text);
    memset(text, '\n', size);
    memcpy(text + size + 1 - sizeof tail, tail, sizeof tail);
    root_write(root, text + 1, "full.ini");
    root_write(root, text, "over.ini");
    free(text);
    assert_int_equal(spare_in(beneath(root, "full.ini").text), 3);
    assert_refused(beneath(root, "over.ini").text, -EFBIG, "1 MiB");
    root_free(root);
}

TEST(a_device_with_no_end_is_refused)
{
    assert_refused("/dev/zero", -EFBIG, "1 MiB");
    assert_int_equal(spare_in("/dev/null"), 0);
}

TEST(a_pipe_is_read_like_a_file)
{
    static const char text[] = "[pool]\nspare = 5\n";
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], text, strlen(text)), strlen(text));
    assert_int_equal(close(ends[1]), 0);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    assert_int_equal(spare_in(path), 5);
    assert_int_equal(spare_in(path), 0); /* its writer has finished: an empty file */
    assert_int_equal(close(ends[0]), 0);
}

TEST(a_named_pipe_with_no_writer_neither_hangs_nor_passes_for_empty)
{
    char *root = root_new();
    struct path path = beneath(root, "fifo");
    assert_int_equal(mkfifo(path.text, 0600), 0);
    assert_refused(path.text, -ENXIO, "nothing writes");
    root_free(root);
}

TEST(null_arguments_are_errors)
{
    paddock_settings *settings = NULL;
    assert_int_equal(paddock_settings_load(&settings, NULL, NULL), -EINVAL);
    assert_int_equal(paddock_settings_load(NULL, "/dev/null", NULL), -EINVAL);
    assert_int_equal(paddock_settings_parse(&settings, NULL, 1, "x", NULL), -EINVAL);
    assert_int_equal(paddock_settings_parse(NULL, "", 0, "x", NULL), -EINVAL);
    assert_int_equal(paddock_settings_validate(NULL, NULL), -EINVAL);
    assert_int_equal(paddock_settings_write(NULL, stdout), -EINVAL);
    assert_null(paddock_settings_group(NULL, "web"));
    paddock_settings_free(NULL);
}
