/* Arithmetic on CPU sets, and their two text forms. */
#include "base/cpuset.h"

#include "base/error.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD_BITS = CHAR_BIT * sizeof(unsigned long),
    WORDS = PADDOCK_MAX_CPUS / WORD_BITS,
    MASK_GROUP_DIGITS = 8,
    MASK_GROUP_BITS = 32,
    LONGEST_QUOTE = 40,
};

#define BLANKS " \t"
#define SPACES BLANKS "\r\n"
#define DIGITS "0123456789"

void cpuset_and(paddock_cpuset *out, const paddock_cpuset *a, const paddock_cpuset *b)
{
    for (size_t i = 0; i < WORDS; i++)
        out->words[i] = a->words[i] & b->words[i];
}

void cpuset_or(paddock_cpuset *out, const paddock_cpuset *a, const paddock_cpuset *b)
{
    for (size_t i = 0; i < WORDS; i++)
        out->words[i] = a->words[i] | b->words[i];
}

void cpuset_minus(paddock_cpuset *out, const paddock_cpuset *a, const paddock_cpuset *b)
{
    for (size_t i = 0; i < WORDS; i++)
        out->words[i] = a->words[i] & ~b->words[i];
}

void cpuset_add_range(paddock_cpuset *set, unsigned first, unsigned last)
{
    unsigned long from_first = ~0UL << (first % WORD_BITS);
    for (unsigned i = first / WORD_BITS; i < last / WORD_BITS; i++) {
        set->words[i] |= from_first;
        from_first = ~0UL;
    }
    set->words[last / WORD_BITS] |= from_first & (~0UL >> (WORD_BITS - 1 - last % WORD_BITS));
}

bool cpuset_is_empty(const paddock_cpuset *set)
{
    return cpuset_next(set, 0) < 0;
}

bool cpuset_equal(const paddock_cpuset *a, const paddock_cpuset *b)
{
    return memcmp(a->words, b->words, sizeof a->words) == 0;
}

bool cpuset_overlaps(const paddock_cpuset *a, const paddock_cpuset *b)
{
    for (size_t i = 0; i < WORDS; i++)
        if (a->words[i] & b->words[i])
            return true;
    return false;
}

bool cpuset_within(const paddock_cpuset *part, const paddock_cpuset *whole)
{
    unsigned long outside = 0;
    for (size_t i = 0; i < WORDS; i++)
        outside |= part->words[i] & ~whole->words[i];
    return outside == 0;
}

int cpuset_next(const paddock_cpuset *set, int from)
{
    unsigned start = from < 0 ? 0 : (unsigned)from;
    unsigned long wanted = ~0UL << (start % WORD_BITS);
    for (unsigned i = start / WORD_BITS; i < WORDS; i++) {
        unsigned long word = set->words[i] & wanted;
        if (word)
            return (int)(i * WORD_BITS) + __builtin_ctzl(word);
        wanted = ~0UL;
    }
    return -1;
}

int paddock_cpuset_add(paddock_cpuset *set, unsigned cpu)
{
    if (!set)
        return -EINVAL;
    if (cpu >= PADDOCK_MAX_CPUS)
        return -ERANGE;
    set->words[cpu / WORD_BITS] |= 1UL << (cpu % WORD_BITS);
    return 0;
}

bool paddock_cpuset_has(const paddock_cpuset *set, unsigned cpu)
{
    return set && cpu < PADDOCK_MAX_CPUS && (set->words[cpu / WORD_BITS] >> (cpu % WORD_BITS) & 1);
}

unsigned paddock_cpuset_count(const paddock_cpuset *set)
{
    unsigned count = 0;
    for (size_t i = 0; set && i < WORDS; i++)
        if (set->words[i])
            count += (unsigned)__builtin_popcountl(set->words[i]);
    return count;
}

/* Reads digits and moves past them. Any number that is too large becomes PADDOCK_MAX_CPUS. */
static bool take_number(const char **at, unsigned *number)
{
    const char *start = *at;
    for (*number = 0; **at >= '0' && **at <= '9'; (*at)++) {
        *number = *number * 10 + (unsigned)(**at - '0');
        if (*number > PADDOCK_MAX_CPUS)
            *number = PADDOCK_MAX_CPUS;
    }
    return *at > start;
}

/* Reads "3" or "3-5", and moves to where the item ends or went wrong. */
static bool take_range(const char **at, unsigned *first, unsigned *last)
{
    if (!take_number(at, first))
        return false;
    *last = *first;
    const char *dash = *at + strspn(*at, BLANKS);
    if (*dash == '-') {
        *at = dash + 1 + strspn(dash + 1, BLANKS);
        if (!take_number(at, last))
            return false;
    }
    return strchr("," SPACES, **at) != NULL; /* the final NUL counts too */
}

/* An empty item is shown by its comma, and a long one is cut between characters. */
static int quoted_length(const char *item, size_t length)
{
    if (length <= LONGEST_QUOTE)
        return length > 0 ? (int)length : 1;
    int shown = LONGEST_QUOTE;
    while (shown > 0 && ((unsigned char)item[shown] & 0xC0) == 0x80)
        shown--;
    return shown;
}

/* Reads one item of a list into `set`, and moves past it. */
static int take_item(const char **at, paddock_cpuset *set, paddock_error *error)
{
    const char *item = *at;
    unsigned first = 0;
    unsigned last = 0;
    bool well_formed = take_range(at, &first, &last);
    int shown = quoted_length(item, (size_t)(*at - item) + strcspn(*at, "," SPACES));

    if (!well_formed)
        return error_set(error, -EINVAL, "expected a CPU list such as 0-3,8, got \"%.*s\"", shown,
                         item);
    if (first >= PADDOCK_MAX_CPUS || last >= PADDOCK_MAX_CPUS)
        return error_set(error, -ERANGE, "expected CPUs 0 to %d, got \"%.*s\"",
                         PADDOCK_MAX_CPUS - 1, shown, item);
    if (first > last)
        return error_set(error, -EINVAL, "expected a rising range such as %u-%u, got \"%.*s\"",
                         last, first, shown, item);
    cpuset_add_range(set, first, last);
    return 0;
}

int paddock_cpuset_parse(paddock_cpuset *set, const char *list, paddock_error *error)
{
    if (!set || !list)
        return error_set(error, -EINVAL, "a CPU set and a list are both needed");
    paddock_cpuset made = {0};
    const char *at = list + strspn(list, SPACES);
    while (*at) {
        int result = take_item(&at, &made, error);
        if (result < 0)
            return result;
        at += strspn(at, SPACES);
        if (*at == ',')
            at += 1 + strspn(at + 1, SPACES);
    }
    *set = made;
    return 0;
}

int cpuset_parse_mask(paddock_cpuset *set, const char *mask)
{
    /* The groups come highest first, so the first one's place is known only from their number. */
    size_t groups = mask[strspn(mask, SPACES)] ? 1 : 0;
    for (const char *at = mask; *at; at++)
        groups += *at == ',';

    paddock_cpuset made = {0};
    while (groups-- > 0) {
        size_t digits = strspn(mask, DIGITS "abcdefABCDEF");
        const char *end = mask + digits;
        bool ends_well = groups > 0 ? *end == ',' : end[strspn(end, SPACES)] == '\0';
        if (digits == 0 || digits > MASK_GROUP_DIGITS || !ends_well)
            return -EINVAL;
        unsigned long bits = strtoul(mask, NULL, 16);
        if (bits && groups >= PADDOCK_MAX_CPUS / MASK_GROUP_BITS)
            return -ERANGE;
        size_t lowest = groups * MASK_GROUP_BITS;
        if (bits)
            made.words[lowest / WORD_BITS] |= bits << (lowest % WORD_BITS);
        mask = end + 1;
    }
    *set = made;
    return 0;
}

size_t paddock_cpuset_format(const paddock_cpuset *set, char *text, size_t size)
{
    size_t length = 0;
    if (!text)
        size = 0;
    if (size > 0)
        text[0] = '\0';
    for (int first = set ? cpuset_next(set, 0) : -1; first >= 0;) {
        int last = first;
        while (paddock_cpuset_has(set, (unsigned)last + 1))
            last++;
        size_t room = length < size ? size - length : 0;
        char *at = room > 0 ? text + length : NULL;
        const char *comma = length > 0 ? "," : "";
        length += (size_t)(last > first ? snprintf(at, room, "%s%d-%d", comma, first, last)
                                        : snprintf(at, room, "%s%d", comma, first));
        first = cpuset_next(set, last + 1);
    }
    return length;
}

struct cpuset_brief cpuset_brief(const paddock_cpuset *set)
{
    static const char more[] = ",...";
    struct cpuset_brief brief;
    if (paddock_cpuset_format(set, brief.text, sizeof brief.text) >= sizeof brief.text) {
        char *comma = memrchr(brief.text, ',', sizeof brief.text - sizeof more);
        memcpy(comma, more, sizeof more);
    }
    return brief;
}
