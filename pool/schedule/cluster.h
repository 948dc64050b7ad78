/* A pool's nodes, and the partitions and switches that group them. */
#pragma once

#include "pool/schedule/config.h"
#include "pool/schedule/list.h"
#include "pool/schedule/node.h"

/* It lasts until the nodes or the configuration change. */
struct partition {
    char *name;
    const struct config_section *rules;
    struct list nodes; /* sorted */

    /* For dispatch.c: the nodes that had a free core in that pass. */
    struct list open;
    uint64_t pass;
};

struct cluster;

struct cluster *cluster_create(void);
void cluster_destroy(struct cluster *cluster);

/* Takes the configuration. */
void cluster_configure(struct cluster *cluster, struct config *config);
const struct config *cluster_config(const struct cluster *cluster);

/* A node lasts as long as the cluster: removal only marks it. The first gives NULL for a name that
 * it has never seen; the second makes a removed node for it. */
struct node *cluster_find(const struct cluster *cluster, const char *name);
struct node *cluster_enter(struct cluster *cluster, const char *name);
void cluster_set_removed(struct cluster *cluster, struct node *node, bool removed);

/* Takes in a POOL_NODE body. */
int cluster_equip(struct cluster *cluster, struct node *node, json_t *body, struct error *error);

/* NULL if there is none. The partition "" has all nodes, and no rules. */
struct partition *cluster_partition(struct cluster *cluster, const char *name);
/* The name of the default partition, or "". */
const char *cluster_default_partition(const struct cluster *cluster);

/* New arrays of rows, for POOL_NODES and POOL_STATUS. */
json_t *cluster_list_nodes(struct cluster *cluster);
json_t *cluster_list_partitions(struct cluster *cluster);

/* The names of a list of nodes in range notation, without those removed. The caller frees it. */
char *cluster_name_nodes(const struct list *nodes);
