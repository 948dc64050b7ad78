#include "launcher/site/approach.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/frame.h"
#include "base/seal.h"
#include "base/wire.h"
#include "launcher/pool/route.h"
#include "launcher/site/handshake.h"

void approach_tune(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){20}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){5}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){6}, sizeof(int));
}

static int await(int fd, short event, double deadline, struct error *error)
{
    for (double left; (left = deadline - route_clock()) > 0;)
        if (poll(&(struct pollfd){fd, event}, 1, (int)(left * 1000) + 1) > 0)
            return 0;
    return error_set(error, "it does not answer");
}

static int connect_to(const struct addrinfo *address, double deadline, struct error *error)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int cause = 0;

    if (fd < 0)
        return error_system(error, "cannot make a socket");
    approach_tune(fd);
    if (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)
        cause = errno;
    else if (await(fd, POLLOUT, deadline, error) < 0)
        cause = ETIMEDOUT;
    else
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (!cause)
        return fd;
    close(fd);
    errno = cause;
    return error_system(error, cause == ECONNREFUSED ? "its controller is not running"
                                                     : "it does not answer");
}

/* An address that is silent leaves half of the time to the next. */
static int connect_to_any(const struct charter *charter, double deadline, struct error *error)
{
    struct addrinfo *found;
    char port[16];
    int fd = -1;

    snprintf(port, sizeof port, "%d", charter->port);
    int problem = getaddrinfo(
        charter->controller, port,
        &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found);
    if (problem)
        return error_set(error, "%s", error_of_lookup(problem));
    for (const struct addrinfo *at = found; at && fd < 0; at = at->ai_next)
        fd = connect_to(at, at->ai_next ? (route_clock() + deadline) / 2 : deadline, error);
    freeaddrinfo(found);
    return fd;
}

static int shake_hands(const struct charter *charter, int fd, const char *node, uid_t controller,
                       double deadline, struct error *error)
{
    struct handshake *handshake = handshake_call(charter, fd, node, controller, error);
    int result = handshake ? 0 : -1;

    while (result == 0 && (result = await(fd, POLLIN, deadline, error)) == 0)
        result = handshake_advance(handshake, error);
    handshake_destroy(handshake);
    return result;
}

static int await_welcome(int fd, double deadline, struct error *error)
{
    struct seal *seal = seal_detach(fd);
    struct frame_reader reader = {0};
    struct frame *frame = NULL;
    int result = 0;

    while (result == 0 && !frame)
        if ((result = route_receive(seal, fd, &reader, &frame, error)) == 0 && !frame)
            result = await(fd, POLLIN, deadline, error);
    if (frame && json_object_get(frame_body(frame), "error"))
        result = error_set(error, "%s", wire_name(frame_body(frame), "error"));
    if (seal)
        seal_attach(fd, seal);
    frame_reader_release(&reader);
    frame_unref(frame);
    return result;
}

int approach_controller(const struct charter *charter, const char *node, double seconds,
                        struct error *error)
{
    double deadline = route_clock() + seconds;
    uid_t controller;

    if (charter_uid(charter, &controller, error) < 0)
        return -1;
    char *name = charter_socket(charter);
    int fd = *node ? -1 : route_connect_to(name, controller, seconds / 2, &(pid_t){0}, error);
    free(name);
    bool is_proven = fd >= 0 || ((fd = connect_to_any(charter, deadline, error)) >= 0 &&
                                 shake_hands(charter, fd, node, controller, deadline, error) > 0);
    if (is_proven && await_welcome(fd, deadline, error) == 0)
        return fd;
    if (fd >= 0)
        seal_close(fd);
    return error_set(error, "cannot reach the cluster %s at %s:%d: %s", charter->name,
                     charter->controller, charter->port, error->text);
}
