/* What the rest of the library needs of typed settings. */
#ifndef PADDOCK_CONFIG_SETTINGS_H
#define PADDOCK_CONFIG_SETTINGS_H

#include "paddock.h"

#define SETTINGS_DEFAULT_GROUP "default"
#define SETTINGS_MAX_BYTES ((size_t)1 << 20) /* of a file */

/* Makes a deep copy of valid settings, which paddock_settings_free() frees. */
int settings_copy(paddock_settings **copy, const paddock_settings *settings);

int settings_validate_group(const paddock_group_settings *group, paddock_error *error);

/* Whether shared workers serve the group: `cgroup` implies that they do not. */
bool settings_group_is_shared(const paddock_group_settings *group);

/* Each gives -EBUSY, naming the setting, for a change that a running pool cannot make. */
int settings_check_pool_change(const paddock_settings *from, const paddock_settings *to,
                               paddock_error *error);
int settings_check_group_change(const paddock_group_settings *from,
                                const paddock_group_settings *to, paddock_error *error);

#endif
