/* Prints the CRC-32 of each file in a directory: read in parallel, reported in order of name.
 *
 *     cc checksums.c $(pkg-config --cflags --libs paddock zlib) && ./a.out /usr/bin */
#include <dirent.h>
#include <errno.h>
#include <paddock.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static int is_file(const struct dirent *entry)
{
    struct stat status;
    return stat(entry->d_name, &status) == 0 && S_ISREG(status.st_mode);
}

/* Runs on any thread, once for each item. The first failure stops the map. */
static int checksum(void *arg, const void *item, void *result)
{
    (void)arg;
    const char *name = (*(struct dirent *const *)item)->d_name;
    unsigned char block[64 * 1024];
    uLong sum = 0;
    FILE *file = fopen(name, "rbe");
    for (size_t length; file && (length = fread(block, 1, sizeof block, file)) > 0;)
        sum = crc32_z(sum, block, length);
    int code = !file || ferror(file) ? errno : 0;
    if (code)
        perror(name);
    if (file)
        fclose(file);
    *(uLong *)result = sum;
    return code;
}

int main(int argc, char **argv)
{
    const char *directory = argc > 1 ? argv[1] : ".";
    struct dirent **files;
    int count = chdir(directory) == 0 ? scandir(".", &files, is_file, alphasort) : -1;
    if (count < 0) {
        perror(directory);
        return 1;
    }
    paddock_pool *pool;
    paddock_error error;
    if (paddock_pool_new(&pool, NULL, &error) < 0) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    uLong *sums = calloc((size_t)count + 1, sizeof *sums);
    paddock_map map = {
        .fn = checksum,
        .items = files,
        .count = (size_t)count,
        .item_size = sizeof *files,
        .results = sums,
        .result_size = sizeof *sums,
    };
    int outcome = sums ? paddock_map_run(paddock_pool_group(pool, NULL), &map, NULL) : -ENOMEM;
    if (outcome < 0)
        fprintf(stderr, "%s\n", strerror(-outcome));

    for (int i = 0; i < count; i++) {
        if (outcome == PADDOCK_OK)
            printf("%08lx  %s\n", sums[i], files[i]->d_name);
        free(files[i]);
    }
    free(files);
    free(sums);
    paddock_pool_free(pool);
    return outcome != PADDOCK_OK;
}
