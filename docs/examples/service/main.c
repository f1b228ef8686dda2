/* Starts the service, runs its event loop, and reloads or stops it on a signal. */
#include "service.h"

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { IDLE_SECONDS = 5, MOST_CONNECTIONS = 512 };

/* For calls that return a negative errno. */
static void require(int result, const char *what)
{
    if (result < 0)
        errx(1, "%s: %s", what, strerror(-result));
}

static struct lane open_lane(paddock_pool *pool, const char *group, const char *label)
{
    struct lane lane = {.group = paddock_pool_group(pool, group)};
    if (!lane.group)
        errx(1, "the settings need a [group %s] section", group);
    require(paddock_profile_label(pool, label, &lane.label), "cannot register a label");
    return lane;
}

static void open_service(struct service *service, const char *settings, const char *directory)
{
    service->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (service->directory < 0)
        err(1, "%s", directory);
    paddock_error error;
    if (paddock_pool_open(&service->pool, settings, &error) < 0)
        errx(1, "%s", error.message);
    require(paddock_port_new(&service->port, service->pool), "cannot make a port");
    service->requests = open_lane(service->pool, "requests", "compress");
    service->files = open_lane(service->pool, "files", "read file");
    service->background = open_lane(service->pool, "background", "survey");
}

static struct MHD_Daemon *listen_on(const char *port, struct service *service)
{
    char *end;
    long number = strtol(port, &end, 10);
    if (end == port || *end || number < 0 || number > UINT16_MAX)
        errx(2, "PORT: expected 0 to 65535, got \"%s\"", port);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)number),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    /* With these flags libmicrohttpd starts no thread, and does its work in MHD_run(). */
    struct MHD_Daemon *http = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, (uint16_t)number, NULL, NULL, route_request,
        service, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_NOTIFY_COMPLETED, route_ended, service,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_END);
    if (!http)
        err(1, "cannot listen on 127.0.0.1:%ld", number);
    warnx("listening on 127.0.0.1:%d", MHD_get_daemon_info(http, MHD_DAEMON_INFO_BIND_PORT)->port);
    return http;
}

/* Workers block these signals too, so every one of them reaches the descriptor. */
static int open_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    int signals = signalfd(-1, &set, SFD_CLOEXEC);
    if (signals < 0)
        err(1, "signalfd");
    return signals;
}

static void take_signal(int signals, struct service *service, struct MHD_Daemon *http,
                        const char *settings)
{
    struct signalfd_siginfo received;
    if (read(signals, &received, sizeof received) < 0 || service->stopping)
        return;
    if (received.ssi_signo == SIGHUP) {
        paddock_error error;
        if (paddock_pool_reload(service->pool, settings, &error) < 0)
            warnx("keeping the old settings: %s", error.message);
        else
            warnx("reloaded %s", settings);
        return;
    }
    /* The other groups stay open, for requests on the connections that are already here. */
    service->stopping = true;
    close(MHD_quiesce_daemon(http));
    paddock_group_cancel(service->background.group);
    warnx("stopping");
}

static void watch(int epoll, int descriptor)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = descriptor};
    if (epoll < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event) < 0)
        err(1, "epoll");
}

static void run_loop(struct service *service, struct MHD_Daemon *http, int signals,
                     const char *settings)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    watch(epoll, signals);
    watch(epoll, paddock_port_fd(service->port));
    watch(epoll, MHD_get_daemon_info(http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);

    while (!service->stopping ||
           MHD_get_daemon_info(http, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections > 0) {
        unsigned long long due;
        int timeout = MHD_get_timeout(http, &due) == MHD_YES ? (int)due : -1;
        struct epoll_event events[3];
        int ready = epoll_wait(epoll, events, 3, timeout);
        if (ready < 0 && errno != EINTR)
            err(1, "epoll_wait");
        for (int i = 0; i < ready; i++) {
            if (events[i].data.fd == signals)
                take_signal(signals, service, http, settings);
            else if (events[i].data.fd == paddock_port_fd(service->port))
                require(paddock_port_dispatch(service->port, 0), "cannot dispatch");
        }
        MHD_run(http);
    }
    close(epoll);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: service SETTINGS.ini DIRECTORY PORT");
    static struct service service;
    int signals = open_signals();
    open_service(&service, argv[1], argv[2]);
    struct MHD_Daemon *http = listen_on(argv[3], &service);

    run_loop(&service, http, signals, argv[1]);

    MHD_stop_daemon(http);
    paddock_port_free(service.port);
    require(paddock_pool_free(service.pool), "background work failed");
    warnx("accepted %llu requests and answered %llu", service.accepted, service.answered);
    return 0;
}
