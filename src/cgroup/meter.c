/* Reads the CPU time and the throttling of the cgroup that holds the quota. */
#include "cgroup/meter.h"

#include "base/clock.h"
#include "base/file.h"
#include "cgroup/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STAT_SIZE = 1024 };

void cgroup_meter_init(struct cgroup_meter *meter)
{
    *meter = (struct cgroup_meter){.lock = PTHREAD_MUTEX_INITIALIZER, .stat = -1, .account = -1};
}

static void close_files(struct cgroup_meter *meter)
{
    if (meter->stat >= 0)
        (void)close(meter->stat);
    if (meter->account >= 0)
        (void)close(meter->account);
    meter->stat = meter->account = -1;
    free(meter->directory);
    meter->directory = NULL;
}

void cgroup_meter_destroy(struct cgroup_meter *meter)
{
    close_files(meter);
    pthread_mutex_destroy(&meter->lock);
}

static bool read_throttling(const struct cgroup_meter *meter, struct cgroup_throttling *now)
{
    char text[STAT_SIZE];
    return meter->stat >= 0 && file_reread(meter->stat, text, sizeof text) >= 0 &&
           cgroup_parse_counter(text, "nr_periods", &now->periods) &&
           cgroup_parse_counter(text, "nr_throttled", &now->throttled);
}

/* Adds what has happened since the last look. False if the cgroup is gone. */
static bool accumulate(struct cgroup_meter *meter)
{
    struct cgroup_throttling now;
    if (!read_throttling(meter, &now))
        return false;
    if (now.periods >= meter->last.periods && now.throttled >= meter->last.throttled) {
        meter->total.periods += now.periods - meter->last.periods;
        meter->total.throttled += now.throttled - meter->last.throttled;
    }
    meter->last = now;
    return true;
}

/* On v1, time is counted by another controller, which may be in another hierarchy. Its cgroup
 * stands for the same processes only if it has the same path and holds us too. */
static int open_account(const struct cgroup_view *view, size_t level)
{
    const struct cgroup_place *cpu = &view->places[HIERARCHY_CPU];
    const struct cgroup_place *account = &view->places[HIERARCHY_CPUACCT];
    if (!account->path || level < account->top || level > account->length ||
        memcmp(account->path, cpu->path, level) != 0 ||
        (level < account->length && account->path[level] != '/'))
        return -ENOENT;
    /* In a namespace, "/" may be a container in one hierarchy and the whole machine in the other.
     * Only a true root has this file. */
    int result = level == 0 ? file_exists(view->root, "%s/release_agent", account->mount) : -ENOENT;
    if (result == 0 || file_is_shortage(result))
        return result == 0 ? -ENOENT : result;
    return file_open(view->root, PLACE_FORMAT "/cpuacct.usage", PLACE_AT(account, level));
}

/* Takes `directory`. */
static int open_files(struct cgroup_meter *meter, const struct cgroup_view *view,
                      const struct cgroup_limits *limits, char *directory)
{
    meter->aims++;
    meter->directory = directory;
    meter->stat = file_open(view->root, "%s/cpu.stat", directory);
    if (limits->hierarchy != HIERARCHY_UNIFIED)
        meter->account = open_account(view, limits->level);
    meter->last = (struct cgroup_throttling){0};
    (void)read_throttling(meter, &meter->last);

    int result = file_only_shortage(meter->stat);
    if (result == 0)
        result = file_only_shortage(meter->account);
    if (result < 0)
        close_files(meter);
    return result;
}

int cgroup_meter_aim(struct cgroup_meter *meter, const struct cgroup_view *view,
                     const struct cgroup_limits *limits)
{
    char *directory = NULL;
    const struct cgroup_place *place = &view->places[limits->hierarchy];
    if (limits->quota > 0 && asprintf(&directory, PLACE_FORMAT, PLACE_AT(place, limits->level)) < 0)
        return -ENOMEM;

    int result = 0;
    pthread_mutex_lock(&meter->lock);
    /* A cgroup can be removed and made again under the same name; the old files then fail. */
    bool alive = accumulate(meter);
    if (alive && directory && meter->view_epoch == view->epoch &&
        strcmp(directory, meter->directory) == 0) {
        free(directory);
    } else {
        close_files(meter);
        meter->view_epoch = view->epoch;
        if (directory)
            result = open_files(meter, view, limits, directory);
    }
    pthread_mutex_unlock(&meter->lock);
    return result;
}

static bool read_usage(const struct cgroup_meter *meter, uint64_t *used)
{
    char text[STAT_SIZE];
    const char *at = text;
    int file = meter->account >= 0 ? meter->account : meter->stat;
    if (file < 0 || file_reread(file, text, sizeof text) < 0)
        return false;
    if (meter->account >= 0)
        return file_take_number(&at, used);
    if (!cgroup_parse_counter(text, "usage_usec", used))
        return false;
    *used *= 1000;
    return true;
}

uint64_t cgroup_meter_usage(struct cgroup_meter *meter, uint64_t *source)
{
    uint64_t used = 0;
    pthread_mutex_lock(&meter->lock);
    *source = read_usage(meter, &used) ? meter->aims : 0;
    pthread_mutex_unlock(&meter->lock);
    return *source != 0 ? used : clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

struct cgroup_throttling cgroup_meter_throttling(struct cgroup_meter *meter)
{
    pthread_mutex_lock(&meter->lock);
    (void)accumulate(meter);
    struct cgroup_throttling total = meter->total;
    pthread_mutex_unlock(&meter->lock);
    return total;
}
