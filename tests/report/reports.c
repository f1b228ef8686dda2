/* What the tests of counters, metrics, events and traces share. */
#include "report/reports.h"

#include "support/root.h"

#include <locale.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

char *report_text(report_fn *report, paddock_pool *pool)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_non_null(out);
    assert_ok(report(pool, out));
    assert_ok(fclose(out));
    assert_int_equal(strlen(text), size);
    return text;
}

int report_to_full_device(report_fn *report, paddock_pool *pool)
{
    FILE *out = fopen("/dev/full", "we");
    assert_non_null(out);
    int result = report(pool, out);
    fclose(out);
    return result;
}

int run_program(const char *const *arguments, const char *input)
{
    FILE *file = tmpfile();
    assert_non_null(file);
    fputs(input, file);
    assert_ok(fseek(file, 0, SEEK_SET));

    posix_spawn_file_actions_t actions;
    assert_ok(posix_spawn_file_actions_init(&actions));
    assert_ok(posix_spawn_file_actions_adddup2(&actions, fileno(file), STDIN_FILENO));
    pid_t child;
    int failure =
        posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    fclose(file);
    if (failure)
        return -1;
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    /* Under an emulator, a missing program shows only in the child's status. */
    return WEXITSTATUS(status) == 127 ? -1 : WEXITSTATUS(status);
}

/* Few machines have such a locale installed, so this compiles one. */
static bool use_commas(void)
{
    static const char source[] = "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\n"
                                 "grouping 3\nEND LC_NUMERIC\n";
    char *root = root_new(), path[4096];
    snprintf(path, sizeof path, "%s/commas", root);
    run_program((const char *[]){"localedef", "--quiet", "--force", path, NULL}, source);
    assert_ok(setenv("LOCPATH", root, 1));
    bool loaded = setlocale(LC_NUMERIC, "commas") != NULL;
    assert_ok(unsetenv("LOCPATH"));
    root_free(root);
    return loaded;
}

char *report_text_with_commas(report_fn *report, paddock_pool *pool)
{
    if (!use_commas()) {
        paddock_pool_free(pool);
        skip();
    }
    char half[8];
    snprintf(half, sizeof half, "%.1f", 0.5);
    char *text = report_text(report, pool);
    assert_non_null(setlocale(LC_NUMERIC, "C"));
    assert_string_equal(half, "0,5");
    return text;
}

paddock_label label_of(paddock_pool *pool, const char *text)
{
    paddock_label label;
    assert_ok(paddock_profile_label(pool, text, &label));
    return label;
}

paddock_profile_state profile_of(paddock_pool *pool)
{
    paddock_profile_state state;
    assert_ok(paddock_profile_status(pool, &state));
    return state;
}

void start_with_capacity(paddock_pool *pool, size_t capacity)
{
    paddock_profile_options options = {.has_capacity = true, .capacity = capacity};
    assert_ok(paddock_profile_start(pool, &options));
}

void run_labelled(paddock_group *group, paddock_label label)
{
    paddock_task_options options = {.label = label};
    assert_ok(paddock_task_submit(NULL, group, job_nothing, NULL, &options));
    assert_ok(paddock_group_wait(group));
}

void let_pass(uint64_t time)
{
    uint64_t end = paddock_now() + time;
    AWAIT(paddock_now() >= end);
}
