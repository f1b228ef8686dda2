/* The rules that span more than one value. Loading and validation share them. */
#ifndef PADDOCK_CONFIG_RULES_H
#define PADDOCK_CONFIG_RULES_H

#include "paddock.h"

int rules_check_name(const char *name, paddock_error *error);

/* Checks that a group's keys agree with each other, and names the one at fault in `key`. */
int rules_check_keys(const paddock_group_settings *group, const char **key, paddock_error *error);

/* Finds repeated names among up to PADDOCK_MAX_GROUPS groups. Start with it zeroed. */
struct rules_names {
    uint16_t slots[2 * PADDOCK_MAX_GROUPS]; /* one more than a group's index; 0 for empty */
};

/* Notes the name of groups[index]. Returns the index of the first group that has that name. */
size_t rules_note_name(struct rules_names *names, const paddock_group_settings *groups,
                       size_t index);

#endif
