/* Decides whether settings are valid, and whether a running pool can change to them. */
#include "config/rules.h"

#include "base/error.h"
#include "base/hint.h"
#include "config/keys.h"
#include "config/settings.h"
#include "config/text.h"

#include <errno.h>
#include <string.h>

int rules_check_name(const char *name, paddock_error *error)
{
    size_t length = strlen(name);
    if (length >= PADDOCK_NAME_SIZE)
        return error_set(error, -EINVAL, "group name: expected up to %d characters, got \"%s\"",
                         PADDOCK_NAME_SIZE - 1, text_excerpt(name).text);
    if (*name < 'a' || *name > 'z' ||
        strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != length)
        return error_set(error, -EINVAL,
                         "group name: expected a letter a-z and then a-z, 0-9 or _, got \"%s\"",
                         text_excerpt(name).text);
    return 0;
}

int rules_check_keys(const paddock_group_settings *group, const char **key, paddock_error *error)
{
    const struct {
        bool broken;
        const char *key, *reason;
    } rules[] = {
        {group->cgroup && !group->dedicated, "cgroup",
         "needs dedicated = 1 or more, since only dedicated workers join it"},
        {group->cgroup && group->shared == PADDOCK_YES, "shared",
         "expected no in a group with a cgroup, which shared workers cannot join"},
        {group->shared == PADDOCK_NO && !group->dedicated, "shared",
         "\"no\" needs dedicated = 1 or more, or no worker would serve the group"},
        {group->memory == PADDOCK_MEMORY_NODE && !group->has_node, "memory",
         "\"node\" needs node = NUMBER in the same group"},
    };
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        if (rules[i].broken) {
            *key = rules[i].key;
            return error_set(error, -EINVAL, "[group %s] %s: %s", group->name, rules[i].key,
                             rules[i].reason);
        }
    }
    return 0;
}

size_t rules_note_name(struct rules_names *names, const paddock_group_settings *groups,
                       size_t index)
{
    const size_t count = sizeof names->slots / sizeof *names->slots;
    uint32_t hash = 0;
    for (const char *c = groups[index].name; *c; c++)
        hash = (hash + (unsigned char)*c) * UINT32_C(0x9E3779B1);
    size_t slot = (hash >> 16) % count;
    for (; names->slots[slot]; slot = (slot + 1) % count)
        if (strcmp(groups[names->slots[slot] - 1].name, groups[index].name) == 0)
            return names->slots[slot] - 1U;
    names->slots[slot] = (uint16_t)(index + 1);
    return index;
}

static int check_values(const struct key *keys, const void *section, bool reserved_are_zero,
                        paddock_error *error)
{
    if (!reserved_are_zero)
        return error_set(error, -EINVAL, "reserved: expected zeros; zero the struct first");
    for (const struct key *key = keys; key->name; key++)
        if (key->type->check(key, section, error) < 0)
            return error_prefix(error, -EINVAL, "%s: ", key->name);
    return 0;
}

int settings_validate_group(const paddock_group_settings *group, paddock_error *error)
{
    if (!group)
        return error_set(error, -EINVAL, "a group's settings are NULL");
    char name[PADDOCK_NAME_SIZE + 1] = "";
    memcpy(name, group->name, PADDOCK_NAME_SIZE); /* the caller's may have no end */
    if (rules_check_name(name, error) < 0)
        return -EINVAL;
    if (check_values(keys_of_group, group, ARE_ZERO(group->reserved), error) < 0)
        return error_prefix(error, -EINVAL, "[group %s] ", name);
    const char *key = NULL;
    return rules_check_keys(group, &key, error);
}

int paddock_settings_validate(const paddock_settings *settings, paddock_error *error)
{
    if (!settings)
        return error_set(error, -EINVAL, "the settings are NULL");
    if (check_values(keys_of_pool, settings, ARE_ZERO(settings->reserved), error) < 0)
        return error_prefix(error, -EINVAL, "[pool] ");
    if (settings->group_count > PADDOCK_MAX_GROUPS)
        return error_set(error, -EINVAL, "expected up to %d groups, got %zu", PADDOCK_MAX_GROUPS,
                         settings->group_count);
    if (settings->group_count > 0 && !settings->groups)
        return error_set(error, -EINVAL, "group_count is %zu, but groups is NULL",
                         settings->group_count);

    struct rules_names names = {{0}};
    for (size_t i = 0; i < settings->group_count; i++) {
        if (settings_validate_group(&settings->groups[i], error) < 0)
            return -EINVAL;
        if (rules_note_name(&names, settings->groups, i) != i)
            return error_set(error, -EINVAL, "[group %s] is repeated", settings->groups[i].name);
    }
    return 0;
}

int settings_check_pool_change(const paddock_settings *from, const paddock_settings *to,
                               paddock_error *error)
{
    if (from->stack != to->stack)
        return error_set(error, -EBUSY, "[pool] stack: changing it needs a restart");
    if ((from->workers == PADDOCK_WORKERS_NONE) != (to->workers == PADDOCK_WORKERS_NONE))
        return error_set(error, -EBUSY, "[pool] workers: going to or from none needs a restart");
    return 0;
}

static bool same_path(const char *a, const char *b)
{
    return a && b ? strcmp(a + strspn(a, "/"), b + strspn(b, "/")) == 0 : a == b;
}

int settings_check_group_change(const paddock_group_settings *from,
                                const paddock_group_settings *to, paddock_error *error)
{
    const struct {
        bool changed;
        const char *key;
    } fixed[] = {
        {from->dedicated != to->dedicated, "dedicated"},
        {!same_path(from->cgroup, to->cgroup), "cgroup"},
        {settings_group_is_shared(from) != settings_group_is_shared(to), "shared"},
    };
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        if (fixed[i].changed)
            return error_set(error, -EBUSY, "[group %s] %s: changing it needs a restart",
                             from->name, fixed[i].key);
    if (from->concurrency == 1 && to->concurrency != 1)
        return error_set(error, -EBUSY,
                         "[group %s] concurrency: leaving 1 needs a restart, since the group's "
                         "jobs may rely on running one at a time",
                         from->name);
    return 0;
}
