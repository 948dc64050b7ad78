#include "pool/schedule/cluster.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/wire.h"
#include "pool/schedule/lease.h"

struct cluster {
    struct config *config;
    struct list nodes, by_name, kinds;
    struct list partitions; /* "", the configured ones, the automatic ones; empty when outdated */
};

static const struct config_section no_rules;

struct cluster *cluster_create(void)
{
    struct cluster *cluster = xcalloc(1, sizeof *cluster);

    cluster->config = xcalloc(1, sizeof *cluster->config);
    return cluster;
}

static void forget_partitions(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->partitions.count; i++) {
        struct partition *partition = cluster->partitions.items[i];

        list_release(&partition->nodes);
        list_release(&partition->open);
        free(partition->name);
        free(partition);
    }
    list_release(&cluster->partitions);
}

void cluster_destroy(struct cluster *cluster)
{
    if (!cluster)
        return;
    forget_partitions(cluster);
    for (size_t i = 0; i < cluster->nodes.count; i++)
        node_destroy(cluster->nodes.items[i]);
    for (size_t i = 0; i < cluster->kinds.count; i++)
        kind_destroy(cluster->kinds.items[i]);
    list_release(&cluster->nodes);
    list_release(&cluster->by_name);
    list_release(&cluster->kinds);
    config_destroy(cluster->config);
    free(cluster);
}

void cluster_configure(struct cluster *cluster, struct config *config)
{
    forget_partitions(cluster);
    config_destroy(cluster->config);
    cluster->config = config;
}

const struct config *cluster_config(const struct cluster *cluster)
{
    return cluster->config;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

struct node *cluster_find(const struct cluster *cluster, const char *name)
{
    return list_find(&cluster->by_name, &(struct node){.name = (char *)name}, compare_names);
}

struct node *cluster_enter(struct cluster *cluster, const char *name)
{
    struct node *node = cluster_find(cluster, name);

    if (!node) {
        node = node_create(name, (int)cluster->nodes.count);
        node->removed = true;
        list_add(&cluster->nodes, node);
        list_insert(&cluster->by_name, node, compare_names);
    }
    return node;
}

void cluster_set_removed(struct cluster *cluster, struct node *node, bool removed)
{
    if (node->removed != removed)
        forget_partitions(cluster);
    node->removed = removed;
}

static const struct kind *learn_kind(struct cluster *cluster, json_t *body, struct error *error)
{
    const char *name = wire_name(body, "kind");

    for (size_t i = 0; *name && i < cluster->kinds.count; i++)
        if (strcmp(((struct kind *)cluster->kinds.items[i])->name, name) == 0)
            return cluster->kinds.items[i];

    struct hardware *hardware = hardware_from_json(json_object_get(body, "hardware"), error);
    if (!hardware)
        return NULL;
    struct kind *kind = kind_create(name, hardware);
    list_add(&cluster->kinds, kind);
    return kind;
}

int cluster_equip(struct cluster *cluster, struct node *node, json_t *body, struct error *error)
{
    const struct kind *kind = learn_kind(cluster, body, error);
    int64_t memory = wire_int64(body, "memory_bytes");

    if (!kind)
        return -1;
    node->kind = kind;
    node->total = (struct stock){
        kind->all,
        {[RESOURCE_MEMORY] = memory ? memory : hardware_memory(kind->hardware),
         [RESOURCE_WINDOWS] = wire_int(body, "windows"),
         [RESOURCE_REGISTRATION] = wire_int64(body, "table_bytes")},
    };
    node->memlock = wire_int64(body, "memlock_bytes");
    free(node->relay);
    node->relay = wire_text(body, "relay");
    lease_reread(node);
    forget_partitions(cluster);
    return 0;
}

/* Firmware and the kernel keep a few percent: this is the roundest number up to 7% above. */
static long long fitted_gib(int64_t reported)
{
    long long least = howmany(reported, SIZE_GIB), most = (reported + reported / 14) / SIZE_GIB;

    while (reported % SIZE_GIB && (most & (most - 1)) >= least)
        most &= most - 1;
    return reported % SIZE_GIB ? MAX(least, most) : least;
}

static struct partition *find_partition(const struct cluster *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->partitions.count; i++)
        if (strcmp(((struct partition *)cluster->partitions.items[i])->name, name) == 0)
            return cluster->partitions.items[i];
    return NULL;
}

static struct partition *add_partition(struct cluster *cluster, const char *name,
                                       const struct config_section *rules)
{
    struct partition *partition = xmalloc(sizeof *partition);

    *partition = (struct partition){xstrdup(name), rules};
    list_add(&cluster->partitions, partition);
    return partition;
}

static void enrol(struct partition *partition, struct node *node)
{
    if (node && !node->removed && !list_find(&partition->nodes, node, node_compare))
        list_insert(&partition->nodes, node, node_compare);
}

/* A configured partition of the same name gives the rules, and the nodes if it lists any. */
static void enrol_by_shape(struct cluster *cluster, struct node *node)
{
    const char *prefix = cluster->config->prefix;
    char *names[2];

    names[1] = xasprintf("%s%s%lld-gb", prefix ? prefix : "", prefix ? "-" : "",
                         fitted_gib(node->total.amounts[RESOURCE_MEMORY]));
    names[0] = xasprintf("%s-%d-cores", names[1], node->kind->cores);
    for (size_t i = 0; i < LENGTH(names); i++) {
        struct partition *partition = find_partition(cluster, names[i]);

        if (!partition)
            partition = add_partition(cluster, names[i], &no_rules);
        if (!partition->rules->nodes.count)
            enrol(partition, node);
        free(names[i]);
    }
}

static void group_nodes(struct cluster *cluster)
{
    const struct config_sections *sections = &cluster->config->partitions;
    const struct config_sections *switches = &cluster->config->switches;

    if (cluster->partitions.count)
        return;
    struct partition *all = add_partition(cluster, "", &no_rules);
    for (size_t i = 0; i < sections->count; i++)
        add_partition(cluster, sections->items[i].name, &sections->items[i]);
    for (size_t i = 0; i < cluster->nodes.count; i++) {
        struct node *node = cluster->nodes.items[i];

        node->switch_number = 0;
        enrol(all, node);
        if (node->kind && !node->removed)
            enrol_by_shape(cluster, node);
    }
    for (size_t i = 0; i < sections->count; i++) {
        struct partition *partition = cluster->partitions.items[i + 1];
        const struct strv *names = &partition->rules->nodes;
        bool has_all = !names->count && !partition->nodes.count;

        for (size_t k = 0; k < (has_all ? all->nodes.count : names->count); k++)
            enrol(partition,
                  has_all ? all->nodes.items[k] : cluster_find(cluster, names->items[k]));
    }
    for (size_t i = 0; i < switches->count; i++)
        for (size_t k = 0; k < switches->items[i].nodes.count; k++) {
            struct node *node = cluster_find(cluster, switches->items[i].nodes.items[k]);

            if (node)
                node->switch_number = (int)i + 1;
        }
}

struct partition *cluster_partition(struct cluster *cluster, const char *name)
{
    group_nodes(cluster);
    return find_partition(cluster, name);
}

const char *cluster_default_partition(const struct cluster *cluster)
{
    const struct config_sections *sections = &cluster->config->partitions;

    for (size_t i = 0; i < sections->count; i++)
        if (sections->items[i].is_default)
            return sections->items[i].name;
    return "";
}

char *cluster_name_nodes(const struct list *nodes)
{
    struct strv names = {0};

    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = nodes->items[i];

        if (!node->removed)
            strv_add(&names, node->name);
    }
    char *text = hostrange_compress(&names);
    strv_release(&names);
    return text;
}

static const char *state_of(const struct node *node)
{
    bool idle = LIST_EMPTY(&node->running);

    if (!node->up)
        return "down";
    if (node->drain_why)
        return idle ? "drained" : "draining";
    return idle ? "idle" : node->free_cores ? "mixed" : "full";
}

static json_t *count_in(const struct node *node, const struct stock *stock, enum resource resource)
{
    if (resource >= UNIT_RESOURCES || !node->kind)
        return json_integer(MAX(stock->amounts[resource], 0));
    return json_integer(units_count_common(&stock->units, &node->kind->of[resource]));
}

static json_t *describe_node(const struct cluster *cluster, const struct node *node)
{
    static const char *const keys[][2] = {
        [RESOURCE_CORES] = {"cores", "free_cores"},
        [RESOURCE_GPUS] = {"gpus", "free_gpus"},
        [RESOURCE_MICS] = {"mics", "free_mics"},
        [RESOURCE_MEMORY] = {"memory_bytes", "free_memory_bytes"},
        [RESOURCE_WINDOWS] = {"windows", "free_windows"},
    };
    const char *why = node->down_why ? node->down_why : node->drain_why;
    json_t *partitions = json_array();
    json_t *row =
        json_pack("{so ss so so sf}", "name", wire_from_text(node->name), "state", state_of(node),
                  "why", wire_from_text(why), "partitions", partitions, "load", node->load);

    for (size_t i = 1; i < cluster->partitions.count; i++) {
        const struct partition *partition = cluster->partitions.items[i];

        if (list_find(&partition->nodes, node, node_compare))
            json_array_append_new(partitions, wire_from_text(partition->name));
    }
    for (size_t i = 0; i < LENGTH(keys); i++) {
        json_object_set_new(row, keys[i][0], count_in(node, &node->total, i));
        json_object_set_new(row, keys[i][1], count_in(node, &node->free, i));
    }
    return row;
}

json_t *cluster_list_nodes(struct cluster *cluster)
{
    const struct list *nodes = &cluster_partition(cluster, "")->nodes;
    json_t *rows = json_array();

    for (size_t i = 0; i < nodes->count; i++)
        json_array_append_new(rows, describe_node(cluster, nodes->items[i]));
    return rows;
}

json_t *cluster_list_partitions(struct cluster *cluster)
{
    json_t *rows = json_array();

    group_nodes(cluster);
    for (size_t i = 1; i < cluster->partitions.count; i++) {
        const struct partition *partition = cluster->partitions.items[i];
        const struct config_section *rules = partition->rules;
        char *nodes = cluster_name_nodes(&partition->nodes);

        json_array_append_new(rows,
                              json_pack("{so so sf si sb}", "name", wire_from_text(partition->name),
                                        "nodes", wire_from_text(nodes), "time_limit",
                                        rules->max_time, "max_cpus_per_node",
                                        rules->max_cpus_per_node, "default", rules->is_default));
        free(nodes);
    }
    return rows;
}
