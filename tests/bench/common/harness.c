/* Parameters, timing, checks and output for the benchmark programs. */
#include "harness.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char **params;
static bool *param_was_read;
static int param_count;

static struct figure {
    const char *metric;
    double value;
} figures[16];
static size_t figure_count;

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(1); /* exit handlers of some peers would wait for their workers */
}

void require(bool holds, const char *what)
{
    if (!holds)
        fail("check failed: %s", what);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

void param_init(int count, char **words)
{
    params = words;
    param_count = count;
    param_was_read = allocate((size_t)count, sizeof(bool));
}

const char *param_text(const char *key, const char *fallback)
{
    size_t length = strlen(key);
    for (int i = 0; i < param_count; i++) {
        if (strncmp(params[i], key, length) == 0 && params[i][length] == '=') {
            param_was_read[i] = true;
            fallback = params[i] + length + 1;
        }
    }
    return fallback;
}

double param_real(const char *key, double fallback)
{
    const char *text = param_text(key, NULL);
    if (!text)
        return fallback;
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= 0 && value <= 4e9))
        fail("%s: expected a number from 0 to 4e9, got \"%s\"", key, text);
    return value;
}

size_t param_size(const char *key, size_t fallback)
{
    return (size_t)param_real(key, (double)fallback);
}

bool param_flag(const char *key)
{
    return param_size(key, 0) != 0;
}

unsigned param_choice(const char *key, const char *const *choices)
{
    const char *text = param_text(key, choices[0]);
    char expected[512] = "";
    for (unsigned i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0)
            return i;
        size_t used = strlen(expected);
        snprintf(expected + used, sizeof expected - used, " %s", choices[i]);
    }
    fail("%s: expected one of%s, got \"%s\"", key, expected, text);
}

void param_require_all_read(void)
{
    for (int i = 0; i < param_count; i++)
        if (!param_was_read[i])
            fail("\"%s\" is not a KEY=VALUE that this workload takes", params[i]);
}

void report(const char *metric, double value)
{
    require(figure_count < LENGTH(figures), "the figures fit their table");
    figures[figure_count++] = (struct figure){metric, value};
}

void report_print(void)
{
    for (size_t i = 0; i < figure_count; i++)
        printf("%s\"%s\": %.6g", i ? ", " : "{", figures[i].metric, figures[i].value);
    puts("}");
    fflush(stdout);
}

uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void sleep_until(uint64_t time)
{
    struct timespec until = {(time_t)(time / SECOND), (long)(time % SECOND)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

void sleep_for(uint64_t duration)
{
    sleep_until(clock_now() + duration);
}

void burn(uint64_t duration)
{
    /* The thread's CPU clock is a system call. Instead, a long step between two readings of the
     * fast clock is taken to mean that the thread was not running. */
    const uint64_t longest_step = 2 * MICROSECOND;
    uint64_t last = clock_now();
    for (uint64_t used = 0; used < duration;) {
        uint64_t now = clock_now();
        used += now - last < longest_step ? now - last : longest_step;
        last = now;
    }
}

static int compare_samples(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

double percentile(uint64_t *samples, size_t count, double fraction)
{
    require(count > 0, "there is at least one sample");
    qsort(samples, count, sizeof *samples, compare_samples);
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position, above = below + 1 < count ? below + 1 : below;
    return (double)samples[below] +
           (position - (double)below) * (double)(samples[above] - samples[below]);
}

double measure(uint64_t (*round)(void))
{
    size_t exactly = param_size("rounds", 0), most = exactly ? exactly : 100000, count = 0;
    uint64_t budget = (uint64_t)(param_real("seconds", 0.06) * 1e9);
    uint64_t *times = allocate(most, sizeof *times);

    round();
    uint64_t end = clock_now() + budget;
    do
        times[count++] = round();
    while (count < most && (exactly || clock_now() < end));

    double median = percentile(times, count, 0.5);
    free(times);
    return median;
}

double resident_bytes(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/statm", "re");
    require(file && fgets(line, sizeof line, file), "/proc/self/statm can be read");
    fclose(file);
    return strtod(line + strcspn(line, " "), NULL) * (double)sysconf(_SC_PAGESIZE);
}
