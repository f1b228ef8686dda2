/* Settings files: one that loads is valid, and is written out as a file that means the same. */
#include "fuzz/fuzz.h"
#include "paddock.h"

static char *written(const paddock_settings *settings)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out && paddock_settings_write(settings, out) == 0 && fclose(out) == 0);
    return text;
}

static void check_round_trip(const paddock_settings *settings)
{
    char *first = written(settings);
    paddock_settings *again = NULL;
    REQUIRE(paddock_settings_parse(&again, first, strlen(first), "written", NULL) == 0);
    char *second = written(again);
    REQUIRE(strcmp(first, second) == 0);
    free(second);
    paddock_settings_free(again);
    free(first);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    paddock_settings *settings = NULL;
    paddock_error error = {0};
    int result = paddock_settings_parse(&settings, (const char *)data, size, "input", &error);
    if (result < 0) {
        REQUIRE(error.code == result && strncmp(error.message, "input:", strlen("input:")) == 0);
        REQUIRE(!strchr(error.message, '\n'));
        return 0;
    }
    REQUIRE(paddock_settings_validate(settings, NULL) == 0);
    check_round_trip(settings);
    paddock_settings_free(settings);
    return 0;
}
