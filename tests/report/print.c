/* Text and numbers, as metrics and traces write them. */
#include "report/print.h"
#include "support/test.h"

static void assert_quoted(const char *text, enum print_syntax syntax, const char *expected)
{
    char written[100];
    FILE *out = fmemopen(written, sizeof written, "w");
    print_quoted(out, text, syntax);
    assert_ok(fclose(out));
    assert_string_equal(written, expected);
}

TEST(each_syntax_escapes_what_it_must_and_no_more)
{
    assert_quoted("a\"b\\c\nd\te\r", PRINT_PROMETHEUS, "\"a\\\"b\\\\c\\nd\te\r\"");
    assert_quoted("a\"b\\c\nd\te\r", PRINT_JSON, "\"a\\\"b\\\\c\\nd\\u0009e\\u000d\"");
    assert_quoted("", PRINT_JSON, "\"\"");
}

TEST(the_first_and_last_characters_of_every_length_are_kept)
{
#define EDGES                                                                                      \
    "\x7F\xC2\x80\xDF\xBF\xE0\xA0\x80\xED\x9F\xBF\xEE\x80\x80\xF0\x90\x80\x80\xF4\x8F\xBF\xBF"
    assert_quoted(EDGES, PRINT_JSON, "\"" EDGES "\"");
}

TEST(bytes_that_are_not_utf8_are_spelled_out)
{
    static const char *const cases[][2] = {
        {"\x80", "\"\\\\x80\""},
        {"\xFF", "\"\\\\xff\""},
        {"\xC3\"", "\"\\\\xc3\\\"\""},                            /* a quote cuts it short */
        {"\xE6\x97", "\"\\\\xe6\\\\x97\""},                       /* so does the end */
        {"\xC1\xBF", "\"\\\\xc1\\\\xbf\""},                       /* too long a form */
        {"\xE0\x9F\xBF", "\"\\\\xe0\\\\x9f\\\\xbf\""},            /* likewise */
        {"\xED\xA0\x80", "\"\\\\xed\\\\xa0\\\\x80\""},            /* a surrogate */
        {"\xF4\x90\x80\x80", "\"\\\\xf4\\\\x90\\\\x80\\\\x80\""}, /* past Unicode's end */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_quoted(cases[i][0], PRINT_JSON, cases[i][1]);
        assert_quoted(cases[i][0], PRINT_PROMETHEUS, cases[i][1]);
    }
}

TEST(decimals_are_exact_and_have_no_trailing_zeros)
{
    static const struct {
        uint64_t value;
        int places;
        const char *text;
    } cases[] = {
        {0, 9, "0"},
        {1, 9, "0.000000001"},
        {1000, 0, "1000"},
        {20000, 3, "20"},
        {1050000, 6, "1.05"},
        {UINT64_MAX, 9, "18446744073.709551615"},
        {UINT64_MAX, 19, "1.8446744073709551615"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char written[32];
        FILE *out = fmemopen(written, sizeof written, "w");
        print_decimal(out, cases[i].value, cases[i].places);
        assert_ok(fclose(out));
        assert_string_equal(written, cases[i].text);
    }
}
