#include "base/token.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/memory.h"

char *token_create(size_t digits)
{
    char *token = xcalloc(digits + 1, 1);

    /* Only a signal can cut the call short. */
    while (getrandom(token, digits, 0) != (ssize_t)digits)
        continue;
    for (size_t i = 0; i < digits; i++)
        token[i] = "0123456789abcdef"[token[i] & 0xf];
    return token;
}

uint64_t token_digest(const char *text)
{
    uint64_t digest = 0xcbf29ce484222325; /* FNV-1a */

    for (; *text; text++)
        digest = (digest ^ (unsigned char)*text) * 0x100000001b3;
    return digest;
}
