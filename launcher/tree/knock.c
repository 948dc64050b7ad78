#include "launcher/tree/knock.h"

#include <sodium.h>
#include <string.h>

enum purpose {
    CALL,
    ANSWER,
    KEY_DOWN,
    KEY_UP,
};

static void derive(unsigned char result[KNOCK_HALF], const char *key, enum purpose purpose,
                   const struct knock *call, const struct knock *answer)
{
    unsigned char text[1 + 2 * KNOCK_HALF] = {purpose};

    memcpy(text + 1, call->random, KNOCK_HALF);
    if (answer)
        memcpy(text + 1 + KNOCK_HALF, answer->random, KNOCK_HALF);
    crypto_generichash(result, KNOCK_HALF, text, sizeof text, (const unsigned char *)key,
                       strnlen(key, crypto_generichash_KEYBYTES_MAX));
}

static bool is_proven(const char *key, const struct knock *call, const struct knock *answer)
{
    unsigned char proof[KNOCK_HALF];

    derive(proof, key, answer ? ANSWER : CALL, call, answer);
    return crypto_verify_32(proof, (answer ? answer : call)->proof) == 0;
}

static struct seal *make_seal(const char *key, const struct knock *call, const struct knock *answer,
                              bool is_parent)
{
    unsigned char keys[2][SEAL_KEY_BYTES];

    derive(keys[0], key, KEY_DOWN, call, answer);
    derive(keys[1], key, KEY_UP, call, answer);
    struct seal *seal = seal_create(keys[is_parent], keys[!is_parent]);
    sodium_memzero(keys, sizeof keys);
    return seal;
}

struct knock knock_make(const char *key)
{
    struct knock call;

    seal_prepare();
    randombytes_buf(call.random, KNOCK_HALF);
    derive(call.proof, key, CALL, &call, NULL);
    return call;
}

struct seal *knock_answer(const char *key, const struct knock *call, struct knock *answer)
{
    seal_prepare();
    if (!is_proven(key, call, NULL))
        return NULL;
    randombytes_buf(answer->random, KNOCK_HALF);
    derive(answer->proof, key, ANSWER, call, answer);
    return make_seal(key, call, answer, false);
}

struct seal *knock_check(const char *key, const struct knock *call, const struct knock *answer)
{
    return is_proven(key, call, answer) ? make_seal(key, call, answer, true) : NULL;
}
