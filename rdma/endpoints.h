/* A node's windows once they are loaded: listening ports, or shares of verbs devices. */
#pragma once

#include "rdma/windows.h"

struct endpoints;

/* The windows must outlive the result. `rank_bytes` is the budget's, which a rank's us windows
 * divide. For those it inspects the adapters, so call it outside the ledger's lock. */
struct endpoints *endpoints_load(const struct windows *windows, int64_t rank_bytes,
                                 struct error *error);

/* Closes the sockets. */
void endpoints_destroy(struct endpoints *endpoints);

/* This node's part of the tables, for table_join(): a new reference. */
json_t *endpoints_rows(const struct endpoints *endpoints, const char *node);

/* A rank's listening sockets, in table order; us windows have none. They are close-on-exec, and
 * belong to the endpoints. */
const int *endpoints_sockets(const struct endpoints *endpoints, int local_rank, int *count);

/* Closes this process's copies once the rank has its own, so that its ports close when it ends. */
void endpoints_hand_over(struct endpoints *endpoints, int local_rank);

/* Sets MUSTER_NETWORK_TABLE, and MUSTER_WINDOW_FDS for a rank that gets its sockets as
 * consecutive descriptors from `first_fd`. */
void endpoints_export(const struct endpoints *endpoints, const char *table_path, int first_fd,
                      struct strv *env);

/* What to write to rdma.max in the job's cgroup, one line for each write. There is none for ip
 * windows, or for a device that libibverbs cannot open. The list belongs to the endpoints. */
const struct strv *endpoints_cgroup_lines(const struct endpoints *endpoints);
