/* What a caller that is not proven yet can reach: both sides of a cluster's handshake, an agent's
 * knock, and a sealed link. A stand-in for MUNGE accepts every credential, as its own payload. */

#include <sys/socket.h>
#include <unistd.h>

#include "launcher/site/credential.h"
#include "launcher/site/handshake.h"
#include "launcher/tree/knock.h"
#include "tests/fuzz/fuzz.h"

#define KEY "00112233445566778899aabbccddeeff"

char *credential_make(const struct charter *charter, const void *payload, size_t size, uid_t reader,
                      struct error *error)
{
    return xstrdup("credential");
}

int credential_open(const struct charter *charter, const char *credential, void *payload,
                    size_t size, uid_t *sender, struct error *error)
{
    require(size <= HANDSHAKE_BYTES && strlen(credential) <= HANDSHAKE_BYTES);
    memcpy(payload, credential, size);
    *sender = 1;
    return 0;
}

/* The input's first half is padded to a credential's size, and the second follows that. */
static void shake(const uint8_t *bytes, size_t size, bool calls)
{
    const struct charter charter = {.name = "lab", .user = "muster"};
    char padded[HANDSHAKE_BYTES] = "";
    size_t first = size < 256 ? size : 256;
    struct error error;
    int ends[2];
    int result = 0;

    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct handshake *handshake = calls ? handshake_call(&charter, ends[0], "", 1, &error)
                                        : handshake_answer(&charter, ends[0]);
    memcpy(padded, bytes, first);
    require(write(ends[1], padded, first) >= 0 && handshake_advance(handshake, &error) == 0);
    require(write(ends[1], padded + first, sizeof padded - first) > 0);
    require(write(ends[1], bytes + first, size - first) >= 0);
    shutdown(ends[1], SHUT_WR);
    while (result == 0)
        result = handshake_advance(handshake, &error);
    require(result < 0 && strlen(handshake_node(handshake)) <= HANDSHAKE_LONGEST_NODE);
    handshake_destroy(handshake);
    close(ends[0]);
    close(ends[1]);
}

static void knock(const uint8_t *bytes, size_t size)
{
    struct knock own = knock_make(KEY);
    struct knock brought = {0};
    struct knock answer;

    memcpy(&brought, bytes, size < sizeof brought ? size : sizeof brought);
    require(!knock_answer(KEY, &brought, &answer) && !knock_check(KEY, &own, &brought));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    shake(bytes, size, false);
    shake(bytes, size, true);
    knock(bytes, size);
    return 0;
}
