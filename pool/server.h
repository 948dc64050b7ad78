/* The socket on which commands call. It admits the pool's owner alone. */
#pragma once

#include "pool/client.h"

struct server;

struct server *server_create(struct ev_loop *loop, struct client_owner owner, struct error *error);

/* Closes the clients that are left, without telling the owner. */
void server_destroy(struct server *server);

/* The abstract name, which belongs to the server. It is new each time, so nobody can sit on it. */
const char *server_name(const struct server *server);
