/* An HTTP service whose one thread of its own only moves bytes. All work goes to a pool. */
#ifndef SERVICE_H
#define SERVICE_H

#include <microhttpd.h>
#include <paddock.h>
#include <stdatomic.h>

enum { MOST_BYTES = 1 << 20 }; /* in a request's body, or in a file */
enum { SURVEY_LEVELS = 9 };

/* A kind of work: its group, and its name in a trace. */
struct lane {
    paddock_group *group;
    paddock_label label;
};

/* Only the event loop changes this, apart from `surveyed`. */
struct service {
    paddock_pool *pool;
    paddock_port *port;
    struct lane requests, files, background;
    int directory;
    bool stopping;
    unsigned long long accepted, answered;
    atomic_ullong surveyed[SURVEY_LEVELS + 1]; /* the samples' total size at each zlib level */
};

struct bytes {
    char *data;
    size_t size;
};

/* While its connection is suspended, a request belongs to its task. */
struct request {
    struct service *service;
    struct MHD_Connection *connection;
    const char *file;
    struct bytes body, reply;
    const char *type; /* of the reply; NULL for plain text */
    unsigned status;  /* 0 until the reply is decided */
};

/* routes.c: libmicrohttpd's callbacks, whose data is the service. */
enum MHD_Result route_request(void *service, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **slot);
void route_ended(void *data, struct MHD_Connection *connection, void **slot,
                 enum MHD_RequestTerminationCode how);

/* work.c: the tasks. Each fills in a request's reply, or fails with an HTTP status. */
int work_compress(void *arg);
int work_read_file(void *arg);

/* Starts background work on a copy of the body's start, unless the group has enough already. */
void work_survey(struct service *service, struct bytes body);

#endif
