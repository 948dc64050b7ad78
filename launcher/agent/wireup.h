/* The exchange that the wire-up servers need, built on the tree. It knows every world of the job.
 */
#pragma once

#include "launcher/agent/node.h"
#include "pmix-server/service.h"

struct wireup;

struct wireup_owner {
    void *context;
    void (*advance)(void *context, const char *world, int rank, enum wireup_stage stage);
    void (*abort)(void *context, const char *world, int rank, int code, const char *message);
};

struct wireup *wireup_create(const struct node *node, struct wireup_owner owner);
void wireup_destroy(struct wireup *wireup);

/* The PMIx server, made on first use, and the exchange. Both belong to the wireup. */
struct service *wireup_service(struct wireup *wireup, struct error *error);
const struct exchange *wireup_exchange(const struct wireup *wireup);

/* `nodes` has the address of each of the world's hosts. The world must outlive the wireup. */
void wireup_add_world(struct wireup *wireup, const struct world *world, json_t *nodes);

/* Whether this node has begun any collective in which the world takes part. */
bool wireup_has_gathered(const struct wireup *wireup, const char *world);

/* Takes MESSAGE_GATHER, _GATHERED, _FETCH, _ANSWER and _GONE. */
void wireup_receive(struct wireup *wireup, struct branch *from, struct frame *frame);
