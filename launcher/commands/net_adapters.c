#include "launcher/commands/net.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/hostfile.h"
#include "base/wire.h"
#include "launcher/commands/net_hosts.h"
#include "rdma/adapters.h"
#include "rdma/claims.h"

struct adapters_options {
    struct net_options common;
    struct hosts *hosts;
    const char *rsh;
};

static int set_hosts(void *options, const char *value, struct error *error)
{
    return hosts_add_list(((struct adapters_options *)options)->hosts, value, error);
}

static int set_hostfile(void *options, const char *value, struct error *error)
{
    bool names_ranks;

    return hostfile_read(((struct adapters_options *)options)->hosts, value, &names_ranks, error);
}

static int set_rsh(void *options, const char *value, struct error *error)
{
    ((struct adapters_options *)options)->rsh = value;
    return 0;
}

static const struct option_table table = {
    "muster net adapters [OPTIONS]",
    "Lists verbs devices and IP interfaces, with their ports and windows.\n",
    (const struct option_row[]){
        {"hosts", 'w', "LIST", "ask these hosts, such as n[1-4]", set_hosts},
        {"hostfile", 'F', "FILE", "ask the hosts in FILE", set_hostfile},
        {"rsh", 0, "COMMAND", "reach hosts with this instead of ssh", set_rsh},
        {"json", 0, NULL, "print JSON", net_set_json},
        {0},
    },
};

static void describe_tables(const struct adapter_port *port, json_t *object)
{
    json_t *gids = json_array();
    json_t *pkeys = json_array();
    char text[INET6_ADDRSTRLEN];

    for (size_t i = 0; i < port->gid_count; i++)
        json_array_append_new(
            gids, json_pack("{si ss so}", "index", port->gids[i].index, "gid",
                            inet_ntop(AF_INET6, &port->gids[i].value, text, sizeof text), "type",
                            wire_from_text(port->gids[i].type)));
    for (size_t i = 0; i < port->pkey_count; i++)
        json_array_append_new(pkeys, json_pack("{si si}", "index", port->pkeys[i].index, "pkey",
                                               port->pkeys[i].value));
    json_object_update_new(object, json_pack("{si so so so}", "lid", port->lid, "interface",
                                             wire_from_text(port->interface), "gids", gids, "pkeys",
                                             pkeys));
}

static json_t *describe_ports(const struct adapter *adapter)
{
    json_t *ports = json_array();

    for (size_t i = 0; i < adapter->port_count; i++) {
        const struct adapter_port *port = &adapter->ports[i];
        json_t *object =
            json_pack("{si so so so}", "port", port->number, "state", wire_from_text(port->state),
                      "link_layer", wire_from_text(port->link_layer), "rate_gbps",
                      port->gigabits > 0 ? json_real(port->gigabits) : json_null());

        if (adapter->kind == ADAPTER_VERBS)
            describe_tables(port, object);
        json_array_append_new(ports, object);
    }
    return ports;
}

static json_t *describe(struct adapter *adapter, const char *host, const json_t *entries)
{
    static const char *const paging[] = {"none", "explicit", "implicit"};
    struct claims_usage usage = {0};

    adapter_inspect(adapter);
    claims_count_entries(entries, adapter->name, &usage);
    strv_release(&usage.jobs);
    json_t *object = json_pack(
        "{so so ss so si si sb so}", "host", wire_from_text(host), "name",
        wire_from_text(adapter->name), "kind", adapter->kind == ADAPTER_IP ? "ip" : "verbs",
        "numa_node", adapter->numa_node < 0 ? json_null() : json_integer(adapter->numa_node),
        "windows", adapter->windows, "windows_in_use", usage.count, "dedicated", usage.dedicated,
        "ports", describe_ports(adapter));
    json_object_update_new(
        object, adapter->kind == ADAPTER_IP
                    ? json_pack("{so}", "addresses", wire_from_strv(&adapter->addresses))
                    : json_pack("{ss? so}", "on_demand_paging",
                                adapter->trouble ? NULL : paging[adapter->attributes.paging],
                                "trouble", wire_from_text(adapter->trouble)));
    return object;
}

static json_t *describe_here(const json_t *entries, struct error *error)
{
    struct adapters *adapters = adapters_find(true);
    char host[HOST_NAME_MAX + 1] = "";
    json_t *all = NULL;

    gethostname(host, sizeof host - 1);
    if (adapters_set_windows(adapters, getenv(ADAPTERS_WINDOWS_VARIABLE), error) == 0)
        all = json_array();
    for (size_t i = 0; all && i < adapters->count; i++)
        json_array_append_new(all, describe(&adapters->items[i], host, entries));
    adapters_destroy(adapters);
    return all;
}

static void print_port(const json_t *port)
{
    size_t index;
    json_t *each;

    printf("  port %d: %s, %s", wire_int(port, "port"), wire_name(port, "state"),
           wire_name(port, "link_layer"));
    if (wire_real(port, "rate_gbps") > 0)
        printf(", %g Gb/s", wire_real(port, "rate_gbps"));
    if (json_object_get(port, "lid"))
        printf(", LID %d", wire_int(port, "lid"));
    if (*wire_name(port, "interface"))
        printf(", interface %s", wire_name(port, "interface"));
    putchar('\n');
    json_array_foreach (json_object_get(port, "gids"), index, each)
        printf("    GID %d: %s (%s)\n", wire_int(each, "index"), wire_name(each, "gid"),
               wire_name(each, "type"));
    json_array_foreach (json_object_get(port, "pkeys"), index, each)
        printf("    P_Key %d: 0x%04x\n", wire_int(each, "index"), wire_int(each, "pkey"));
}

static void print_adapter(const json_t *adapter)
{
    size_t index;
    json_t *each;

    printf("%s on %s: %s", wire_name(adapter, "name"), wire_name(adapter, "host"),
           strcmp(wire_name(adapter, "kind"), "ip") == 0 ? "IP interface" : "verbs device");
    if (json_is_integer(json_object_get(adapter, "numa_node")))
        printf(", NUMA node %d", wire_int(adapter, "numa_node"));
    printf(", %d of %d windows in use%s\n", wire_int(adapter, "windows_in_use"),
           wire_int(adapter, "windows"), wire_bool(adapter, "dedicated") ? ", dedicated" : "");
    if (*wire_name(adapter, "trouble"))
        printf("  on-demand paging: unknown (%s)\n", wire_name(adapter, "trouble"));
    else if (*wire_name(adapter, "on_demand_paging"))
        printf("  on-demand paging: %s\n", wire_name(adapter, "on_demand_paging"));
    json_array_foreach (json_object_get(adapter, "ports"), index, each)
        print_port(each);
    json_array_foreach (json_object_get(adapter, "addresses"), index, each)
        printf("    address %s\n", json_is_string(each) ? json_string_value(each) : "unknown");
}

static void print_adapters(const json_t *all)
{
    bool has_verbs = false;

    for (size_t i = 0; i < json_array_size(all); i++) {
        print_adapter(json_array_get(all, i));
        has_verbs |= strcmp(wire_name(json_array_get(all, i), "kind"), "verbs") == 0;
    }
    if (!has_verbs)
        puts("There is no RDMA adapter.");
}

static int list(const struct adapters_options *options, const json_t *entries)
{
    struct error error;
    json_t *all = hosts_count(options->hosts) > 0
                      ? net_hosts_ask(options->hosts, options->rsh, &error)
                      : describe_here(entries, &error);

    if (!all)
        return net_fail(&error);
    json_t *listing = json_pack("{so}", "adapters", all);
    options->common.json ? net_print_json(listing) : print_adapters(all);
    json_decref(listing);
    return 0;
}

int net_adapters(int argc, char **argv, const json_t *entries)
{
    struct adapters_options options = {.hosts = hosts_create()};
    struct error error;
    int parsed = net_parse(&table, argc, argv, &options, &error);
    int status =
        parsed < 0 ? options_status(parsed, "net adapters", &error) : list(&options, entries);

    hosts_destroy(options.hosts);
    return status;
}
