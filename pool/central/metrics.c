#include "pool/central/metrics.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "pool/central/figures.h"

#define DEFAULT_ADDRESS "127.0.0.1"
#define FRESH_SECONDS 1.0 /* so that scraping cannot keep musterd busy */
#define REST_SECONDS 0.1

enum {
    MOST_VISITS = 32, /* one more turns the oldest out */
    MOST_REQUEST_BYTES = 8192,
};

struct visit {
    struct metrics *metrics;
    ev_io socket;
    size_t size;
    char request[MOST_REQUEST_BYTES + 1];
};

struct metrics {
    struct pool *pool;
    char *place; /* where it listens, or NULL */
    ev_io listener;
    ev_timer rest; /* while there is no descriptor to accept with */
    struct queue visits;
    char *text;
    double dated;
};

static void end_visit(struct visit *visit)
{
    queue_remove(&visit->metrics->visits, visit);
    ev_io_stop(visit->metrics->pool->loop, &visit->socket);
    close(visit->socket.fd);
    free(visit);
}

static const char *current_text(struct metrics *metrics)
{
    double age = ev_time() - metrics->dated;

    if (age < 0 || age >= FRESH_SECONDS) {
        free(metrics->text);
        metrics->text = figures_write(metrics->pool);
        metrics->dated = ev_time();
    }
    return metrics->text;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The answer is far smaller than a socket's buffer. */
static void answer(struct visit *visit)
{
    bool is_known = starts_with(visit->request, "GET /metrics ") ||
                    starts_with(visit->request, "GET /metrics?");
    const char *text = is_known ? current_text(visit->metrics) : "There is only /metrics.\n";
    char *reply = xasprintf("HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4\r\n"
                            "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                            is_known ? "200 OK" : "404 Not Found", strlen(text), text);

    send(visit->socket.fd, reply, strlen(reply), MSG_NOSIGNAL);
    free(reply);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct visit *visit = watcher->data;
    ssize_t got = read(watcher->fd, visit->request + visit->size, MOST_REQUEST_BYTES - visit->size);

    if (got < 0 && errno == EAGAIN)
        return;
    visit->size += got > 0 ? (size_t)got : 0;
    if (strstr(visit->request, "\n\r\n") || strstr(visit->request, "\n\n"))
        answer(visit);
    else if (got > 0 && visit->size < MOST_REQUEST_BYTES)
        return;
    end_visit(visit);
}

static void on_caller(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct metrics *metrics = watcher->data;
    int fd = accept4(watcher->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        ev_io_stop(loop, watcher);
        ev_timer_again(loop, &metrics->rest);
    }
    if (fd < 0)
        return;
    if (metrics->visits.count == MOST_VISITS)
        end_visit(queue_at(&metrics->visits, 0));
    struct visit *visit = xcalloc(1, sizeof *visit);

    visit->metrics = metrics;
    ev_io_init(&visit->socket, on_readable, fd, EV_READ);
    visit->socket.data = visit;
    ev_io_start(loop, &visit->socket);
    queue_push(&metrics->visits, visit);
}

static void on_rested(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct metrics *metrics = watcher->data;

    ev_timer_stop(loop, watcher);
    ev_io_start(loop, &metrics->listener);
}

static void stop_listening(struct metrics *metrics)
{
    if (!metrics->place)
        return;
    ev_timer_stop(metrics->pool->loop, &metrics->rest);
    ev_io_stop(metrics->pool->loop, &metrics->listener);
    close(metrics->listener.fd);
    free(metrics->place);
    metrics->place = NULL;
}

static int open_port(const char *address, const char *port, struct error *error)
{
    struct addrinfo wanted = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                              .ai_socktype = SOCK_STREAM},
                    *found;

    if (getaddrinfo(address, port, &wanted, &found) != 0)
        return error_set(error, "[metrics]: '%s' is not an IP address", address);
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, MOST_VISITS) < 0) {
        error_system(error, "[metrics]: cannot listen on %s, port %s", address, port);
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

int metrics_configure(struct metrics *metrics, const struct config *config, struct error *error)
{
    const char *address = config->metrics_address ? config->metrics_address : DEFAULT_ADDRESS;

    if (!config->metrics_port) {
        stop_listening(metrics);
        return 0;
    }
    char *place = xasprintf("%s %s", address, config->metrics_port);
    bool is_there = metrics->place && strcmp(metrics->place, place) == 0;
    int fd = is_there ? -1 : open_port(address, config->metrics_port, error);

    if (fd < 0) {
        free(place);
        return is_there ? 0 : -1;
    }
    stop_listening(metrics);
    metrics->place = place;
    ev_io_set(&metrics->listener, fd, EV_READ);
    ev_io_start(metrics->pool->loop, &metrics->listener);
    return 0;
}

struct metrics *metrics_create(struct pool *pool)
{
    struct metrics *metrics = xcalloc(1, sizeof *metrics);

    metrics->pool = pool;
    ev_init(&metrics->listener, on_caller);
    ev_timer_init(&metrics->rest, on_rested, 0, REST_SECONDS);
    metrics->listener.data = metrics->rest.data = metrics;
    return metrics;
}

void metrics_destroy(struct metrics *metrics)
{
    if (!metrics)
        return;
    stop_listening(metrics);
    while (metrics->visits.count > 0)
        end_visit(queue_at(&metrics->visits, 0));
    queue_release(&metrics->visits);
    free(metrics->text);
    free(metrics);
}
