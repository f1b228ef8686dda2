/* The one table of settings, and what can be done with a key of it. */
#ifndef PADDOCK_CONFIG_KEYS_H
#define PADDOCK_CONFIG_KEYS_H

#include "config/quantity.h"
#include "paddock.h"

struct key;

/* What a key's values look like. `section` is a paddock_settings or a paddock_group_settings, in
 * which zero is always the default. Messages leave out the key's name. */
struct key_type {
    /* A path keeps pointing into `text`. */
    int (*parse)(const struct key *key, void *section, const char *text, paddock_error *error);
    int (*check)(const struct key *key, const void *section, paddock_error *error);
    /* Writes a line for a valid value, or nothing for the default. */
    void (*write)(const struct key *key, const void *section, FILE *out);
};

struct key_word {
    const char *text;
    int64_t value;
    bool alias; /* accepted, but never suggested or written */
};

struct key {
    const char *name;
    const struct key_type *type;
    /* The rest is for key_scalar: a keyword, or a number in a range. */
    size_t offset, size;          /* of the field; size 0 if there is none */
    const struct key_word *words; /* ends with a NULL text */
    const struct quantity_unit *units;
    int64_t least, most; /* both 0 if it takes no number */
};

extern const struct key_type key_scalar, key_cpus, key_cache, key_node, key_cgroup;

#define KEYS_MOST 16 /* in one table */

/* Each ends with a NULL name. */
extern const struct key keys_of_pool[], keys_of_group[];

/* Ignores letter case. Returns NULL if there is no such key. */
const struct key *keys_find(const struct key *keys, const char *name);

/* Returns the key that `name` is most likely a slip for, or NULL. */
const struct key *keys_suggest(const struct key *keys, const char *name);

/* Returns the keyword that stands for `value`, or NULL. */
const char *keys_word(const struct key *key, int64_t value);

#endif
