#include "launcher/inspect/reception.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/memory.h"
#include "base/queue.h"

#define PAUSE_AFTER_FAILURE 1.0

struct visitor {
    struct reception *reception;
    int number;
    struct channel *channel;
};

struct reception {
    struct ev_loop *loop;
    struct reception_owner owner;
    ev_io listener;
    ev_timer pause;
    struct queue visitors;
    int last_number;
};

static void dismiss(struct visitor *visitor)
{
    queue_remove(&visitor->reception->visitors, visitor);
    channel_destroy(visitor->channel);
    free(visitor);
}

static void on_frame(void *context, struct frame *frame)
{
    const struct visitor *visitor = context;

    visitor->reception->owner.receive(visitor->reception->owner.context, visitor->number, frame);
}

static void on_closed(void *context, const char *why)
{
    struct visitor *visitor = context;
    struct reception_owner owner = visitor->reception->owner;
    int number = visitor->number;

    dismiss(visitor);
    owner.gone(owner.context, number);
}

static void on_pause_over(struct ev_loop *loop, ev_timer *watcher, int events)
{
    ev_io_start(loop, &((struct reception *)watcher->data)->listener);
}

static void on_call(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct reception *reception = watcher->data;
    int fd = accept4(watcher->fd, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;

    if (fd < 0) {
        ev_io_stop(loop, watcher);
        ev_timer_set(&reception->pause, PAUSE_AFTER_FAILURE, 0);
        ev_timer_start(loop, &reception->pause);
    } else if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
               peer.uid != geteuid()) {
        close(fd);
    } else {
        struct visitor *visitor = xmalloc(sizeof *visitor);

        *visitor = (struct visitor){
            reception, ++reception->last_number,
            channel_create(loop, fd, fd, (struct channel_owner){on_frame, on_closed, visitor})};
        queue_push(&reception->visitors, visitor);
    }
}

/* Binds or connects a new socket. */
static int open_socket(const char *path, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct sockaddr *place = (const struct sockaddr *)&address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (fd < 0 || (listens ? bind(fd, place, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                           : connect(fd, place, sizeof address) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int reception_call(const char *path)
{
    return open_socket(path, false);
}

struct reception *reception_open(const struct node *node, const char *known_as,
                                 struct reception_owner owner)
{
    char *path =
        xasprintf("%s/" RECEPTION_PREFIX "%s-%s", scratch_path(node->scratch), node->job, known_as);
    int fd = open_socket(path, true);

    free(path);
    if (fd < 0)
        return NULL;
    struct reception *reception = xmalloc(sizeof *reception);
    *reception = (struct reception){node->loop, owner};
    ev_io_init(&reception->listener, on_call, fd, EV_READ);
    ev_init(&reception->pause, on_pause_over);
    reception->listener.data = reception->pause.data = reception;
    ev_io_start(node->loop, &reception->listener);
    return reception;
}

void reception_destroy(struct reception *reception)
{
    if (!reception)
        return;
    while (reception->visitors.count > 0)
        dismiss(queue_at(&reception->visitors, 0));
    queue_release(&reception->visitors);
    ev_timer_stop(reception->loop, &reception->pause);
    ev_io_stop(reception->loop, &reception->listener);
    close(reception->listener.fd);
    free(reception);
}

void reception_send(const struct reception *reception, int visitor, struct frame *frame)
{
    const struct visitor *each;

    for (size_t i = 0; reception && (each = queue_at(&reception->visitors, i)); i++)
        if (each->number == visitor)
            channel_send(each->channel, frame);
}
