#include "launcher/node/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int discard(int fd, int cause)
{
    close(fd);
    errno = cause;
    return -1;
}

int listener_open(const char *name, struct error *error)
{
    struct sockaddr_un address = {AF_UNIX};
    size_t length = strlen(name);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);

    errno = ENAMETOOLONG;
    if (length >= sizeof address.sun_path)
        return error_system(error, "cannot listen on %s", name);
    memcpy(address.sun_path + 1, name, length);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0))
        fd = discard(fd, errno);
    return fd < 0 ? error_system(error, "cannot listen on %s", name) : fd;
}

int listener_accept(int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;

    if (fd >= 0 && (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
                    peer.uid != geteuid()))
        return discard(fd, EACCES);
    return fd;
}

int listener_open_port(int *port, struct error *error)
{
    /* The port lies alike in both families. */
    struct sockaddr_in6 address = {AF_INET6, htons((uint16_t)*port)};
    int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        fd = socket(address.sin6_family = AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return error_system(error, "cannot make a socket");
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){*port != 0}, sizeof(int));
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){60}, sizeof(int));
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0) {
        discard(fd, errno);
        return *port ? error_system(error, "cannot listen on port %d", *port)
                     : error_system(error, "cannot open a port");
    }
    *port = ntohs(address.sin6_port);
    return fd;
}
