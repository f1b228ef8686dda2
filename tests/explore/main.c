/* usage: explore [SCENARIO FIRST-SEED SEEDS MUTANT [trace]]
 *
 * Runs a scenario once for each seed, and stops with status 1 at the first fault. Without arguments
 * it lists the scenarios. driver.py builds and runs it. */
#include "explore/mutant.h"
#include "explore/scenario.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static struct scenario *scenarios, **last_scenario = &scenarios;
static unsigned mutant;

void scenario_add(struct scenario *scenario)
{
    *last_scenario = scenario;
    last_scenario = &scenario->next;
}

unsigned mutant_chosen(void)
{
    return mutant;
}

static void report_crash(int number)
{
    world_fail("crash: signal %d in thread %u", number, world_self);
}

static unsigned number_in(const char *text)
{
    return (unsigned)strtoul(text, NULL, 10);
}

int main(int count, char **arguments)
{
    const struct scenario *scenario = scenarios;
    if (count < 5) {
        for (; scenario; scenario = scenario->next)
            puts(scenario->name);
        return 0;
    }
    while (scenario && strcmp(scenario->name, arguments[1]) != 0)
        scenario = scenario->next;
    if (!scenario) {
        printf("there is no scenario \"%s\"\n", arguments[1]);
        return 2;
    }
    mutant = number_in(arguments[4]);
    atomics_traced = count > 5;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash}, NULL);
    for (unsigned done = 0; done < number_in(arguments[3]); done++)
        world_run(scenario->run, number_in(arguments[2]) + done);
    return 0;
}
