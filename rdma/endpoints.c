#include "rdma/endpoints.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/env.h"
#include "base/memory.h"
#include "base/wire.h"

#define FULL_MEMBERSHIP 0x8000

struct endpoints {
    const struct windows *windows;
    int count;
    int64_t rank_bytes;
    int *sockets; /* one for each window, or -1 */
    json_t *places;
    json_t *cells;
    struct strv cgroup_lines;
};

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

/* Returns the port that the kernel chose. */
static int open_port(const char *text, int *fd, struct error *error)
{
    union address address = {.six = {.sin6_family = AF_INET6}};

    if (inet_pton(AF_INET, text, &address.four.sin_addr) == 1)
        address.four.sin_family = AF_INET;
    else
        inet_pton(AF_INET6, text, &address.six.sin6_addr);
    socklen_t size = sizeof address;
    *fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*fd < 0 || bind(*fd, &address.any, size) < 0 || listen(*fd, SOMAXCONN) < 0 ||
        getsockname(*fd, &address.any, &size) < 0)
        return error_system(error, "cannot open a window on %s", text);
    return ntohs(address.any.sa_family == AF_INET ? address.four.sin_port : address.six.sin6_port);
}

/* On RoCE: version 2 before 1, then a routable address before a link-local one, then IPv4. */
static const struct adapter_gid *choose_gid(const struct adapter_port *port, int family)
{
    const struct adapter_gid *best = NULL;
    int best_score = -1;

    if (strcmp(port->link_layer, "Ethernet") != 0)
        return port->gids;
    for (size_t i = 0; i < port->gid_count; i++) {
        const struct adapter_gid *gid = &port->gids[i];
        bool is_four = IN6_IS_ADDR_V4MAPPED(&gid->value);
        int score = 4 * (strstr(gid->type, "v2") != NULL) +
                    2 * !IN6_IS_ADDR_LINKLOCAL(&gid->value) + is_four;

        if (score > best_score && (family == AF_UNSPEC || is_four == (family == AF_INET))) {
            best = gid;
            best_score = score;
        }
    }
    return best;
}

/* Two limited members of a partition cannot talk to each other. iWARP has no P_Keys. */
static const struct adapter_pkey *choose_pkey(const struct adapter_port *port)
{
    static const struct adapter_pkey standard = {0, 0xffff};

    for (size_t i = 0; i < port->pkey_count; i++)
        if (port->pkeys[i].value & FULL_MEMBERSHIP)
            return &port->pkeys[i];
    return port->pkey_count > 0 ? port->pkeys : &standard;
}

/* The cgroup counts all kinds of object together, so its limit is queue pairs plus regions. */
static void share_objects(struct endpoints *endpoints, const struct adapter *adapter, json_t *place)
{
    const struct verbs_attributes *has = &adapter->attributes;
    int64_t held = 0;

    for (int i = 0; i < endpoints->count; i++)
        held += endpoints->windows->items[i].adapter == adapter;
    int64_t parts = MAX(endpoints->windows->network->dedicated ? held : adapter->windows, 1);
    int64_t objects = ((int64_t)has->queue_pairs + has->regions) * held / parts;
    json_object_set_new(place, "queue_pairs", json_integer(has->queue_pairs / parts));
    strv_addf(&endpoints->cgroup_lines, "%s hca_handle=max hca_object=%" PRId64, adapter->name,
              MIN(objects, INT32_MAX));
}

static json_t *describe_device(struct endpoints *endpoints, struct adapter *adapter,
                               struct error *error)
{
    adapter_inspect(adapter);
    const struct adapter_port *port = adapter_active_port(adapter);
    const struct adapter_gid *gid = choose_gid(port, endpoints->windows->network->family);
    const struct adapter_pkey *pkey = choose_pkey(port);
    char text[INET6_ADDRSTRLEN];

    if (!gid) {
        error_set(error, "port %d of %s has no suitable GID", port->number, adapter->name);
        return NULL;
    }
    json_t *place = json_pack(
        "{so si si ss si si si sI}", "adapter", wire_from_text(adapter->name), "port", port->number,
        "lid", port->lid, "gid", inet_ntop(AF_INET6, &gid->value, text, sizeof text), "gid_index",
        gid->index, "pkey", pkey->value, "pkey_index", pkey->index, "reg_bytes",
        (json_int_t)(endpoints->rank_bytes / endpoints->windows->per_rank));
    if (!adapter->trouble)
        share_objects(endpoints, adapter, place);
    return place;
}

/* The index of what all rows on an adapter have in common, which is added if it is new. */
static int find_place(struct endpoints *endpoints, struct adapter *adapter, struct error *error)
{
    json_t *name = wire_from_text(adapter->name);
    size_t count = json_array_size(endpoints->places);
    size_t index = 0;

    while (index < count &&
           !json_equal(json_object_get(json_array_get(endpoints->places, index), "adapter"), name))
        index++;
    json_decref(name);
    if (index < count)
        return (int)index;
    json_t *place = endpoints->windows->mode == NETWORK_US
                        ? describe_device(endpoints, adapter, error)
                        : json_pack("{so ss}", "adapter", wire_from_text(adapter->name), "address",
                                    adapter_address(adapter, endpoints->windows->network->family));
    return json_array_append_new(endpoints->places, place) == 0 ? (int)index : -1;
}

static int load_window(struct endpoints *endpoints, int index, struct error *error)
{
    const struct window *window = &endpoints->windows->items[index];
    int place = find_place(endpoints, window->adapter, error);

    if (place < 0)
        return -1;
    json_array_append_new(endpoints->cells, json_integer(place));
    json_array_append_new(endpoints->cells, json_integer(window->number));
    if (endpoints->windows->mode == NETWORK_US)
        return 0;
    int port = open_port(wire_name(json_array_get(endpoints->places, (size_t)place), "address"),
                         &endpoints->sockets[index], error);
    return port < 0 ? -1 : json_array_append_new(endpoints->cells, json_integer(port));
}

struct endpoints *endpoints_load(const struct windows *windows, int64_t rank_bytes,
                                 struct error *error)
{
    struct endpoints *endpoints = xmalloc(sizeof *endpoints);
    int count = windows->rank_count * windows->per_rank;
    int result = 0;

    *endpoints = (struct endpoints){windows,      count,
                                    rank_bytes,   xcalloc((size_t)count, sizeof(int)),
                                    json_array(), json_array()};
    for (int i = 0; i < count; i++)
        endpoints->sockets[i] = -1;
    if (windows->network->bulk_bytes > rank_bytes)
        result = error_set(error,
                           "bulk_xfer asks for %" PRId64 " bytes, and a rank can register %" PRId64
                           "; see 'muster net limits'",
                           windows->network->bulk_bytes, rank_bytes);
    for (int i = 0; result == 0 && i < count; i++)
        result = load_window(endpoints, i, error);
    if (result == 0)
        return endpoints;
    endpoints_destroy(endpoints);
    return NULL;
}

void endpoints_destroy(struct endpoints *endpoints)
{
    if (!endpoints)
        return;
    for (int i = 0; i < endpoints->windows->rank_count; i++)
        endpoints_hand_over(endpoints, i);
    strv_release(&endpoints->cgroup_lines);
    json_decref(endpoints->cells);
    json_decref(endpoints->places);
    free(endpoints->sockets);
    free(endpoints);
}

json_t *endpoints_rows(const struct endpoints *endpoints, const char *node)
{
    const struct windows *windows = endpoints->windows;
    json_t *ranks = json_array();

    for (int i = 0; i < endpoints->count; i += windows->per_rank)
        json_array_append_new(ranks, json_integer(windows->items[i].rank));
    return json_pack("{so ss so sO sO}", "node", wire_from_text(node), "mode",
                     network_mode_name(windows->mode), "ranks", ranks, "places", endpoints->places,
                     "cells", endpoints->cells);
}

static int sockets_per_rank(const struct endpoints *endpoints)
{
    return endpoints->windows->mode == NETWORK_IP ? endpoints->windows->per_rank : 0;
}

const int *endpoints_sockets(const struct endpoints *endpoints, int local_rank, int *count)
{
    *count = sockets_per_rank(endpoints);
    return endpoints->sockets + local_rank * *count;
}

void endpoints_hand_over(struct endpoints *endpoints, int local_rank)
{
    int count = sockets_per_rank(endpoints);

    for (int i = local_rank * count; i < (local_rank + 1) * count; i++) {
        if (endpoints->sockets[i] >= 0)
            close(endpoints->sockets[i]);
        endpoints->sockets[i] = -1;
    }
}

void endpoints_export(const struct endpoints *endpoints, const char *table_path, int first_fd,
                      struct strv *env)
{
    struct buffer list = {0};

    env_set(env, "MUSTER_NETWORK_TABLE", "%s", table_path);
    for (int i = 0; i < sockets_per_rank(endpoints); i++)
        buffer_printf(&list, "%s%d", i ? "," : "", first_fd + i);
    if (list.size > 0)
        env_set(env, "MUSTER_WINDOW_FDS", "%s", list.data);
    buffer_release(&list);
}

const struct strv *endpoints_cgroup_lines(const struct endpoints *endpoints)
{
    return &endpoints->cgroup_lines;
}
