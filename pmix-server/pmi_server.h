/* Serves PMI-1 and PMI-2 to one world's ranks on this node, each over a socket of its own. */
#pragma once

#include <ev.h>

#include "base/error.h"
#include "pmix-server/exchange.h"
#include "pmix-server/world.h"

struct pmi_server;

/* The world and the exchange must outlive the server. */
struct pmi_server *pmi_server_create(struct ev_loop *loop, const struct world *world,
                                     const struct exchange *exchange);
void pmi_server_destroy(struct pmi_server *server);

/* Returns the rank's end of its socket, for the caller to pass on as PMI_FD and close. */
int pmi_server_open(struct pmi_server *server, int local_rank, struct error *error);

/* Acts now on what a rank has sent. */
void pmi_server_poll(struct pmi_server *server, int local_rank);

/* The rank has ended, and barriers go on without it. */
void pmi_server_close(struct pmi_server *server, int local_rank);
