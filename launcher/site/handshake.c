#include "launcher/site/handshake.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/seal.h"
#include "launcher/site/credential.h"

#define CALL_MARK "muster call 1"
#define ANSWER_MARK "muster answer 1"

/* A credential's payload. It has only bytes, so it is the same on every machine. */
struct claim {
    char mark[16];
    char cluster[40];
    char node[HANDSHAKE_LONGEST_NODE + 1];
    unsigned char caller_key[crypto_kx_PUBLICKEYBYTES];
    unsigned char controller_key[crypto_kx_PUBLICKEYBYTES];
};

struct handshake {
    const struct charter *charter;
    int fd;
    bool is_caller;
    uid_t peer;
    struct claim claim;
    unsigned char secret[crypto_kx_SECRETKEYBYTES];
    char received[HANDSHAKE_BYTES + 1];
    size_t filled;
    struct seal *seal;
};

struct handshake *handshake_answer(const struct charter *charter, int fd)
{
    struct handshake *handshake = xmalloc(sizeof *handshake);

    seal_prepare();
    *handshake = (struct handshake){charter, fd, .claim = {CALL_MARK}};
    snprintf(handshake->claim.cluster, sizeof handshake->claim.cluster, "%s", charter->name);
    return handshake;
}

void handshake_destroy(struct handshake *handshake)
{
    if (!handshake)
        return;
    seal_destroy(handshake->seal);
    sodium_memzero(handshake, sizeof *handshake);
    free(handshake);
}

/* A new socket has room for it. */
static int send_claim(const struct handshake *handshake, struct error *error)
{
    char padded[HANDSHAKE_BYTES] = "";
    char *credential = credential_make(handshake->charter, &handshake->claim,
                                       sizeof handshake->claim, handshake->peer, error);

    if (!credential)
        return -1;
    snprintf(padded, sizeof padded, "%s", credential);
    free(credential);
    return seal_write(NULL, handshake->fd, padded, sizeof padded) == sizeof padded
               ? 0
               : error_system(error, "cannot send a credential");
}

struct handshake *handshake_call(const struct charter *charter, int fd, const char *node,
                                 uid_t controller, struct error *error)
{
    struct handshake *handshake = handshake_answer(charter, fd);

    handshake->is_caller = true;
    handshake->peer = controller;
    snprintf(handshake->claim.node, sizeof handshake->claim.node, "%s", node);
    crypto_kx_keypair(handshake->claim.caller_key, handshake->secret);
    if (send_claim(handshake, error) == 0)
        return handshake;
    handshake_destroy(handshake);
    return NULL;
}

static int make_seal(struct handshake *handshake, struct error *error)
{
    const struct claim *claim = &handshake->claim;
    unsigned char keys[2][SEAL_KEY_BYTES];

    if (handshake->is_caller
            ? crypto_kx_client_session_keys(keys[0], keys[1], claim->caller_key, handshake->secret,
                                            claim->controller_key)
            : crypto_kx_server_session_keys(keys[0], keys[1], claim->controller_key,
                                            handshake->secret, claim->caller_key))
        return error_set(error, "its key is no good");
    handshake->seal = seal_create(keys[0], keys[1]);
    sodium_memzero(keys, sizeof keys);
    return 0;
}

static int take_call(struct handshake *handshake, const struct claim *call, uid_t sender,
                     struct error *error)
{
    struct claim *claim = &handshake->claim;

    if (memcmp(call, claim, offsetof(struct claim, node)) != 0 ||
        call->node[HANDSHAKE_LONGEST_NODE])
        return error_set(error, "its credential is not for this cluster");
    *claim = *call;
    memcpy(claim->mark, ANSWER_MARK, sizeof claim->mark);
    crypto_kx_keypair(claim->controller_key, handshake->secret);
    handshake->peer = sender;
    return make_seal(handshake, error) < 0 ? -1 : send_claim(handshake, error);
}

static int take_answer(struct handshake *handshake, const struct claim *answer, uid_t sender,
                       struct error *error)
{
    struct claim *claim = &handshake->claim;

    if (sender != handshake->peer)
        return error_set(error, "what answers there is user %u, and not '%s'", sender,
                         handshake->charter->user);
    memcpy(claim->mark, ANSWER_MARK, sizeof claim->mark);
    memcpy(claim->controller_key, answer->controller_key, sizeof claim->controller_key);
    if (memcmp(answer, claim, sizeof *claim) != 0)
        return error_set(error, "its answer is to another call");
    if (make_seal(handshake, error) < 0)
        return -1;
    return seal_write(handshake->seal, handshake->fd, "", 1) == 1
               ? 1
               : error_system(error, "cannot end the handshake");
}

static int take_credential(struct handshake *handshake, struct error *error)
{
    struct claim claim;
    uid_t sender;

    if (credential_open(handshake->charter, handshake->received, &claim, sizeof claim, &sender,
                        error) < 0)
        return -1;
    return (handshake->is_caller ? take_answer : take_call)(handshake, &claim, sender, error);
}

int handshake_advance(struct handshake *handshake, struct error *error)
{
    bool confirms = handshake->seal;
    ssize_t got = confirms ? seal_read(handshake->seal, handshake->fd, &(char){0}, 1)
                           : seal_read(NULL, handshake->fd, handshake->received + handshake->filled,
                                       HANDSHAKE_BYTES - handshake->filled);

    if (got < 0 && errno == EAGAIN)
        return 0;
    if (got <= 0 || seal_has_more(handshake->seal))
        return error_set(error, handshake->is_caller
                                    ? "it has hung up; unless it has just ended, see that both "
                                      "hosts have the same cluster file, MUNGE key and time"
                                    : "it has not finished the handshake");
    if (!confirms && (handshake->filled += (size_t)got) < HANDSHAKE_BYTES)
        return 0;
    int result = confirms ? 1 : take_credential(handshake, error);
    if (result > 0) {
        seal_attach(handshake->fd, handshake->seal);
        handshake->seal = NULL;
    }
    return result;
}

uid_t handshake_uid(const struct handshake *handshake)
{
    return handshake->peer;
}

const char *handshake_node(const struct handshake *handshake)
{
    return handshake->claim.node;
}
