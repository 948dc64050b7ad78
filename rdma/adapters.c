#include "rdma/adapters.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "rdma/interfaces.h"

#define VERBS_CLASS "/sys/class/infiniband"
#define NET_CLASS "/sys/class/net"
#define PARTITION_BITS 0x7fff

/* In natural order: mlx5_2 comes before mlx5_10. */
static struct strv list_folder(const char *folder, const char *below)
{
    char *path = xasprintf("%s/%s", folder, below);
    struct strv names = {0};
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, versionsort);

    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            strv_add(&names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    free(path);
    return names;
}

/* Drops the number from "4: ACTIVE". The caller frees the result. */
static char *read_word(const char *folder, const char *name)
{
    char *text = knob_read(folder, name);
    const char *colon = text ? strstr(text, ": ") : NULL;
    char *word = xstrdup(colon ? colon + 2 : text && *text ? text : "unknown");

    free(text);
    return word;
}

/* A file's leading number, decimal or hexadecimal, if that is from 0 to `most`. */
static double read_number(const char *folder, const char *name, double most, double otherwise)
{
    char *text = knob_read(folder, name);
    char *end = text;
    double number = text ? strtod(text, &end) : 0;
    bool valid = end != text && number >= 0 && number <= most;

    free(text);
    return valid ? number : otherwise;
}

static struct adapter *add_adapter(struct adapters *all, const char *name, enum adapter_kind kind)
{
    all->items = xextend(all->items, all->count, sizeof *all->items);
    all->items[all->count] = (struct adapter){xstrdup(name), kind, ADAPTERS_DEFAULT_WINDOWS};
    return &all->items[all->count++];
}

static void add_port(struct adapter *adapter, struct adapter_port port)
{
    adapter->ports = xextend(adapter->ports, adapter->port_count, sizeof *adapter->ports);
    adapter->ports[adapter->port_count++] = port;
}

/* RoCE names it beside the GIDs. IP over InfiniBand hangs on the same PCI device. */
static char *find_interface(const char *device, const char *port, int number)
{
    char *found = knob_read(port, "gid_attrs/ndevs/0");
    struct strv names = list_folder(device, "device/net");

    for (size_t i = 0; !found && i < names.count; i++) {
        char *folder = xasprintf("%s/device/net/%s", device, names.items[i]);

        if ((int)read_number(folder, "dev_port", UINT8_MAX, 0) == number - 1)
            found = xstrdup(names.items[i]);
        free(folder);
    }
    strv_release(&names);
    return found;
}

static void add_device(struct adapters *all, const char *name)
{
    char *device = file_system_path(VERBS_CLASS "/%s", name);
    struct adapter *adapter = add_adapter(all, name, ADAPTER_VERBS);
    struct strv ports = list_folder(device, "ports");
    struct error ignored;

    for (size_t i = 0; i < ports.count; i++) {
        struct adapter_port port = {0};

        if (quantity_parse_int(ports.items[i], 0, UINT8_MAX, &port.number, &ignored) < 0)
            continue;
        char *folder = xasprintf("%s/ports/%d", device, port.number);
        port.state = read_word(folder, "state");
        port.active = strncmp(port.state, "ACTIVE", strlen("ACTIVE")) == 0;
        port.interface = find_interface(device, folder, port.number);
        add_port(adapter, port);
        free(folder);
    }
    strv_release(&ports);
    free(device);
}

static struct adapter *add_interface(struct adapters *all, const char *name, bool up, bool loopback)
{
    struct adapter *adapter = add_adapter(all, name, ADAPTER_IP);

    adapter->loopback = loopback;
    add_port(adapter, (struct adapter_port){1, up, xstrdup(up ? "UP" : "DOWN")});
    return adapter;
}

static void add_live_interfaces(struct adapters *all)
{
    struct ifaddrs *list;

    if (getifaddrs(&list) < 0)
        return;
    for (const struct ifaddrs *each = list; each; each = each->ifa_next) {
        char *name = xstrndup(each->ifa_name, strcspn(each->ifa_name, ":")); /* eth0:1 */
        struct adapter *adapter = adapters_named(all, name);
        char text[INET6_ADDRSTRLEN];

        if (!adapter)
            adapter = add_interface(all, name, each->ifa_flags & IFF_RUNNING,
                                    each->ifa_flags & IFF_LOOPBACK);
        if (interfaces_format_address(each->ifa_addr, text))
            strv_add(&adapter->addresses, text);
        free(name);
    }
    freeifaddrs(list);
}

static void add_recorded_interfaces(struct adapters *all)
{
    char *class = file_system_path(NET_CLASS);
    struct strv names = list_folder(class, "");

    for (size_t i = 0; i < names.count; i++) {
        char *name = xasprintf("%s/operstate", names.items[i]);
        char *state = knob_read(class, name);

        if (state && !adapters_named(all, names.items[i]))
            add_interface(all, names.items[i], strcmp(state, "up") == 0, false);
        free(state);
        free(name);
    }
    strv_release(&names);
    free(class);
}

struct adapters *adapters_find(bool with_interfaces)
{
    struct adapters *all = xcalloc(1, sizeof *all);
    char *class = file_system_path(VERBS_CLASS);
    struct strv names = list_folder(class, "");

    for (size_t i = 0; i < names.count; i++)
        add_device(all, names.items[i]);
    if (with_interfaces)
        add_live_interfaces(all);
    if (with_interfaces && getenv("MUSTER_SYSROOT"))
        add_recorded_interfaces(all);
    strv_release(&names);
    free(class);
    return all;
}

static void release_port(struct adapter_port *port)
{
    for (size_t i = 0; i < port->gid_count; i++)
        free(port->gids[i].type);
    free(port->gids);
    free(port->pkeys);
    free(port->state);
    free(port->link_layer);
    free(port->interface);
}

void adapters_destroy(struct adapters *adapters)
{
    if (!adapters)
        return;
    for (size_t i = 0; i < adapters->count; i++) {
        struct adapter *adapter = &adapters->items[i];

        for (size_t k = 0; k < adapter->port_count; k++)
            release_port(&adapter->ports[k]);
        strv_release(&adapter->addresses);
        free(adapter->ports);
        free(adapter->trouble);
        free(adapter->name);
    }
    free(adapters->items);
    free(adapters);
}

int adapters_set_windows(struct adapters *adapters, const char *text, struct error *error)
{
    struct strv items = {0};
    int result = 0;

    strv_split(&items, text, ", ");
    /* A count with a name outranks one without, wherever it stands. */
    for (int named = 0; named < 2; named++) {
        for (size_t i = 0; result == 0 && i < items.count; i++) {
            char *item = items.items[i];
            char *equals = strchr(item, '=');
            int count;

            if ((equals != NULL) != named)
                continue;
            if (equals)
                *equals = '\0';
            result = quantity_parse_int(equals ? equals + 1 : item, 0, ADAPTERS_MAX_WINDOWS, &count,
                                        error);
            for (size_t k = 0; result == 0 && k < adapters->count; k++)
                if (!named || strcmp(adapters->items[k].name, item) == 0)
                    adapters->items[k].windows = count;
        }
    }
    strv_release(&items);
    return result == 0 ? 0 : error_set(error, ADAPTERS_WINDOWS_VARIABLE ": %s", error->text);
}

struct adapter *adapters_named(const struct adapters *adapters, const char *name)
{
    for (size_t i = 0; name && i < adapters->count; i++)
        if (strcmp(adapters->items[i].name, name) == 0)
            return &adapters->items[i];
    return NULL;
}

/* An unused entry is all zeros, or on InfiniBand has only the subnet's prefix. */
static void add_gid(struct adapter_port *port, const char *folder, int index)
{
    char *name = xasprintf("gids/%d", index);
    char *type = xasprintf("gid_attrs/types/%d", index);
    char *text = knob_read(folder, name);
    struct in6_addr value;

    if (text && inet_pton(AF_INET6, text, &value) == 1 &&
        (value.s6_addr32[2] || value.s6_addr32[3])) {
        port->gids = xextend(port->gids, port->gid_count, sizeof *port->gids);
        port->gids[port->gid_count++] = (struct adapter_gid){index, value, read_word(folder, type)};
    }
    free(text);
    free(type);
    free(name);
}

static void add_pkey(struct adapter_port *port, const char *folder, int index)
{
    char *name = xasprintf("pkeys/%d", index);
    int value = (int)read_number(folder, name, UINT16_MAX, 0);

    if (value & PARTITION_BITS) {
        port->pkeys = xextend(port->pkeys, port->pkey_count, sizeof *port->pkeys);
        port->pkeys[port->pkey_count++] = (struct adapter_pkey){index, value};
    }
    free(name);
}

static void read_table(struct adapter_port *port, const char *folder, const char *table,
                       void (*add)(struct adapter_port *, const char *, int))
{
    struct strv names = list_folder(folder, table);
    struct error ignored;
    int index;

    for (size_t i = 0; i < names.count; i++)
        if (quantity_parse_int(names.items[i], 0, UINT16_MAX, &index, &ignored) == 0)
            add(port, folder, index);
    strv_release(&names);
}

static void inspect_device(struct adapter *adapter, const char *device)
{
    struct error error;

    for (size_t i = 0; i < adapter->port_count; i++) {
        struct adapter_port *port = &adapter->ports[i];
        char *folder = xasprintf("%s/ports/%d", device, port->number);

        port->link_layer = read_word(folder, "link_layer");
        port->gigabits = read_number(folder, "rate", INT32_MAX, 0);
        port->lid = (int)read_number(folder, "lid", INT32_MAX, 0);
        read_table(port, folder, "gids", add_gid);
        read_table(port, folder, "pkeys", add_pkey);
        free(folder);
    }
    if (verbs_query(adapter->name, &adapter->attributes, &error) < 0)
        adapter->trouble = xstrdup(error.text);
}

static void inspect_interface(struct adapter *adapter, const char *folder)
{
    int64_t type = knob_number(folder, "type");

    adapter->ports->link_layer = xstrdup(adapter->loopback           ? "Loopback"
                                         : type == ARPHRD_ETHER      ? "Ethernet"
                                         : type == ARPHRD_INFINIBAND ? "InfiniBand"
                                                                     : "unknown");
    adapter->ports->gigabits = read_number(folder, "speed", INT32_MAX, 0) / 1000;
}

void adapter_inspect(struct adapter *adapter)
{
    bool is_ip = adapter->kind == ADAPTER_IP;

    if (adapter->inspected)
        return;
    char *folder = file_system_path("%s/%s", is_ip ? NET_CLASS : VERBS_CLASS, adapter->name);
    adapter->inspected = true;
    adapter->numa_node = (int)read_number(folder, "device/numa_node", UINT16_MAX, -1);
    is_ip ? inspect_interface(adapter, folder) : inspect_device(adapter, folder);
    free(folder);
}

const struct adapter_port *adapter_active_port(const struct adapter *adapter)
{
    for (size_t i = 0; i < adapter->port_count; i++)
        if (adapter->ports[i].active)
            return &adapter->ports[i];
    return NULL;
}

const char *adapter_address(const struct adapter *adapter, int family)
{
    for (size_t i = 0; i < adapter->addresses.count; i++)
        if ((strchr(adapter->addresses.items[i], ':') != NULL) == (family == AF_INET6))
            return adapter->addresses.items[i];
    return family == AF_UNSPEC ? adapter_address(adapter, AF_INET6) : NULL;
}
