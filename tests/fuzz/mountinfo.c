/* The first line is a cgroup's path, and the rest is mountinfo. No level of a place that is found
 * may lie outside its mount. */
#include "cgroup/parse.h"
#include "cgroup/place.h"
#include "fuzz/fuzz.h"

static void check_levels(const struct cgroup_place *place)
{
    REQUIRE(place->length == strlen(place->path) && place->top <= place->length);
    size_t level = place->length;
    do {
        char *directory = NULL;
        REQUIRE(asprintf(&directory, PLACE_FORMAT, PLACE_AT(place, level)) >= 0);
        REQUIRE(cgroup_path_within(directory, place->mount) && cgroup_path_within(directory, ""));
        free(directory);
    } while (cgroup_place_ascend(place, &level));
    REQUIRE(level == place->top);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    char *mountinfo = text;
    const char *path = strsep(&mountinfo, "\n");
    for (enum cgroup_hierarchy each = 0; mountinfo && each < HIERARCHY_COUNT; each++) {
        /* Nothing exists beneath this root. */
        struct cgroup_search search = {"/dev/null", mountinfo, each, NULL};
        struct cgroup_place place;
        REQUIRE(cgroup_place_find(&place, &search, path) == 0);
        if (place.path)
            check_levels(&place);
        cgroup_place_clear(&place);
    }
    free(text);
    return 0;
}
