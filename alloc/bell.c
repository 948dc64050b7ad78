#include "alloc/bell.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/wire.h"

enum {
    RINGS_PER_SOCKET = 32
};

struct bell {
    struct ev_loop *loop;
    void (*rung)(void *context);
    void *context;
    ev_io readable;
};

static socklen_t bell_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "muster-%.32s", name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Unread datagrams count against their sender, so a socket serves only a few. */
void bell_ring_all(const json_t *records)
{
    size_t count = json_array_size(records);

    for (size_t i = 0; i < count;) {
        int fd = open_socket();

        if (fd < 0)
            return;
        do {
            struct sockaddr_un address;
            socklen_t size = bell_address(wire_name(json_array_get(records, i), "bell"), &address);

            sendto(fd, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address, size);
        } while (++i < count && i % RINGS_PER_SOCKET != 0);
        close(fd);
    }
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    const struct bell *bell = watcher->data;
    char byte;

    for (int i = 0; i < 1024 && recv(watcher->fd, &byte, 1, 0) >= 0; i++)
        continue;
    bell->rung(bell->context);
}

struct bell *bell_create(struct ev_loop *loop, const char *name, void (*rung)(void *context),
                         void *context)
{
    struct sockaddr_un address;
    socklen_t size = bell_address(name, &address);
    int fd = open_socket();

    if (fd < 0)
        return NULL;
    if (bind(fd, (struct sockaddr *)&address, size) < 0) {
        close(fd);
        return NULL;
    }
    struct bell *bell = xmalloc(sizeof *bell);
    *bell = (struct bell){loop, rung, context};
    ev_io_init(&bell->readable, on_readable, fd, EV_READ);
    bell->readable.data = bell;
    ev_io_start(loop, &bell->readable);
    return bell;
}

void bell_destroy(struct bell *bell)
{
    if (!bell)
        return;
    ev_io_stop(bell->loop, &bell->readable);
    close(bell->readable.fd);
    free(bell);
}
