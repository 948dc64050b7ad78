/* Encryption of a socket whose two ends share keys that were made for it alone.
 *
 * The stream is cut into records: a 4-byte big-endian length, and that much ChaCha20-Poly1305 (RFC
 * 8439). The nonce is the record's number in its direction, so one that is changed, dropped, moved
 * or repeated does not open. No call blocks, and a NULL seal stands for a plain socket.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    SEAL_KEY_BYTES = 32
};

struct seal;

/* Prepares libsodium. Call it before any use of that. */
void seal_prepare(void);

struct seal *seal_create(const unsigned char *receiving_key, const unsigned char *sending_key);
void seal_destroy(struct seal *seal);

/* Like recv(), with EBADMSG for a record that does not open. It reads no further than one record,
 * and what it has left of that shows only in seal_has_more(). */
ssize_t seal_read(struct seal *seal, int fd, void *bytes, size_t size);
bool seal_has_more(const struct seal *seal);

/* Like send(). After EAGAIN, call it with the same bytes. */
ssize_t seal_write(struct seal *seal, int fd, const void *bytes, size_t size);

/* Leaves a seal with its socket, for whoever takes that over: channel_create() does. */
void seal_attach(int fd, struct seal *seal);
/* Hands it to the caller. NULL where the descriptor has none. */
struct seal *seal_detach(int fd);

/* Closes a socket, with any seal that is attached. */
void seal_close(int fd);
