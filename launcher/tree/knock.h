/* How a parent and a waiting agent prove that they know its one-time key, which never crosses the
 * link, and get that link's seal.
 *
 * Each sends a random half and a keyed BLAKE2b of the halves so far. The keys are such hashes too.
 */
#pragma once

#include "base/seal.h"

enum {
    KNOCK_HALF = 32
};

/* As it is sent. */
struct knock {
    unsigned char random[KNOCK_HALF];
    unsigned char proof[KNOCK_HALF];
};

struct knock knock_make(const char *key);

/* Each returns a new seal, or NULL where the other side does not know the key. */
struct seal *knock_answer(const char *key, const struct knock *call, struct knock *answer);
struct seal *knock_check(const char *key, const struct knock *call, const struct knock *answer);
