/* A command's connection to its pool: directly, through the node's daemon inside a job, or from
 * another host through the remote shell. Calls block, and none waits for ever on a dead pool. */
#pragma once

#include <stdbool.h>

#include "base/frame.h"
#include "launcher/pool/protocol.h"

struct pool_link;

/* MUSTER_POOL, or else muster/pool in the user's state folder, with the id of another manager's
 * allocation after it. The caller frees it. */
char *pool_folder(void);

/* Whether this process is inside a pool's job, or the folder has an address. It is false while
 * POOL_VARIABLE is "none". Without a pool it costs one failed system call. */
bool pool_exists(void);

/* The error says what to do: that there is no pool, or that `muster pool start` brings it back. */
struct pool_link *pool_link_open(struct error *error);
/* The same, but inside a job it does not wait for a musterd that is away. */
struct pool_link *pool_link_try(struct error *error);
/* In a forked child it leaves the remote shell alone. */
void pool_link_close(struct pool_link *link);

/* Sends a request, taking the reference to the body, and returns the reply's body as a new
 * reference. An {"error"} is a failure. `progress`, which may be NULL, is lent the frames before.
 */
json_t *pool_link_ask(struct pool_link *link, int type, json_t *body, const void *data, size_t size,
                      void (*progress)(void *context, struct frame *frame), void *context,
                      struct error *error);

/* Whether the last failure was the link's, and not a refusal. */
bool pool_link_is_broken(const struct pool_link *link);

/* For an event loop, which may use it in place of pool_link_ask() from then on: a socket that stays
 * the link's. No byte past the last reply has been read from it. */
int pool_link_fd(const struct pool_link *link);
