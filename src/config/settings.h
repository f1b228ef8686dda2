/* What the rest of the library needs of typed settings. */
#ifndef PADDOCK_CONFIG_SETTINGS_H
#define PADDOCK_CONFIG_SETTINGS_H

#include "paddock.h"

#define SETTINGS_DEFAULT_GROUP "default"

/* Makes a deep copy, which paddock_settings_free() frees. */
int settings_copy(paddock_settings **copy, const paddock_settings *settings);

int settings_validate_group(const paddock_group_settings *group, paddock_error *error);

/* Each gives -EBUSY, naming the setting, for a change that a running pool cannot make. */
int settings_check_pool_change(const paddock_settings *from, const paddock_settings *to,
                               paddock_error *error);
int settings_check_group_change(const paddock_group_settings *from,
                                const paddock_group_settings *to, paddock_error *error);

#endif
