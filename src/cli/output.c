/* The messages, text and JSON values that the subcommands share. */
#include "cli/cli.h"

#include "base/utf8.h"

#include <langinfo.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list arguments)
{
    (void)fflush(stdout);
    (void)fputs("paddock: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
}

enum cli_status cli_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return CLI_FAILED;
}

enum cli_status cli_misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return CLI_USAGE;
}

void cli_out_of_memory(void)
{
    exit((int)cli_fail("out of memory"));
}

void *cli_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        cli_out_of_memory();
    return memory;
}

char *cli_cpu_list(const paddock_cpuset *set)
{
    size_t size = paddock_cpuset_format(set, NULL, 0) + 1;
    char *list = cli_allocate(size, 1);
    (void)paddock_cpuset_format(set, list, size);
    return list;
}

bool cli_unicode(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

void cli_print_pool(const paddock_summary *pool)
{
    char *cpus = cli_cpu_list(&pool->cpus);
    printf("CPUs     %s", *cpus ? cpus : "unknown");
    free(cpus);
    if (pool->quota > 0)
        printf(", with a quota of %g; pacing is %s\n", pool->quota, pool->pacing ? "on" : "off");
    else
        puts(", with no quota");
    printf("Workers  %u shared, %u dedicated\n", pool->workers, pool->dedicated);
}

json_t *cli_json_text(const char *text)
{
    static const char replacement[] = "\xEF\xBF\xBD";
    char *clean = cli_allocate(strlen(text) + 1, sizeof replacement);
    char *end = clean;
    while (*text) {
        size_t length = utf8_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    json_t *value = json_string(clean);
    free(clean);
    return value;
}

json_t *cli_json_cpus(const paddock_cpuset *set)
{
    char *list = cli_cpu_list(set);
    json_t *value = json_string(list);
    free(list);
    return value;
}

json_t *cli_json_quota(double quota)
{
    return quota > 0 ? json_real(quota) : json_null();
}

enum cli_status cli_json_print(json_t *value)
{
    if (!value)
        return cli_fail("the result cannot be written as JSON");
    (void)json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    (void)putchar('\n');
    json_decref(value);
    return CLI_OK;
}
