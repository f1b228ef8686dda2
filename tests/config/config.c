/* What the tests of settings share. */
#include "config/config.h"

#include <string.h>

paddock_settings *parse(const char *text)
{
    paddock_settings *settings = NULL;
    paddock_error error;
    if (paddock_settings_parse(&settings, text, strlen(text), "x.ini", &error) < 0)
        fail_msg("%s", error.message);
    return settings;
}

char *written(const paddock_settings *settings)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    assert_non_null(out);
    assert_int_equal(paddock_settings_write(settings, out), 0);
    assert_int_equal(fclose(out), 0);
    return text;
}
