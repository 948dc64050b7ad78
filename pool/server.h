/* The Unix socket on which commands call, and their connections. A user's pool admits its owner
 * alone, and a cluster anybody, within limits for each user. */
#pragma once

#include "launcher/site/charter.h"
#include "pool/client.h"

struct server;

/* The charter is NULL for a user's pool. */
struct server *server_create(struct ev_loop *loop, const struct charter *charter,
                             struct client_owner owner, struct error *error);

/* Closes the clients that are left, without telling the owner. */
void server_destroy(struct server *server);

/* The abstract name, which belongs to the server. */
const char *server_name(const struct server *server);

/* Takes the socket of a proven user of the cluster. */
void server_admit(struct server *server, int fd, uid_t uid);

/* The first frame on a cluster's link. The socket is closed unless the welcome succeeds. */
int server_welcome(int fd);
void server_turn_away(int fd, const char *why);
