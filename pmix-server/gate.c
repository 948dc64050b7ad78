#include "pmix-server/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

#define NEGLECT_SECONDS 5.0

struct gate {
    struct ev_loop *loop;
    void (*knocked)(void *context);
    void (*failed)(void *context, const char *why);
    void *context;
    struct sockaddr_in address;
    ev_io listener;
    ev_io traffic; /* an epoll set of the admitted connections */

    /* libpmix 4 passes its descriptors to select(), so low numbers are kept free for it. */
    int reserve[24];

    bool lending;
    int lent; /* libpmix's descriptor for the socket, or -1 */
    atomic_bool open;
    atomic_bool admitted;
    atomic_int failure; /* an errno, for which the alarm has been sent */
    ev_async alarm;
    ev_timer neglect;
    bool is_neglected; /* a caller was waiting at the last look */
    atomic_bool is_served;
};

static struct gate *the_gate;

/* Running out is the job's failure. Whatever else goes wrong is the caller's. */
static void note_failure(struct gate *gate)
{
    if (errno != EMFILE && errno != ENFILE && errno != ENOMEM && errno != ENOBUFS)
        return;
    gate->failure = errno;
    ev_async_send(gate->loop, &gate->alarm);
}

static void on_alarm(struct ev_loop *loop, ev_async *watcher, int events)
{
    const struct gate *gate = watcher->data;
    struct error error;

    errno = gate->failure;
    error_system(&error, "cannot take a rank's connection for PMIx");
    gate->failed(gate->context, error.text);
}

/* Asks for the socket whose local end is the peer's address. One that has no file any more is
 * listed under uid 0, so it counts as nobody's. */
static bool is_own(struct gate *gate, const struct sockaddr_in *peer)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 request;
    } question = {
        .header = {sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
        .request = {.sdiag_family = AF_INET,
                    .sdiag_protocol = IPPROTO_TCP,
                    .idiag_states = ~0U,
                    .id = {.idiag_sport = peer->sin_port,
                           .idiag_dport = gate->address.sin_port,
                           .idiag_src = {peer->sin_addr.s_addr},
                           .idiag_dst = {gate->address.sin_addr.s_addr},
                           .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg socket;
    } answer = {0};
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    if (kernel < 0) {
        note_failure(gate);
        return false;
    }
    bool answered = send(kernel, &question, sizeof question, 0) == sizeof question &&
                    recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer;
    close(kernel);
    return answered && answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
           answer.socket.idiag_state == TCP_ESTABLISHED && answer.socket.idiag_inode != 0 &&
           answer.socket.idiag_uid == geteuid();
}

int listen(int fd, int backlog)
{
    if (!the_gate || !the_gate->lending)
        return (int)syscall(SYS_listen, fd, backlog);
    the_gate->lending = false;
    the_gate->lent = dup3(the_gate->listener.fd, fd, O_CLOEXEC);
    return the_gate->lent < 0 ? -1 : 0;
}

/* Runs on a thread of libpmix. EAGAIN is the one refusal after which every version listens on. */
int accept(int fd, __SOCKADDR_ARG address, socklen_t *restrict length)
{
    struct gate *gate = the_gate;
    struct sockaddr_in peer = {0};

    if (!gate || fd != gate->lent)
        return accept4(fd, address, length, 0);
    gate->is_served = true;
    if (!gate->open || gate->failure) {
        usleep(50); /* not for longer: in libpmix 6 this thread also registers the job */
        errno = EAGAIN;
        return -1;
    }
    int connection = accept4(fd, address, length, SOCK_CLOEXEC);
    if (connection < 0) {
        note_failure(gate);
        errno = EAGAIN;
        return -1;
    }
    if (getpeername(connection, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) < 0 ||
        !is_own(gate, &peer)) {
        close(connection);
        errno = EAGAIN;
        return -1;
    }
    gate->admitted = true;
    /* With EPOLLOUT in the set, an arrival is reported even after libpmix has read it. */
    epoll_ctl(gate->traffic.fd, EPOLL_CTL_ADD, connection,
              &(struct epoll_event){.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.fd = connection});
    return connection;
}

/* TCP_QUICKACK sends an acknowledgement that is due, but does not last. */
static void on_traffic(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct epoll_event ready[64];
    int count = epoll_wait(watcher->fd, ready, LENGTH(ready), 0);

    for (int i = 0; i < count; i++)
        setsockopt(ready[i].data.fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}

/* libpmix 4 does not notice that the thread for its port has failed to start. */
static void on_neglect(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct gate *gate = watcher->data;
    bool was_neglected = gate->is_neglected;

    gate->is_neglected = poll(&(struct pollfd){gate->listener.fd, POLLIN}, 1, 0) > 0;
    if (gate->is_served || was_neglected)
        ev_timer_stop(loop, watcher);
    if (!gate->is_served && was_neglected)
        gate->failed(gate->context,
                     "libpmix takes no connections; it has run out of memory or threads");
}

static void on_knock(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct gate *gate = watcher->data;

    ev_io_stop(loop, watcher);
    gate->knocked(gate->context);
}

static int open_port(struct sockaddr_in *address, struct error *error)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)address, sizeof *address) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}) == 0)
        return fd;
    error_system(error, "cannot open a loopback port for PMIx");
    if (fd >= 0)
        close(fd);
    return -1;
}

struct gate *gate_create(struct ev_loop *loop, void (*knocked)(void *context), void *context,
                         struct error *error)
{
    struct gate *gate = xcalloc(1, sizeof *gate);
    int listener = open_port(&gate->address, error);
    int traffic = listener < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);

    if (traffic < 0) {
        if (listener >= 0) {
            error_system(error, "cannot watch the port for PMIx");
            close(listener);
        }
        free(gate);
        return NULL;
    }
    gate->loop = loop;
    gate->knocked = knocked;
    gate->context = context;
    gate->lent = -1;
    ev_async_init(&gate->alarm, on_alarm);
    ev_async_start(loop, &gate->alarm);
    for (size_t i = 0; i < LENGTH(gate->reserve); i++)
        gate->reserve[i] = fcntl(traffic, F_DUPFD_CLOEXEC, 0);
    ev_io_init(&gate->listener, on_knock, listener, EV_READ);
    ev_io_init(&gate->traffic, on_traffic, traffic, EV_READ);
    ev_timer_init(&gate->neglect, on_neglect, NEGLECT_SECONDS, NEGLECT_SECONDS);
    gate->listener.data = gate->alarm.data = gate->neglect.data = gate;
    ev_io_start(loop, &gate->listener);
    return the_gate = gate;
}

static void free_reserve(struct gate *gate)
{
    for (size_t i = 0; i < LENGTH(gate->reserve); i++) {
        if (gate->reserve[i] >= 0)
            close(gate->reserve[i]);
        gate->reserve[i] = -1;
    }
}

void gate_destroy(struct gate *gate)
{
    if (!gate)
        return;
    the_gate = NULL;
    free_reserve(gate);
    ev_async_stop(gate->loop, &gate->alarm);
    ev_timer_stop(gate->loop, &gate->neglect);
    ev_io_stop(gate->loop, &gate->listener);
    ev_io_stop(gate->loop, &gate->traffic);
    close(gate->listener.fd);
    close(gate->traffic.fd);
    free(gate);
}

int gate_port(const struct gate *gate)
{
    return ntohs(gate->address.sin_port);
}

void gate_lend(struct gate *gate, void (*failed)(void *context, const char *why))
{
    gate->failed = failed;
    ev_io_stop(gate->loop, &gate->listener);
    ev_io_start(gate->loop, &gate->traffic);
    free_reserve(gate);
    gate->lending = true;
}

void gate_open(struct gate *gate)
{
    gate->open = true;
    ev_timer_start(gate->loop, &gate->neglect);
}

bool gate_is_taken(const struct gate *gate)
{
    return gate->lent >= 0;
}

bool gate_has_admitted(const struct gate *gate)
{
    return gate->admitted;
}
