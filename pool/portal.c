#include "pool/portal.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"
#include "launcher/node/listener.h"
#include "launcher/site/approach.h"
#include "launcher/site/handshake.h"
#include "pool/log.h"

#define HANDSHAKE_SECONDS 5.0
#define REST_SECONDS 0.1   /* while there is no descriptor to accept with */
#define QUIET_SECONDS 10.0 /* between two lines on refused callers */

enum {
    MOST_STRANGERS = 512 /* the oldest makes way, so silent ones keep nobody out */
};

struct stranger {
    struct portal *portal;
    struct handshake *handshake;
    struct sockaddr_storage address;
    ev_io readable;
    ev_timer deadline;
};

struct portal {
    struct ev_loop *loop;
    const struct charter *charter;
    portal_admit_fn *admit;
    void *context;
    ev_io listener;
    ev_timer rest;
    struct queue strangers;
    double complaint_time;
};

static void forget(struct stranger *stranger)
{
    struct portal *portal = stranger->portal;

    queue_remove(&portal->strangers, stranger);
    ev_io_stop(portal->loop, &stranger->readable);
    ev_timer_stop(portal->loop, &stranger->deadline);
    handshake_destroy(stranger->handshake);
    free(stranger);
}

/* `why` may be NULL. */
static void refuse(struct stranger *stranger, const char *why)
{
    struct portal *portal = stranger->portal;
    char host[NI_MAXHOST] = "";
    int fd = stranger->readable.fd;

    if (why && ev_now(portal->loop) - portal->complaint_time > QUIET_SECONDS) {
        portal->complaint_time = ev_now(portal->loop);
        getnameinfo((struct sockaddr *)&stranger->address, sizeof stranger->address, host,
                    sizeof host, NULL, 0, NI_NUMERICHOST);
        log_line("refused a caller from %s: %s", host, why);
    }
    forget(stranger);
    close(fd);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct stranger *stranger = watcher->data;
    const struct portal *portal = stranger->portal;
    struct error error;
    int result = handshake_advance(stranger->handshake, &error);

    if (result < 0) {
        refuse(stranger, error.text);
    } else if (result > 0) {
        ev_io_stop(loop, watcher);
        portal->admit(portal->context, watcher->fd, handshake_uid(stranger->handshake),
                      handshake_node(stranger->handshake));
        forget(stranger);
    }
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    refuse(watcher->data, "it has not proved in time who it is");
}

static void on_caller(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct portal *portal = watcher->data;
    struct sockaddr_storage address = {0};
    int fd = accept4(watcher->fd, (struct sockaddr *)&address, &(socklen_t){sizeof address},
                     SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        ev_io_stop(loop, watcher);
        ev_timer_again(loop, &portal->rest);
    }
    if (fd < 0)
        return;
    if (portal->strangers.count == MOST_STRANGERS)
        refuse(queue_at(&portal->strangers, 0), "too many have yet to prove who they are");
    struct stranger *stranger = xmalloc(sizeof *stranger);
    *stranger = (struct stranger){portal, handshake_answer(portal->charter, fd), address};
    approach_tune(fd);
    ev_io_init(&stranger->readable, on_readable, fd, EV_READ);
    ev_timer_init(&stranger->deadline, on_deadline, HANDSHAKE_SECONDS, 0);
    stranger->readable.data = stranger->deadline.data = stranger;
    ev_io_start(loop, &stranger->readable);
    ev_timer_start(loop, &stranger->deadline);
    queue_push(&portal->strangers, stranger);
}

static void on_rested(struct ev_loop *loop, ev_timer *watcher, int events)
{
    ev_timer_stop(loop, watcher);
    ev_io_start(loop, &((struct portal *)watcher->data)->listener);
}

struct portal *portal_create(struct ev_loop *loop, const struct charter *charter,
                             portal_admit_fn *admit, void *context, struct error *error)
{
    int fd = listener_open_port(&(int){charter->port}, error);

    if (fd < 0)
        return NULL;
    struct portal *portal = xmalloc(sizeof *portal);
    *portal = (struct portal){loop, charter, admit, context};
    ev_io_init(&portal->listener, on_caller, fd, EV_READ);
    ev_timer_init(&portal->rest, on_rested, 0, REST_SECONDS);
    portal->listener.data = portal->rest.data = portal;
    ev_io_start(loop, &portal->listener);
    return portal;
}

void portal_destroy(struct portal *portal)
{
    if (!portal)
        return;
    while (portal->strangers.count > 0)
        refuse(queue_at(&portal->strangers, 0), NULL);
    queue_release(&portal->strangers);
    ev_io_stop(portal->loop, &portal->listener);
    ev_timer_stop(portal->loop, &portal->rest);
    close(portal->listener.fd);
    free(portal);
}
