#include "launcher/site/warden/orders.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char space[CMSG_LEN(sizeof(int))];
};

int orders_send(int socket, const void *order, size_t size, int passed)
{
    union control control = {
        {.cmsg_len = CMSG_LEN(sizeof passed), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)order, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = passed < 0 ? 0 : sizeof control.space};

    memcpy(CMSG_DATA(&control.header), &passed, sizeof passed);
    return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int orders_receive(int socket, void *order, size_t size, int *passed)
{
    union control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){order, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control.space};
    ssize_t got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_TRUNC);

    *passed = -1;
    if (got > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(passed, CMSG_DATA(&control.header), sizeof *passed);
    if (got == (ssize_t)size)
        return 0;
    if (*passed >= 0)
        close(*passed);
    return -1;
}
