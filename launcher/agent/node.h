/* What the parts of an agent know about the node that they serve. Only the agent changes it. */
#pragma once

#include <ev.h>
#include <hwloc.h>

#include "alloc/hardware.h"
#include "alloc/request.h"
#include "launcher/agent/scratch.h"
#include "launcher/tree/tree.h"
#include "launcher/usage/meter.h"
#include "rdma/adapters.h"
#include "rdma/network.h"

struct node {
    struct ev_loop *loop;
    struct tree *tree;
    int index;
    char *name;
    char *job;
    const struct scratch *scratch;
    bool is_launchers;    /* whether the launcher runs here and started this agent itself */
    bool started_by_site; /* or by a pool */
    struct strv own_env;  /* what the agent was started with */
    json_t *grant;        /* in a pool, the job's part of this node; else NULL */

    struct hardware *hardware;
    int cores;
    bool is_card;
    unsigned fabric;

    /* From the first MESSAGE_START on. */
    struct request *request;
    struct meter *meter;
    struct adapters *adapters;
    struct network *network; /* NULL without --network */
    char *linked_pmix;       /* the libpmix of the first world's program, or NULL */
};

/* Finds the hardware, and tells the launcher with MESSAGE_HELLO. */
int node_survey(struct node *node, const json_t *setup, struct error *error);
/* Takes the body of the first MESSAGE_START, and sets the limits and the mask that ranks inherit.
 */
int node_adopt_request(struct node *node, const json_t *start, struct error *error);
void node_release(struct node *node);

/* Whether it has an adapter or a GPU. Only then does its topology include I/O devices. */
bool node_has_devices(const struct node *node);

/* What users know the job by. */
const char *node_public_id(const struct node *node);

/* Sends the launcher a message. Takes the reference to the body. */
void node_tell(const struct node *node, int type, json_t *body);

/* Sends MESSAGE_ERROR, which ends the job. */
void node_fail(const struct node *node, const char *why);
void node_notice(const struct node *node, const char *format, ...) PRINTF_LIKE(2, 3);
/* For what other nodes may say in the same words. The launcher adds the node's name. */
void node_warn(const struct node *node, const char *format, ...) PRINTF_LIKE(2, 3);
