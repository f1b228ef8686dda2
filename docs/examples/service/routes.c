/* Turns HTTP requests into tasks, and their outcomes into replies. It runs on the event loop. */
#include "service.h"

#include <stdlib.h>
#include <string.h>

enum { TIMEOUT_MS = 1000, MOST_TIMEOUT_MS = 60000, TRACE_EVENTS = 20000 };

/* The port calls this with each task's outcome. */
static void finish(void *data, paddock_result result)
{
    struct request *request = data;
    if (result.outcome == PADDOCK_OK)
        request->status = MHD_HTTP_OK;
    else if (result.outcome == PADDOCK_FAILED)
        request->status = (unsigned)result.code;
    else /* its deadline passed, or its group lost its CPUs */
        request->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    MHD_resume_connection(request->connection);
}

/* Returns an HTTP status, or 0 if finish() will decide it. */
static unsigned offload(struct request *request, struct lane lane, paddock_fn *work)
{
    long timeout = TIMEOUT_MS;
    const char *asked =
        MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, "timeout");
    if (asked) {
        char *end;
        timeout = strtol(asked, &end, 10);
        if (end == asked || *end || timeout < 0 || timeout > MOST_TIMEOUT_MS)
            return MHD_HTTP_BAD_REQUEST;
    }
    paddock_task_options options = {
        .deadline = paddock_now() + (uint64_t)timeout * 1000000,
        .label = lane.label,
        .port = request->service->port,
        .done = finish,
        .done_data = request,
    };
    if (paddock_task_submit(NULL, lane.group, work, request, &options) < 0)
        return MHD_HTTP_SERVICE_UNAVAILABLE; /* most often -EAGAIN: the limit is reached */
    MHD_suspend_connection(request->connection);
    return 0;
}

static int write_metrics(struct service *service, FILE *out)
{
    fputs("# HELP service_sample_bytes_total Size of the sampled bodies at each zlib level.\n"
          "# TYPE service_sample_bytes_total counter\n",
          out);
    for (int level = 0; level <= SURVEY_LEVELS; level++)
        fprintf(out, "service_sample_bytes_total{level=\"%d\"} %llu\n", level,
                atomic_load(&service->surveyed[level]));
    return paddock_pool_write_metrics(service->pool, out);
}

static int write_trace(struct service *service, FILE *out)
{
    int result = paddock_profile_write_trace(service->pool, out);
    return result < 0 ? result : paddock_profile_stop(service->pool);
}

/* Reports are made on the loop, so that they can be had when every worker is stuck. */
static unsigned report(struct request *request, int (*writer)(struct service *, FILE *),
                       const char *type)
{
    FILE *out = open_memstream(&request->reply.data, &request->reply.size);
    if (!out)
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    int result = writer(request->service, out);
    request->type = type;
    return fclose(out) == 0 && result == 0 ? MHD_HTTP_OK : MHD_HTTP_INTERNAL_SERVER_ERROR;
}

static unsigned start_trace(paddock_pool *pool)
{
    paddock_profile_options options = {.has_capacity = true, .capacity = TRACE_EVENTS};
    return paddock_profile_start(pool, &options) < 0 ? MHD_HTTP_INTERNAL_SERVER_ERROR : MHD_HTTP_OK;
}

static unsigned route(struct request *request, const char *method, const char *url)
{
    static const char files[] = "/files/";
    struct service *service = request->service;
    bool get = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    bool post = strcmp(method, "POST") == 0;

    if (post && strcmp(url, "/compress") == 0) {
        unsigned status = offload(request, service->requests, work_compress);
        if (status == 0)
            work_survey(service, request->body);
        return status;
    }
    if (get && strncmp(url, files, strlen(files)) == 0) {
        request->file = url + strlen(files);
        return offload(request, service->files, work_read_file);
    }
    if (get && strcmp(url, "/metrics") == 0)
        return report(request, write_metrics, "text/plain; version=0.0.4; charset=utf-8");
    if (post && strcmp(url, "/trace") == 0)
        return start_trace(service->pool);
    if (get && strcmp(url, "/trace") == 0)
        return report(request, write_trace, "application/json");
    return MHD_HTTP_NOT_FOUND;
}

static enum MHD_Result reply(struct request *request)
{
    bool plain = request->status != MHD_HTTP_OK || !request->type;
    char line[64];
    snprintf(line, sizeof line, "%s\n", MHD_get_reason_phrase_for(request->status));
    struct bytes body = plain ? (struct bytes){line, strlen(line)} : request->reply;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        body.size, body.data, plain ? MHD_RESPMEM_MUST_COPY : MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", plain ? "text/plain" : request->type);
    if (request->service->stopping)
        MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result queued = MHD_queue_response(request->connection, request->status, response);
    MHD_destroy_response(response);
    return queued;
}

/* Returns an HTTP status if the body cannot be kept, or 0. */
static unsigned append(struct bytes *body, const char *more, size_t size)
{
    if (size > MOST_BYTES - body->size)
        return MHD_HTTP_CONTENT_TOO_LARGE;
    char *grown = realloc(body->data, body->size + size);
    if (!grown)
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    memcpy(grown + body->size, more, size);
    *body = (struct bytes){grown, body->size + size};
    return 0;
}

static enum MHD_Result begin(struct service *service, struct MHD_Connection *connection,
                             void **slot)
{
    struct request *request = *slot = malloc(sizeof *request);
    if (!request)
        return MHD_NO;
    *request = (struct request){.service = service, .connection = connection};
    service->accepted++;
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    if (!length || strtoull(length, NULL, 10) <= MOST_BYTES)
        return MHD_YES;
    request->status = MHD_HTTP_CONTENT_TOO_LARGE;
    return reply(request);
}

/* Called for the headers, for each piece of the body, at the body's end, and after a resume. */
enum MHD_Result route_request(void *service, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **slot)
{
    (void)version;
    struct request *request = *slot;
    if (!request)
        return begin(service, connection, slot);
    if (*upload_size > 0) {
        if (request->status == 0)
            request->status = append(&request->body, upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    if (request->status == 0)
        request->status = route(request, method, url);
    return request->status == 0 ? MHD_YES : reply(request);
}

/* Never called for a suspended connection, so no task still has the request. */
void route_ended(void *data, struct MHD_Connection *connection, void **slot,
                 enum MHD_RequestTerminationCode how)
{
    (void)connection;
    struct service *service = data;
    struct request *request = *slot;
    if (!request)
        return;
    service->answered += how == MHD_REQUEST_TERMINATED_COMPLETED_OK;
    free(request->body.data);
    free(request->reply.data);
    free(request);
    *slot = NULL;
}
