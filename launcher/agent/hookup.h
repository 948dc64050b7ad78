/* What a world has of this node's interconnect: its ranks' budget of registered memory, and with
 * --network their windows and tables. The calls stand in the order of their use. */
#pragma once

#include "alloc/allotment.h"
#include "launcher/agent/node.h"
#include "pmix-server/world.h"
#include "rdma/windows.h"

struct hookup;

/* For the ledger's lock: `others` and `own` are as in rdma/windows.h, and `promised` is the sum of
 * hookup_promised() over the node's other worlds. It sets `hookup` to NULL unless all is taken. The
 * node and the world must outlive it. */
enum windows_outcome hookup_create(const struct node *node, const struct world *world,
                                   const struct allotment *allotment, const json_t *others,
                                   const json_t *own, int64_t promised, struct hookup **hookup,
                                   struct error *why);
void hookup_destroy(struct hookup *hookup);

/* Its part of the ledger's entry, or NULL without windows. It belongs to the hookup. */
json_t *hookup_claims(const struct hookup *hookup);

/* The budgets of all its ranks together. */
int64_t hookup_promised(const struct hookup *hookup);

/* Opens the windows, and warns of limits that are too low. */
int hookup_load(struct hookup *hookup, struct error *error);

/* This node's rows of the tables as a new reference, or NULL. */
json_t *hookup_rows(const struct hookup *hookup);

/* Writes the tables from an array of every node's rows, and holds the job to its share. */
int hookup_publish(struct hookup *hookup, const json_t *rows, struct error *error);
/* The tables' file, or NULL. It belongs to the hookup. */
const char *hookup_table_path(const struct hookup *hookup);

/* A rank's sockets, which stay the hookup's until the rank has been handed them. */
const int *hookup_sockets(const struct hookup *hookup, int local_rank, int *count);
/* The last change to a rank's environment. Its sockets become descriptors from `first_fd` on. */
void hookup_export(const struct hookup *hookup, int local_rank, int first_fd, struct strv *env);
void hookup_hand_over(struct hookup *hookup, int local_rank);
