#include "pool/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/token.h"
#include "launcher/node/listener.h"
#include "launcher/pool/protocol.h"

#define REST_SECONDS 0.1

struct server {
    struct ev_loop *loop;
    struct client_owner owner;
    char *name;
    ev_io listener;
    ev_timer rest; /* while there is no descriptor to accept with */
    struct queue clients;
};

static void on_request(void *context, struct call *call)
{
    struct server *server = context;

    server->owner.request(server->owner.context, call);
}

static void on_gone(void *context, struct client *client, bool left)
{
    struct server *server = context;

    queue_remove(&server->clients, client);
    if (server->owner.gone)
        server->owner.gone(server->owner.context, client, left);
}

static void turn_away(int fd)
{
    struct frame *frame = frame_create(
        POOL_REPLY, 0, 0, json_pack("{ss}", "error", "this pool belongs to another user"), NULL, 0);

    send(fd, frame_bytes(frame), frame_size(frame), MSG_NOSIGNAL);
    frame_unref(frame);
    close(fd);
}

static void on_caller(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct server *server = watcher->data;
    int fd = accept4(watcher->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer;

    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        ev_io_stop(loop, watcher);
        ev_timer_set(&server->rest, REST_SECONDS, 0);
        ev_timer_start(loop, &server->rest);
    }
    if (fd < 0)
        return;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid())
        turn_away(fd);
    else
        queue_push(
            &server->clients,
            client_create(loop, fd, peer.uid, (struct client_owner){on_request, on_gone, server}));
}

static void on_rested(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct server *server = watcher->data;

    ev_io_start(loop, &server->listener);
}

struct server *server_create(struct ev_loop *loop, struct client_owner owner, struct error *error)
{
    struct server *server = xmalloc(sizeof *server);

    char *token = token_create(24);

    *server = (struct server){loop, owner, xasprintf("musterd-%s", token)};
    free(token);
    int fd = listener_open(server->name, error);
    ev_io_init(&server->listener, on_caller, fd, EV_READ);
    ev_init(&server->rest, on_rested);
    server->listener.data = server->rest.data = server;
    if (fd < 0) {
        server_destroy(server);
        return NULL;
    }
    ev_io_start(loop, &server->listener);
    return server;
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    ev_io_stop(server->loop, &server->listener);
    ev_timer_stop(server->loop, &server->rest);
    if (server->listener.fd >= 0)
        close(server->listener.fd);
    server->owner.gone = NULL;
    while (server->clients.count > 0)
        client_close(queue_at(&server->clients, 0), false);
    queue_release(&server->clients);
    free(server->name);
    free(server);
}

const char *server_name(const struct server *server)
{
    return server->name;
}
