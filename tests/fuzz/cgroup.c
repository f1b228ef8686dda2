/* /proc/self/cgroup, cpu.max and cpu.stat: whatever is accepted makes sense. */
#include "cgroup/parse.h"
#include "cgroup/place.h"
#include "fuzz/fuzz.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    for (enum cgroup_hierarchy each = 0; each < HIERARCHY_COUNT; each++) {
        struct cgroup_span path;
        if (cgroup_parse_membership(text, cgroup_hierarchy_controller(each), &path))
            REQUIRE(path.text[0] == '/' && strcspn(path.text, "\n") == path.length);
    }

    double cpus;
    uint64_t period;
    if (cgroup_parse_quota(text, &cpus, &period))
        REQUIRE(isfinite(cpus) && cpus >= 0 && (cpus > 0) == (period > 0) && period % 1000 == 0);

    uint64_t value;
    if (cgroup_parse_counter(text, "usage_usec", &value))
        REQUIRE(strstr(text, "usage_usec"));
    free(text);
    return 0;
}
