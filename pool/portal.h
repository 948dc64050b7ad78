/* A controller's TCP port. Nothing passes it but sockets whose callers have proved who they are. */
#pragma once

#include <ev.h>

#include "launcher/site/charter.h"

struct portal;

/* Hands over a socket with a seal. `node` is "" for a command. */
typedef void portal_admit_fn(void *context, int fd, uid_t uid, const char *node);

/* Borrows the charter. */
struct portal *portal_create(struct ev_loop *loop, const struct charter *charter,
                             portal_admit_fn *admit, void *context, struct error *error);
void portal_destroy(struct portal *portal);
