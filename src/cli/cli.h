/* What the subcommands of `paddock` share. */
#ifndef PADDOCK_CLI_CLI_H
#define PADDOCK_CLI_CLI_H

#include "paddock.h"

#include <jansson.h>

enum cli_status {
    CLI_OK,
    CLI_FAILED, /* a bad file, a refused group, or a failure of the system */
    CLI_USAGE   /* a bad command line */
};

/* A command line as it was typed. An option that was not given is NULL. */
struct cli_request {
    const char *operand; /* the FILE or DIR of a subcommand that takes one */
    bool json;
    const char *sysroot;
    const char *seconds, *cpus, *quota, *trace;
    const char **loads;
    size_t load_count;
};

/* The subcommands. They need not check their writes to standard output: main() does. */
enum cli_status cli_topology(const struct cli_request *request);
enum cli_status cli_check(const struct cli_request *request);
enum cli_status cli_run(const struct cli_request *request);
enum cli_status cli_capture(const struct cli_request *request);

/* Draws a machine on standard output, for a person. */
void cli_draw_topology(const paddock_topology *topology);

/* Whether the user's locale shows UTF-8. */
bool cli_unicode(void);

/* Prints a pool's CPUs, quota, workers and pacing, for a person. */
void cli_print_pool(const paddock_summary *pool);

/* Each prints "paddock: " and one line on standard error. The first returns CLI_FAILED, and the
 * second CLI_USAGE. */
enum cli_status cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
enum cli_status cli_misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

_Noreturn void cli_out_of_memory(void);

/* As calloc(), but ends the command when there is no memory. Jansson allocates through it too, so
 * building a JSON value cannot fail. */
void *cli_allocate(size_t count, size_t size);

/* Returns a set as a kernel list, which the caller frees. */
char *cli_cpu_list(const paddock_cpuset *set);

/* A JSON string of any bytes: those that are not UTF-8 become U+FFFD. */
json_t *cli_json_text(const char *text);
json_t *cli_json_cpus(const paddock_cpuset *set);

/* A quota in CPUs, or null for none. */
json_t *cli_json_quota(double quota);

/* Prints a value on standard output, and releases it. */
enum cli_status cli_json_print(json_t *value);

#endif
