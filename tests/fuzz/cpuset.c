/* CPU lists and masks: whatever is accepted survives being written and read again. */
#include "base/cpuset.h"

#include "fuzz/fuzz.h"

static void check_round_trip(const paddock_cpuset *set)
{
    static char text[CPUSET_TEXT_SIZE];
    paddock_cpuset again;
    REQUIRE(paddock_cpuset_format(set, text, sizeof text) == strlen(text));
    REQUIRE(paddock_cpuset_parse(&again, text, NULL) == 0);
    REQUIRE(cpuset_equal(set, &again));
    struct cpuset_brief brief = cpuset_brief(set);
    REQUIRE(strncmp(brief.text, text, strcspn(brief.text, ".")) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    paddock_cpuset set;
    paddock_error error = {0};
    int result = paddock_cpuset_parse(&set, text, &error);
    if (result == 0)
        check_round_trip(&set);
    else
        REQUIRE(error.code == result && *error.message && !strchr(error.message, '\n'));
    if (cpuset_parse_mask(&set, text) == 0)
        check_round_trip(&set);
    free(text);
    return 0;
}
