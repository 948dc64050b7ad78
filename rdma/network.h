/* What --network asks for. Plain data; only the option's text travels between nodes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strv.h"

enum network_mode {
    NETWORK_UNSAID, /* us where the other words pick a verbs device, else ip */
    NETWORK_IP,
    NETWORK_US,
};

struct network {
    enum network_mode mode;
    int family;      /* AF_INET, AF_INET6 or AF_UNSPEC */
    bool single;     /* sn_single */
    char *device;    /* devname, or NULL */
    bool infiniband; /* devtype=ib */
    int instances;
    struct strv protocols; /* at least one */
    int64_t bulk_bytes;    /* the amount of bulk_xfer, or 0 */
    bool dedicated;
};

/* Refuses words that conflict, and those that no hardware which Muster knows could honour. */
struct network *network_parse(const char *text, struct error *error);
void network_destroy(struct network *network);

/* "ip" or "us". */
const char *network_mode_name(enum network_mode mode);

/* How many windows a rank takes on each of its adapters. */
int network_windows_per_adapter(const struct network *network);

/* A random job key. It has 53 bits, so that every JSON reader keeps it exact. */
int64_t network_create_key(void);

/* The Q_Key that goes with a job key: its low 31 bits, which are never all 0. */
uint32_t network_qkey(int64_t key);
