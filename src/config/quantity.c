/* Numbers as people write them: counts, times and sizes. */
#include "config/quantity.h"

#include "config/text.h"

#include <inttypes.h>
#include <stdio.h>

/* clang-format off */
const struct quantity_unit quantity_times[] = {
    {"s", QUANTITY_SECOND},
    {"ms", 1000000},
    {"us", 1000}, {"\u00b5s", 1000}, {"\u03bcs", 1000}, /* the micro sign, and Greek mu */
    {"ns", 1},
    {0},
};

const struct quantity_unit quantity_sizes[] = {
    {"G", 1 << 30}, {"GB", 1 << 30}, {"GiB", 1 << 30},
    {"M", 1 << 20}, {"MB", 1 << 20}, {"MiB", 1 << 20},
    {"K", 1 << 10}, {"KB", 1 << 10}, {"KiB", 1 << 10},
    {"", 1}, {"B", 1},
    {0},
};
/* clang-format on */

const char *quantity_digits(const char *text, int64_t *value)
{
    if (!text_is_digit(*text))
        return NULL;
    for (*value = 0; text_is_digit(*text); text++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *text - '0', value))
            return NULL;
    return text;
}

/* Reads the digits after a decimal point, in billionths. */
static const char *read_fraction(const char *text, int64_t *billionths)
{
    if (!text_is_digit(*text))
        return NULL;
    for (int64_t place = QUANTITY_SECOND / 10; text_is_digit(*text); text++, place /= 10)
        *billionths += (*text - '0') * place;
    return text;
}

bool quantity_parse(const char *text, const struct quantity_unit *units, int64_t *value)
{
    int64_t whole = 0;
    int64_t billionths = 0;
    if (!units || *text != '.')
        text = quantity_digits(text, &whole);
    if (!units) {
        *value = whole;
        return text && !*text;
    }
    if (text && *text == '.')
        text = read_fraction(text + 1, &billionths);
    if (!text)
        return false;
    for (const struct quantity_unit *unit = units; unit->suffix; unit++)
        if (text_is(text_skip_blanks(text), unit->suffix))
            return !__builtin_mul_overflow(whole, unit->scale, value) &&
                   !__builtin_add_overflow(*value, billionths * unit->scale / QUANTITY_SECOND,
                                           value);
    return false;
}

struct quantity_text quantity_format(int64_t value, const struct quantity_unit *units)
{
    const struct quantity_unit plain = {"", 1};
    const struct quantity_unit *unit = units ? units : &plain;
    while (value % unit->scale != 0)
        unit++;
    struct quantity_text result;
    (void)snprintf(result.text, sizeof result.text, "%" PRId64 "%s", value / unit->scale,
                   unit->suffix);
    return result;
}
