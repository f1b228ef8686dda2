/* The real workload: compress a directory's files with zlib while serving short urgent jobs. */
#include "workloads.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define MOST_BLOCKS 1000000

/* A job's worth of one file. */
static struct block {
    Bytef *plain, *packed;
    uLong plain_size, packed_size;
} * blocks;
static size_t block_count, block_size, total_size, most_size;

static bool has_room(void)
{
    return total_size < most_size && block_count < MOST_BLOCKS;
}

/* Files are read before the clock starts, so that the disk is not what is measured. */
static int load_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)place;
    FILE *file = type == FTW_F && S_ISREG(status->st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return 0;
    for (uint64_t left = (uint64_t)status->st_size; left > 0 && has_room();) {
        size_t size = left < block_size ? (size_t)left : block_size;
        struct block *block = &blocks[block_count++];
        *block = (struct block){.plain_size = size, .packed_size = compressBound(size)};
        block->plain = allocate(size, 1);
        block->packed = allocate(block->packed_size, 1);
        if (fread(block->plain, 1, size, file) != size)
            fail("%s: cannot read all of it", path);
        left -= size;
        total_size += size;
    }
    fclose(file);
    return has_room() ? 0 : 1;
}

static int compress_block(void *arg)
{
    struct block *block = &blocks[(uintptr_t)arg];
    require(compress(block->packed, &block->packed_size, block->plain, block->plain_size) == Z_OK,
            "zlib compresses each block");
    return 0;
}

static void check_blocks(void)
{
    Bytef *plain = allocate(block_size, 1);
    for (const struct block *block = blocks; block < blocks + block_count; block++) {
        uLong size = block_size;
        require(uncompress(plain, &size, block->packed, block->packed_size) == Z_OK &&
                    size == block->plain_size && memcmp(plain, block->plain, size) == 0,
                "each block expands to what was read");
    }
    free(plain);
}

void workload_compress(void)
{
    const char *directory = param_text("dir", "/usr/include");
    block_size = param_size("block", 65536);
    most_size = param_size("bytes", 40000000);
    require(block_size > 0, "block is at least 1");
    blocks = allocate(MOST_BLOCKS, sizeof *blocks);
    if (nftw(directory, load_file, 32, FTW_PHYS) < 0 || block_count == 0)
        fail("%s: expected a directory with files that can be read", directory);

    double rate = service_run(&(struct service){compress_block, block_count});
    check_blocks();
    report("mb_rate", rate * (double)total_size / (double)block_count / 1e6);
}
