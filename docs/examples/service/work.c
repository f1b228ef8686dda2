/* The work that runs on the pool's threads. */
#include "service.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { GZIP_WINDOW = MAX_WBITS + 16, SAMPLE_BYTES = 16384 };

/* The caller frees `packed->data`, even after a failure. */
static bool gzip(struct bytes plain, int level, struct bytes *packed)
{
    z_stream stream = {.next_in = (Bytef *)plain.data, .avail_in = (uInt)plain.size};
    if (deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
    packed->data = malloc(stream.avail_out);
    stream.next_out = (Bytef *)packed->data;
    bool done = packed->data && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    packed->size = stream.total_out;
    deflateEnd(&stream);
    return done;
}

int work_compress(void *arg)
{
    struct request *request = arg;
    request->type = "application/gzip";
    return gzip(request->body, Z_BEST_SPEED, &request->reply) ? 0 : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static int read_whole(int file, struct bytes *content)
{
    content->data = malloc(MOST_BYTES + 1);
    if (!content->data)
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    while (content->size <= MOST_BYTES) {
        ssize_t got = read(file, content->data + content->size, MOST_BYTES + 1 - content->size);
        if (got == 0)
            return 0;
        if (got < 0)
            return errno == EISDIR ? MHD_HTTP_NOT_FOUND : MHD_HTTP_INTERNAL_SERVER_ERROR;
        if (paddock_cancelled()) /* the deadline has passed */
            return MHD_HTTP_SERVICE_UNAVAILABLE;
        content->size += (size_t)got;
    }
    return MHD_HTTP_FORBIDDEN;
}

/* Serves only the directory's own entries, and neither hidden files nor links among those. */
int work_read_file(void *arg)
{
    struct request *request = arg;
    if (request->file[0] == '.' || strchr(request->file, '/'))
        return MHD_HTTP_NOT_FOUND;
    int file =
        openat(request->service->directory, request->file, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0 && (errno == ENOENT || errno == ELOOP || errno == ENAMETOOLONG))
        return MHD_HTTP_NOT_FOUND;
    if (file < 0)
        return errno == EACCES ? MHD_HTTP_FORBIDDEN : MHD_HTTP_SERVICE_UNAVAILABLE;
    request->type = "application/octet-stream";
    int failure = read_whole(file, &request->reply);
    close(file);
    return failure;
}

/* A survey packs a sample at every level, to show what a slower one would save. */
struct survey {
    struct service *service;
    size_t size;
    char sample[];
};

static int survey_levels(void *arg, size_t begin, size_t end, unsigned participant)
{
    (void)participant;
    struct survey *survey = arg;
    for (size_t level = begin; level < end; level++) {
        struct bytes packed = {0};
        if (gzip((struct bytes){survey->sample, survey->size}, (int)level, &packed))
            atomic_fetch_add(&survey->service->surveyed[level], packed.size);
        free(packed.data);
    }
    return 0;
}

void work_survey(struct service *service, struct bytes body)
{
    size_t size = body.size < SAMPLE_BYTES ? body.size : SAMPLE_BYTES;
    struct survey *survey = size > 0 ? malloc(sizeof *survey + size) : NULL;
    if (!survey)
        return;
    survey->service = service;
    survey->size = size;
    memcpy(survey->sample, body.data, size);

    /* Pacing acts between ranges, so each level is a range of its own. */
    paddock_loop loop = {
        .fn = survey_levels, .arg = survey, .count = SURVEY_LEVELS + 1, .grain = 1};
    paddock_task_options options = {.cleanup = free, .label = service->background.label};
    if (paddock_loop_submit(NULL, service->background.group, &loop, &options) < 0)
        free(survey);
}
