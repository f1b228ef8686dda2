/* The one table of settings. Parsing, validation and printing all follow it. */
#include "config/keys.h"

#include "config/text.h"

#include <limits.h>
#include <string.h>

#define FIELD(section, field)                                                                      \
    .name = #field, .type = &key_scalar, .offset = offsetof(section, field),                       \
    .size = sizeof(((section *)0)->field)
#define POOL(field) FIELD(paddock_settings, field)
#define GROUP(field) FIELD(paddock_group_settings, field)

/* clang-format off */
#define WORD(text, value) {text, value, false}
#define ALIAS(text, value) {text, value, true}
#define WORDS(...) (const struct key_word[]){__VA_ARGS__, {0}}
#define TRUTH(yes, no) \
    ALIAS("true", yes), ALIAS("1", yes), ALIAS("false", no), ALIAS("0", no)

static const struct key_word switches[] = {
    WORD("yes", PADDOCK_YES), WORD("no", PADDOCK_NO),
    ALIAS("on", PADDOCK_YES), ALIAS("off", PADDOCK_NO), TRUTH(PADDOCK_YES, PADDOCK_NO), {0}};

static const struct key_word localities[] = {
    WORD("none", PADDOCK_LOCALITY_NONE), WORD("auto", PADDOCK_LOCALITY_AUTO),
    WORD("reuse", PADDOCK_LOCALITY_REUSE), WORD("spread", PADDOCK_LOCALITY_SPREAD), {0}};

const struct key keys_of_pool[] = {
    {.name = "version", .type = &key_scalar, .least = 1, .most = 1},
    {POOL(workers), .least = 1, .most = PADDOCK_MAX_WORKERS,
     .words = WORDS(WORD("auto", PADDOCK_WORKERS_AUTO), WORD("cpus", PADDOCK_WORKERS_CPUS),
                    WORD("none", PADDOCK_WORKERS_NONE))},
    {POOL(spare), .least = 0, .most = PADDOCK_MAX_CPUS},
    {POOL(limit), .least = 1, .most = INT64_MAX, .words = WORDS(WORD("none", 0))},
    {POOL(share),
     .words = WORDS(WORD("jobs", PADDOCK_SHARE_JOBS), WORD("time", PADDOCK_SHARE_TIME))},
    {POOL(locality), .words = localities},
    {POOL(pacing),
     .words = WORDS(WORD("auto", PADDOCK_PACING_AUTO), WORD("on", PADDOCK_PACING_ON),
                    WORD("off", PADDOCK_PACING_OFF), ALIAS("yes", PADDOCK_PACING_ON),
                    ALIAS("no", PADDOCK_PACING_OFF), TRUTH(PADDOCK_PACING_ON, PADDOCK_PACING_OFF))},
    {POOL(spin), .units = quantity_times, .least = 1, .most = 60 * QUANTITY_SECOND,
     .words = WORDS(WORD("auto", PADDOCK_SPIN_AUTO), WORD("0", PADDOCK_SPIN_NEVER))},
    {POOL(stack), .units = quantity_sizes, .least = 64 << 10, .most = 1 << 30,
     .words = WORDS(WORD("auto", 0))},
    {0},
};

const struct key keys_of_group[] = {
    {GROUP(weight), .least = 1, .most = 1024},
    {GROUP(priority), .least = 0, .most = 7},
    {GROUP(concurrency), .least = 1, .most = INT_MAX, .words = WORDS(WORD("auto", 0))},
    {GROUP(dedicated), .least = 0, .most = PADDOCK_MAX_WORKERS},
    {GROUP(shared), .words = switches},
    {GROUP(paced), .words = switches},
    {GROUP(limit), .least = 1, .most = INT64_MAX, .words = WORDS(WORD("none", 0))},
    {.name = "cpus", .type = &key_cpus},
    {.name = "cache", .type = &key_cache},
    {.name = "node", .type = &key_node},
    {GROUP(strength),
     .words = WORDS(WORD("preferred", PADDOCK_PREFERRED), WORD("required", PADDOCK_REQUIRED))},
    {GROUP(locality), .words = localities},
    {GROUP(cost),
     .words = WORDS(WORD("any", PADDOCK_COST_ANY), WORD("heavy", PADDOCK_COST_HEAVY),
                    WORD("light", PADDOCK_COST_LIGHT))},
    {GROUP(prefer_same_worker), .words = switches},
    {GROUP(memory),
     .words = WORDS(WORD("default", PADDOCK_MEMORY_DEFAULT), WORD("node", PADDOCK_MEMORY_NODE))},
    {.name = "cgroup", .type = &key_cgroup},
    {0},
};
/* clang-format on */

_Static_assert(sizeof keys_of_pool / sizeof(struct key) <= KEYS_MOST + 1, "raise KEYS_MOST");
_Static_assert(sizeof keys_of_group / sizeof(struct key) <= KEYS_MOST + 1, "raise KEYS_MOST");

const struct key *keys_find(const struct key *keys, const char *name)
{
    for (const struct key *key = keys; key->name; key++)
        if (text_is(name, key->name))
            return key;
    return NULL;
}

const struct key *keys_suggest(const struct key *keys, const char *name)
{
    const struct key *best = NULL;
    size_t fewest = SIZE_MAX;
    for (const struct key *key = keys; key->name; key++) {
        size_t slips = text_slips(name, key->name);
        if (slips < fewest && slips <= (strlen(key->name) > 4 ? 2U : 1U)) {
            best = key;
            fewest = slips;
        }
    }
    return best;
}

const char *keys_word(const struct key *key, int64_t value)
{
    for (const struct key_word *word = key->words; word && word->text; word++)
        if (word->value == value)
            return word->text;
    return NULL;
}
