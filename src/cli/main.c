/* The `paddock` command: reads the command line and hands it to a subcommand. */
#include "cli/cli.h"

#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum option_id { JSON, SYSROOT, SECONDS, LOAD, CPUS, QUOTA, TRACE, HELP, OPTION_COUNT };

#define TAKES(id) (1U << (id))

static const struct {
    const char *name, *value, *purpose;
} options[OPTION_COUNT] = {
    [JSON] = {"json", NULL, "print JSON"},
    [SYSROOT] = {"sysroot", "DIR", "read the machine from the files beneath DIR"},
    [SECONDS] = {"seconds", "S", "run for S seconds (default 3)"},
    [LOAD] = {"load", "NAME=RATE:COST", "load a group, as web=1000:50us or batch=max:200us"},
    [CPUS] = {"cpus", "LIST", "run in a temporary cgroup with these CPUs"},
    [QUOTA] = {"quota", "CPUS", "run in a temporary cgroup with this quota, as 1.5"},
    [TRACE] = {"trace", "OUT", "write a trace that Perfetto opens"},
    [HELP] = {"help", NULL, "print this help"},
};

struct command {
    const char *name;
    const char *operand; /* NULL if it takes none */
    const char *purpose;
    unsigned options; /* beside --json and --help */
    enum cli_status (*run)(const struct cli_request *request);
};

static const struct command commands[] = {
    {"topology", NULL, "draw the machine as a pool sees it", TAKES(SYSROOT), cli_topology},
    {"check", "FILE", "explain what a settings file would do here", TAKES(SYSROOT), cli_check},
    {"run", "FILE", "rehearse a settings file under load, on real threads",
     TAKES(SECONDS) | TAKES(LOAD) | TAKES(CPUS) | TAKES(QUOTA) | TAKES(TRACE), cli_run},
    {"capture", "DIR", "copy the files that --sysroot reads, for a bug report", TAKES(SYSROOT),
     cli_capture},
    {0},
};

static bool takes(const struct command *command, int id)
{
    return (command->options | TAKES(JSON) | TAKES(HELP)) & TAKES(id);
}

static void print_entry(const char *prefix, const char *name, const char *value,
                        const char *purpose)
{
    int used = printf("  %s%s %s", prefix, name, value ? value : "");
    printf("%*s%s\n", 26 - used, "", purpose);
}

static void print_commands(void)
{
    puts("usage: paddock COMMAND [OPTION]...\n\n"
         "Shows what a paddock thread pool would do on a machine.\n");
    for (const struct command *command = commands; command->name; command++)
        print_entry("", command->name, command->operand, command->purpose);
    puts("\n`paddock COMMAND --help` lists a command's options, and `paddock --version` gives\n"
         "the version. The manual is in paddock(1) and paddock.ini(5).");
}

static void print_options(const struct command *command)
{
    printf("usage: paddock %s%s%s [OPTION]...\n\n%c%s.\n\n", command->name,
           command->operand ? " " : "", command->operand ? command->operand : "",
           *command->purpose - 'a' + 'A', command->purpose + 1);
    for (int id = 0; id < OPTION_COUNT; id++)
        if (takes(command, id))
            print_entry("--", options[id].name, options[id].value, options[id].purpose);
}

static enum cli_status take_operand(const struct command *command, const char *word,
                                    struct cli_request *request)
{
    if (!command->operand || request->operand)
        return cli_misuse("%s: unexpected argument \"%s\"; see paddock %s --help", command->name,
                          word, command->name);
    request->operand = word;
    return CLI_OK;
}

static enum cli_status take_option(int id, const char *value, struct cli_request *request)
{
    const char **places[OPTION_COUNT] = {
        [SYSROOT] = &request->sysroot, [SECONDS] = &request->seconds, [CPUS] = &request->cpus,
        [QUOTA] = &request->quota,     [TRACE] = &request->trace,
    };
    if (value && !*value)
        return cli_misuse("--%s needs %s", options[id].name, options[id].value);
    if (id == JSON)
        request->json = true;
    else if (id == LOAD)
        request->loads[request->load_count++] = value;
    else if (*places[id])
        return cli_misuse("--%s is given twice", options[id].name);
    else
        *places[id] = value;
    return CLI_OK;
}

/* getopt_long() reports an option as this plus its id, clear of every short option. */
enum { FIRST_OPTION = 256 };

static void list_options(const struct command *command, struct option *list)
{
    for (int id = 0; id < OPTION_COUNT; id++)
        if (takes(command, id))
            *list++ = (struct option){options[id].name,
                                      options[id].value ? required_argument : no_argument, NULL,
                                      FIRST_OPTION + id};
}

/* `words` starts at the subcommand's name. */
static enum cli_status run_command(const struct command *command, int count, char **words,
                                   struct cli_request *request)
{
    struct option list[OPTION_COUNT + 1] = {0};
    list_options(command, list);

    enum cli_status status = CLI_OK;
    while (status == CLI_OK) {
        const char *word = words[optind];
        /* The leading '-' keeps words in order, so options may follow the operand. */
        int found = getopt_long(count, words, "-:h", list, NULL);
        if (found == -1)
            break;
        if (found == 'h' || found == FIRST_OPTION + HELP) {
            print_options(command);
            return CLI_OK;
        }
        if (found == 1)
            status = take_operand(command, optarg, request);
        else if (found >= FIRST_OPTION)
            status = take_option(found - FIRST_OPTION, optarg, request);
        else if (found == ':')
            status = take_option(optopt - FIRST_OPTION, "", request);
        else
            status = cli_misuse("%s: unknown option \"%s\"; see paddock %s --help", command->name,
                                word, command->name);
    }
    while (status == CLI_OK && optind < count)
        status = take_operand(command, words[optind++], request);
    if (status == CLI_OK && command->operand && !(request->operand && *request->operand))
        status = cli_misuse("%s needs a %s; see paddock %s --help", command->name, command->operand,
                            command->name);
    return status == CLI_OK ? command->run(request) : status;
}

static enum cli_status dispatch(int count, char **words)
{
    if (count < 1)
        return cli_misuse("expected a command; see paddock --help");
    if (!strcmp(words[0], "--version")) {
        puts(PACKAGE_STRING);
        return CLI_OK;
    }
    bool help = !strcmp(words[0], "--help") || !strcmp(words[0], "-h") || !strcmp(words[0], "help");
    if (help && count == 1) {
        print_commands();
        return CLI_OK;
    }
    const char *name = words[help ? 1 : 0];
    const struct command *command = commands;
    while (command->name && strcmp(name, command->name) != 0)
        command++;
    if (!command->name)
        return cli_misuse("expected a command, got \"%s\"; see paddock --help", name);
    if (help) {
        print_options(command);
        return CLI_OK;
    }
    struct cli_request request = {.loads = cli_allocate((size_t)count, sizeof(char *))};
    enum cli_status status = run_command(command, count, words, &request);
    free((void *)request.loads);
    return status;
}

static void *allocate_for_json(size_t size)
{
    return cli_allocate(1, size);
}

int main(int argc, char **argv)
{
    (void)setlocale(LC_CTYPE, "");
    json_set_alloc_funcs(allocate_for_json, free);
    enum cli_status status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0)
        status = cli_fail("cannot write to standard output: %s", strerror(errno));
    else if (ferror(stdout))
        status = cli_fail("cannot write to standard output");
    return (int)status;
}
