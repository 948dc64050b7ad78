#include "launcher/doctor/prober.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/agent/doorway.h"
#include "launcher/doctor/finding.h"

#define REPLY "muster\n"

enum {
    MAX_ADDRESSES = 4 /* of one peer */
};

struct probe {
    struct prober *prober;
    json_t *result; /* in the prober's */
    char *key;
    ev_io socket;
};

struct prober {
    struct ev_loop *loop;
    char *key;
    ev_io listener;
    struct queue waiting; /* probes */
    json_t *results;
    ev_timer deadline;
    void (*done)(void *context, json_t *probes);
    void *context;
};

static void on_caller(struct ev_loop *loop, ev_io *watcher, int events)
{
    const struct prober *prober = watcher->data;
    int connection = doorway_admit(watcher->fd, prober->key);

    if (connection < 0)
        return;
    send(connection, REPLY, strlen(REPLY), MSG_DONTWAIT | MSG_NOSIGNAL);
    close(connection);
}

/* A NULL `why` is a success. */
static void end_probe(struct probe *probe, const char *why)
{
    if (why)
        json_object_set_new(probe->result, "why", wire_from_text(why));
    ev_io_stop(probe->prober->loop, &probe->socket);
    if (probe->socket.fd >= 0)
        close(probe->socket.fd);
    queue_remove(&probe->prober->waiting, probe);
    free(probe->key);
    free(probe);
}

static void end_all(struct prober *prober)
{
    ev_timer_stop(prober->loop, &prober->deadline);
    while (prober->waiting.count > 0)
        end_probe(queue_at(&prober->waiting, 0), "no answer");
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct prober *prober = watcher->data;

    end_all(prober);
    prober->done(prober->context, prober->results);
}

static void on_socket(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct probe *probe = watcher->data;
    struct prober *prober = probe->prober;
    char reply[sizeof REPLY] = "";

    if (events & EV_WRITE && send(watcher->fd, probe->key, strlen(probe->key), MSG_NOSIGNAL) > 0) {
        ev_io_stop(loop, watcher);
        ev_io_set(watcher, watcher->fd, EV_READ);
        ev_io_start(loop, watcher);
        return;
    }
    if (events & EV_WRITE || recv(watcher->fd, reply, sizeof reply - 1, 0) < 0)
        end_probe(probe, strerror(errno));
    else
        end_probe(probe, strcmp(reply, REPLY) == 0 ? NULL : "another machine answers");
    if (prober->waiting.count == 0)
        on_deadline(loop, &prober->deadline, 0);
}

/* The caller frees the result, which may be NULL, with freeaddrinfo(). */
static struct addrinfo *parse_address(const char *address, const char *port)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                             .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *found;

    return getaddrinfo(address, port, &hints, &found) == 0 ? found : NULL;
}

static const unsigned char *bytes_of(const struct sockaddr *address)
{
    return address->sa_family == AF_INET
               ? (const void *)&((const struct sockaddr_in *)address)->sin_addr
               : (const void *)&((const struct sockaddr_in6 *)address)->sin6_addr;
}

static bool is_on_own_subnet(const struct ifaddrs *own, const struct sockaddr *address)
{
    for (; own; own = own->ifa_next) {
        int difference = 0;

        if (!own->ifa_addr || !own->ifa_netmask || !(own->ifa_flags & IFF_UP) ||
            own->ifa_addr->sa_family != address->sa_family)
            continue;
        for (size_t i = 0; i < (address->sa_family == AF_INET ? 4U : 16U); i++)
            difference |=
                (bytes_of(own->ifa_addr)[i] ^ bytes_of(address)[i]) & bytes_of(own->ifa_netmask)[i];
        if (!difference)
            return true;
    }
    return false;
}

static void start_probe(struct prober *prober, const json_t *peer, const char *text,
                        const struct addrinfo *address, bool is_near)
{
    struct probe *probe = xmalloc(sizeof *probe);
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    *probe = (struct probe){
        prober,
        json_pack("{si ss sb}", "peer", wire_int(peer, "peer"), "address", text, "near", is_near),
        xstrdup(wire_name(peer, "key"))};
    ev_io_init(&probe->socket, on_socket, fd, EV_WRITE);
    probe->socket.data = probe;
    json_array_append_new(prober->results, probe->result);
    queue_push(&prober->waiting, probe);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS))
        end_probe(probe, strerror(errno));
    else
        ev_io_start(prober->loop, &probe->socket);
}

/* Like an MPI library, it takes the addresses on its own subnets, and routed ones only for lack
 * of those. */
static void call_peer(struct prober *prober, const json_t *peer, const struct ifaddrs *own)
{
    struct strv texts = {0};
    int started = 0;

    wire_to_strv(json_object_get(peer, "addresses"), &texts);
    for (int is_near = 1; is_near >= 0 && started == 0; is_near--) {
        for (size_t i = 0; i < texts.count && started < MAX_ADDRESSES; i++) {
            struct addrinfo *address = parse_address(texts.items[i], wire_name(peer, "port"));

            if (!address)
                continue;
            if (is_on_own_subnet(own, address->ai_addr) == is_near) {
                start_probe(prober, peer, texts.items[i], address, is_near);
                started++;
            }
            freeaddrinfo(address);
        }
    }
    strv_release(&texts);
}

void prober_call(struct prober *prober, const json_t *order,
                 void (*done)(void *context, json_t *probes), void *context)
{
    const json_t *peers = json_object_get(order, "peers");
    struct ifaddrs *own = NULL;

    prober->done = done;
    prober->context = context;
    getifaddrs(&own);
    for (size_t i = 0; i < json_array_size(peers); i++)
        call_peer(prober, json_array_get(peers, i), own);
    freeifaddrs(own);
    ev_timer_stop(prober->loop, &prober->deadline);
    ev_timer_set(&prober->deadline, prober->waiting.count ? wire_real(order, "seconds") : 0, 0);
    ev_timer_start(prober->loop, &prober->deadline);
}

struct prober *prober_create(struct ev_loop *loop, json_t *dossier)
{
    struct prober *prober = xmalloc(sizeof *prober);
    struct error error;
    int port = 0;
    int listener = doorway_open(&port, &error);

    *prober = (struct prober){loop, token_create(DOORWAY_KEY_DIGITS), .results = json_array()};
    ev_io_init(&prober->listener, on_caller, listener, EV_READ);
    ev_init(&prober->deadline, on_deadline);
    prober->listener.data = prober->deadline.data = prober;
    if (listener < 0) {
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "connections", "%s", error.text),
                    "let users listen on TCP ports, and see that net.ipv4.ip_local_port_range "
                    "has free ones");
        return prober;
    }
    ev_io_start(loop, &prober->listener);
    json_object_set_new(dossier, "port", json_sprintf("%d", port));
    json_object_set_new(dossier, "key", json_string(prober->key));
    return prober;
}

void prober_destroy(struct prober *prober)
{
    if (!prober)
        return;
    end_all(prober);
    ev_io_stop(prober->loop, &prober->listener);
    if (prober->listener.fd >= 0)
        close(prober->listener.fd);
    queue_release(&prober->waiting);
    json_decref(prober->results);
    free(prober->key);
    free(prober);
}
