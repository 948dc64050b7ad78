#include "pool/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/seal.h"
#include "base/token.h"
#include "launcher/node/listener.h"
#include "launcher/pool/protocol.h"
#include "launcher/site/protocol.h"
#include "pool/log.h"

#define REST_SECONDS 0.1

enum {
    MOST_LINKS = 4096, /* for one user, and no more than a quarter of all descriptors */
    ARRIVING_BYTES = 4 * SITE_MOST_REQUEST_BYTES,
};

/* One who has had a link to the cluster. */
struct user {
    uid_t uid;
    rlim_t links;
    size_t budget;
};

struct server {
    struct ev_loop *loop;
    struct client_owner owner;
    char *name;
    ev_io listener;
    ev_timer rest; /* while there is no descriptor to accept with */
    struct queue clients;
    bool is_cluster;
    struct queue users;
    rlim_t most_links;
};

static struct user *find_user(struct server *server, uid_t uid)
{
    struct user *user;

    for (size_t i = 0; (user = queue_at(&server->users, i)); i++)
        if (user->uid == uid)
            return user;
    user = xmalloc(sizeof *user);
    *user = (struct user){uid, .budget = ARRIVING_BYTES};
    queue_push(&server->users, user);
    return user;
}

static void on_request(void *context, struct call *call)
{
    struct server *server = context;

    server->owner.request(server->owner.context, call);
}

static void on_gone(void *context, struct client *client, bool left)
{
    struct server *server = context;

    queue_remove(&server->clients, client);
    if (server->is_cluster)
        find_user(server, client_uid(client))->links--;
    if (server->owner.gone)
        server->owner.gone(server->owner.context, client, left);
}

/* A new socket has room for it. */
static bool greet(int fd, const char *refusal)
{
    struct frame *frame =
        frame_create(POOL_REPLY, 0, 0, json_pack("{ss*}", "error", refusal), NULL, 0);
    struct seal *seal = seal_detach(fd);
    bool is_sent =
        seal_write(seal, fd, frame_bytes(frame), frame_size(frame)) == (ssize_t)frame_size(frame);

    if (seal)
        seal_attach(fd, seal);
    frame_unref(frame);
    return is_sent;
}

void server_turn_away(int fd, const char *why)
{
    greet(fd, why);
    seal_close(fd);
}

int server_welcome(int fd)
{
    if (greet(fd, NULL))
        return 0;
    seal_close(fd);
    return -1;
}

void server_admit(struct server *server, int fd, uid_t uid)
{
    struct user *user = find_user(server, uid);
    struct error why;

    if (user->links >= server->most_links) {
        error_set(&why, "you have %d links to it already, which is the limit", (int)user->links);
        server_turn_away(fd, why.text);
    } else if (server_welcome(fd) == 0) {
        struct client *client = client_create(server->loop, fd, uid,
                                              (struct client_owner){on_request, on_gone, server});

        client_limit(client, &user->budget);
        user->links++;
        queue_push(&server->clients, client);
    }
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
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        close(fd);
    else if (server->is_cluster)
        server_admit(server, fd, peer.uid);
    else if (peer.uid != geteuid())
        server_turn_away(fd, "this pool belongs to another user");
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

/* A pool's name is new each time, so nobody can sit on it. Somebody may on a cluster's: commands
 * then see that it is not the controller, and call the port. */
struct server *server_create(struct ev_loop *loop, const struct charter *charter,
                             struct client_owner owner, struct error *error)
{
    struct server *server = xmalloc(sizeof *server);
    char *token = token_create(24);
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    *server = (struct server){
        loop, owner, charter ? charter_socket(charter) : xasprintf("musterd-%s", token),
        .is_cluster = charter != NULL, .most_links = MIN(files.rlim_cur / 4, MOST_LINKS)};
    free(token);
    int fd = listener_open(server->name, error);
    ev_io_init(&server->listener, on_caller, fd, EV_READ);
    ev_init(&server->rest, on_rested);
    server->listener.data = server->rest.data = server;
    if (fd >= 0) {
        ev_io_start(loop, &server->listener);
    } else if (charter) {
        log_line("%s", error->text);
    } else {
        server_destroy(server);
        return NULL;
    }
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
    while (server->users.count > 0)
        free(queue_pop(&server->users));
    queue_release(&server->users);
    free(server->name);
    free(server);
}

const char *server_name(const struct server *server)
{
    return server->name;
}
