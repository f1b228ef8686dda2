/* Typed settings: copying, looking up, writing and freeing. */
#include "config/settings.h"

#include "config/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* One allocation, with the paths after the groups. Freeing therefore follows no pointer, and the
 * caller may point any field at memory of its own. */
struct block {
    paddock_settings settings;
    paddock_group_settings groups[];
};

int settings_copy(paddock_settings **copy, const paddock_settings *settings)
{
    size_t count = settings->group_count;
    size_t size = sizeof(struct block) + count * sizeof(paddock_group_settings);
    for (size_t i = 0; i < count; i++)
        if (settings->groups[i].cgroup)
            size += strlen(settings->groups[i].cgroup) + 1;
    struct block *block = malloc(size);
    if (!block)
        return -ENOMEM;

    block->settings = *settings;
    block->settings.groups = count ? block->groups : NULL;
    char *paths = (char *)&block->groups[count];
    for (size_t i = 0; i < count; i++) {
        block->groups[i] = settings->groups[i];
        if (settings->groups[i].cgroup) {
            block->groups[i].cgroup = paths;
            paths = stpcpy(paths, settings->groups[i].cgroup) + 1;
        }
    }
    *copy = &block->settings;
    return 0;
}

void paddock_settings_free(paddock_settings *settings)
{
    free(settings);
}

paddock_group_settings *paddock_settings_group(const paddock_settings *settings, const char *name)
{
    if (!settings || !settings->groups)
        return NULL;
    if (!name)
        name = SETTINGS_DEFAULT_GROUP;
    for (size_t i = 0; i < settings->group_count; i++)
        if (strncmp(settings->groups[i].name, name, PADDOCK_NAME_SIZE) == 0)
            return &settings->groups[i];
    return NULL;
}

bool settings_group_is_shared(const paddock_group_settings *group)
{
    return group->shared != PADDOCK_NO && !group->cgroup;
}

static void write_keys(const struct key *keys, const void *section, FILE *out)
{
    for (const struct key *key = keys; key->name; key++)
        key->type->write(key, section, out);
}

int paddock_settings_write(const paddock_settings *settings, FILE *out)
{
    if (!out || paddock_settings_validate(settings, NULL) < 0)
        return -EINVAL;
    (void)fputs("[pool]\n", out);
    write_keys(keys_of_pool, settings, out);
    for (size_t i = 0; i < settings->group_count; i++) {
        (void)fprintf(out, "\n[group %s]\n", settings->groups[i].name);
        write_keys(keys_of_group, &settings->groups[i], out);
    }
    return fflush(out) != 0 || ferror(out) ? -EIO : 0;
}
