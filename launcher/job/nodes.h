/* The job's hosts: which have been called, which have answered, and what they said. */
#pragma once

#include "alloc/roster.h"
#include "alloc/site.h"
#include "launcher/job/state.h"

enum node_state {
    NODE_UNCALLED,
    NODE_CALLED,
    NODE_UP,
    NODE_DOWN
};

/* A node's address is its index. */
struct node_record {
    enum node_state state;
    json_t *hello; /* the body of its MESSAGE_HELLO */
    int ranks;     /* that run there now */
    int chunks;    /* of staged files that it has stored; -1 once it has them all */
    char *trouble; /* why it is down */
};

/* Settles the host list and how it is reached. Nothing is called yet. */
struct nodes *nodes_create(struct job *job, struct error *error);
void nodes_destroy(struct nodes *nodes);

/* Sets up the first agent, and calls the hosts that the request needs. */
void nodes_start(struct nodes *nodes, void (*ready)(void *context), void *context);

/* Calls more of them, once the earlier ones are ready. Any that fail end up NODE_DOWN. */
void nodes_call(struct nodes *nodes, const json_t *addresses, void (*ready)(void *context),
                void *context);

/* Takes MESSAGE_HELLO, _UNREACHED, _SILENT and _LOST. */
void nodes_receive(struct nodes *nodes, struct frame *frame);

int nodes_count(const struct nodes *nodes);
struct node_record *nodes_at(const struct nodes *nodes, int address);

/* With the slots filled in, for a node that is up. */
struct host nodes_host(const struct nodes *nodes, int address);
const struct roster *nodes_roster(const struct nodes *nodes);
bool nodes_is_this_machine(const struct nodes *nodes, const char *name);

/* The address of a host, which joins the list unless that is an allocation. */
int nodes_find_or_add(struct nodes *nodes, const char *name, struct error *error);

/* The node that the launcher's own agent serves, or NO_NODE. */
int nodes_local(const struct nodes *nodes);

/* The names of an array of addresses, in range notation. The caller frees the result. */
char *nodes_list(const struct nodes *nodes, const json_t *addresses);
