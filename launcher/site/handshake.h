/* How a caller and a cluster's controller prove who they are, and agree on a link's keys.
 *
 *   caller      a credential on: the cluster, its node if it is a daemon, a new X25519 key
 *   controller  a credential on: the same, and a new key of its own
 *   caller      one sealed byte, which shows that it holds the secret half of its key
 *
 * A credential is sent as HANDSHAKE_BYTES, padded with NULs. The keys come from crypto_kx.
 */
#pragma once

#include "launcher/site/charter.h"

enum {
    HANDSHAKE_BYTES = 768,
    HANDSHAKE_LONGEST_NODE = 127,
};

struct handshake;

/* Both borrow the charter and the connected socket. `node` is "" for a command, and `controller`
 * is the user whom the other end must prove to be. */
struct handshake *handshake_call(const struct charter *charter, int fd, const char *node,
                                 uid_t controller, struct error *error);
struct handshake *handshake_answer(const struct charter *charter, int fd);
void handshake_destroy(struct handshake *handshake);

/* Returns 0 until it is called again with more to read, and 1 once the socket has its seal. */
int handshake_advance(struct handshake *handshake, struct error *error);

/* Who has called, once it is done. The text belongs to the handshake. */
uid_t handshake_uid(const struct handshake *handshake);
const char *handshake_node(const struct handshake *handshake);
