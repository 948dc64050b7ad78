/* A node that exists only in memory: two verbs devices, an interface on each, and loopback.
 * Every address is a loopback one, so that windows can be loaded. */
#pragma once

#include <arpa/inet.h>

#include "rdma/windows.h"
#include "tests/unit/unit.h"

enum {
    MLX0,
    MLX1,
    LO,
    IB0,
    ETH1,
    MADE_ADAPTERS,
    MADE_RANKS = 64,
    MADE_KEY = 0x7fedcba9,
};

struct made_node {
    struct adapters adapters;
    struct adapter items[MADE_ADAPTERS];
    struct adapter_port ports[MADE_ADAPTERS];
    struct adapter_gid gids[3];
    struct adapter_pkey pkeys[2];
    char *addresses[MADE_ADAPTERS];
    struct windows_rank ranks[MADE_RANKS];
    struct network *network;
    struct windows *windows;
    struct error why;
};

static inline void made_node_init(struct made_node *node, int windows)
{
    static char *const names[] = {"mlx5_0", "mlx5_1", "lo", "ib0", "eth1"};
    static char *const gids[] = {"fe80::1", "fe80::1", "::ffff:192.0.2.1"};

    *node = (struct made_node){{node->items, MADE_ADAPTERS},
                               .pkeys = {{0, 0x7fff}, {1, 0x8001}},
                               .addresses = {[LO] = "127.0.0.1", "127.0.0.2", "127.0.0.3"}};
    for (int i = 0; i < 3; i++) {
        node->gids[i] = (struct adapter_gid){i, .type = i ? "RoCE v2" : "IB/RoCE v1"};
        inet_pton(AF_INET6, gids[i], &node->gids[i].value);
    }
    for (int i = 0; i < MADE_ADAPTERS; i++) {
        node->ports[i] = (struct adapter_port){.number = 1,
                                               .active = true,
                                               .link_layer = i == MLX0 ? "InfiniBand" : "Ethernet",
                                               .lid = i == MLX0 ? 7 : 0,
                                               .interface = i < LO ? names[IB0 + i] : NULL,
                                               .gids = node->gids,
                                               .gid_count = LENGTH(node->gids),
                                               .pkeys = node->pkeys,
                                               .pkey_count = LENGTH(node->pkeys)};
        node->items[i] = (struct adapter){.name = names[i],
                                          .kind = i < LO ? ADAPTER_VERBS : ADAPTER_IP,
                                          .windows = windows,
                                          .ports = &node->ports[i],
                                          .port_count = 1,
                                          .loopback = i == LO,
                                          .addresses = {&node->addresses[i], i >= LO},
                                          .inspected = true,
                                          .attributes = {.regions = 3000, .queue_pairs = 1000}};
    }
    for (int i = 0; i < MADE_RANKS; i++)
        node->ranks[i].number = i;
}

static inline void made_node_release(struct made_node *node)
{
    windows_destroy(node->windows);
    network_destroy(node->network);
    node->windows = NULL;
    node->network = NULL;
}

/* Replaces the node's network and windows. */
static inline enum windows_outcome made_node_choose(struct made_node *node, const char *words,
                                                    int ranks, const json_t *others)
{
    made_node_release(node);
    node->network = network_parse(words, &node->why);
    assert_non_null(node->network);
    return windows_choose(&(struct windows_setting){node->network, &node->adapters, node->ranks,
                                                    ranks, MADE_KEY, others},
                          &node->windows, &node->why);
}
