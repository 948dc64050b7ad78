/* A command's connection to a cluster, or to the user's own pool: directly, through the node's
 * daemon inside a job, or from another host through the remote shell. Calls block, and none waits
 * for ever on a dead pool. */
#pragma once

#include <stdbool.h>

#include "base/frame.h"
#include "launcher/pool/protocol.h"
#include "launcher/site/charter.h"
#include "launcher/site/protocol.h"

struct pool_link;

/* MUSTER_POOL, or else muster/pool in the user's state folder, with the id of another manager's
 * allocation after it. The caller frees it. */
char *pool_folder(void);

/* The cluster that pool_link_open() goes to, for the caller to free, or NULL. That is the one in
 * SITE_CLUSTER_VARIABLE, or a list of them that is yet to be narrowed; or the default one, unless a
 * pool of the user's own runs or is named, or this is another manager's job. */
char *pool_cluster(void);

/* From now on, this process and its children go to the user's own pool. */
void pool_choose_own(void);

/* Whether there is such a cluster, this process is inside a pool's job, or the folder has an
 * address. It is false while POOL_VARIABLE is "none". Without any it costs two failed system calls.
 */
bool pool_exists(void);

/* The error says what to do: that there is no pool, or that `muster pool start` brings it back. */
struct pool_link *pool_link_open(struct error *error);
/* The same, but inside a job it does not wait for a musterd that is away. */
struct pool_link *pool_link_try(struct error *error);
/* To any cluster: see canvass_find(). It fails if the controller has not admitted it within so many
 * seconds. */
struct pool_link *pool_link_open_cluster(const struct charter *charter, double seconds,
                                         struct error *error);
/* In a forked child it leaves the remote shell alone. */
void pool_link_close(struct pool_link *link);

/* Sends a request, taking the reference to the body, and returns the reply's body as a new
 * reference. An {"error"} is a failure. `progress`, which may be NULL, is lent the frames before.
 */
json_t *pool_link_ask(struct pool_link *link, int type, json_t *body, const void *data, size_t size,
                      void (*progress)(void *context, struct frame *frame), void *context,
                      struct error *error);

/* A POOL_HOLD or POOL_WAIT that has no reply by then, on route_clock(), breaks the link. 0 is
 * never. */
void pool_link_set_deadline(struct pool_link *link, double deadline);

/* Whether the last failure was the link's, and not a refusal. */
bool pool_link_is_broken(const struct pool_link *link);

/* For an event loop: a socket that stays the link's. When it is readable, take the next frame,
 * which is the caller's, with pool_link_receive(). */
int pool_link_fd(const struct pool_link *link);
struct frame *pool_link_receive(const struct pool_link *link, struct error *error);

/* For channel_create(): a new descriptor, with the link's seal. The link can then only be closed.
 */
int pool_link_hand_over(struct pool_link *link);
