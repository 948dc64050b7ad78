/* A node's verbs devices and IP interfaces. Plain data that owns its members. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/strv.h"
#include "rdma/verbs.h"

#define ADAPTERS_WINDOWS_VARIABLE "MUSTER_WINDOWS"

enum {
    ADAPTERS_DEFAULT_WINDOWS = 1024,
    ADAPTERS_MAX_WINDOWS = 65536,
};

enum adapter_kind {
    ADAPTER_VERBS,
    ADAPTER_IP,
};

struct adapter_gid {
    int index;
    struct in6_addr value;
    char *type; /* "RoCE v2", "IB/RoCE v1" or "unknown" */
};

struct adapter_pkey {
    int index;
    int value;
};

/* An IP interface has one port. Facts that sysfs lacks read "unknown". */
struct adapter_port {
    int number;
    bool active;
    char *state;
    char *interface; /* the IP interface on a verbs port, or NULL */

    /* After adapter_inspect(). The two tables hold only valid entries. */
    char *link_layer;
    double gigabits; /* per second; 0 when unknown */
    int lid;
    struct adapter_gid *gids;
    size_t gid_count;
    struct adapter_pkey *pkeys;
    size_t pkey_count;
};

struct adapter {
    char *name;
    enum adapter_kind kind;
    int windows;
    struct adapter_port *ports;
    size_t port_count;

    bool loopback;
    struct strv addresses; /* without link-local IPv6 ones */

    /* After adapter_inspect(). */
    bool inspected;
    int numa_node; /* or -1 */
    char *trouble; /* why a verbs device has no attributes, or NULL */
    struct verbs_attributes attributes;
};

/* Verbs devices by name, then IP interfaces in the kernel's order. */
struct adapters {
    struct adapter *items;
    size_t count;
};

/* Finds the verbs devices, from sysfs alone: on a node without any, that is one failed open.
 * IP interfaces and their addresses are the kernel's even under MUSTER_SYSROOT, since windows are
 * bound to them; those that are only recorded there are added, without addresses. */
struct adapters *adapters_find(bool with_interfaces);
void adapters_destroy(struct adapters *adapters);

/* Applies a value of MUSTER_WINDOWS, `[NAME=]COUNT,...`, which may be NULL. */
int adapters_set_windows(struct adapters *adapters, const char *text, struct error *error);

/* NULL when there is none, or the name is NULL. */
struct adapter *adapters_named(const struct adapters *adapters, const char *name);

/* Adds, once, what most launches have no use for. For a verbs device it loads libibverbs. */
void adapter_inspect(struct adapter *adapter);

/* The first one, or NULL. */
const struct adapter_port *adapter_active_port(const struct adapter *adapter);

/* The first address of AF_INET or AF_INET6, or NULL. AF_UNSPEC prefers the former. */
const char *adapter_address(const struct adapter *adapter, int family);
