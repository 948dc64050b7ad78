#include "base/seal.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"

enum {
    LENGTH_BYTES = 4,
    TAG_BYTES = crypto_aead_chacha20poly1305_ietf_ABYTES,
    MOST_TEXT = 64 << 10,
};

struct direction {
    unsigned char key[SEAL_KEY_BYTES];
    uint64_t records;
    unsigned char *record; /* NULL between two */
    size_t size;
    size_t done; /* of that, read or written */
};

struct seal {
    struct direction in;
    struct direction out;
    uint32_t length; /* of the next record to come, as it is sent */
    size_t length_read;
    size_t given; /* of an opened record */
    bool is_open;
    int fd; /* while it is attached */
};

struct nonce {
    unsigned char bytes[crypto_aead_chacha20poly1305_ietf_NPUBBYTES];
};

static struct queue attached;

void seal_prepare(void)
{
    if (sodium_init() < 0)
        abort();
}

struct seal *seal_create(const unsigned char *receiving_key, const unsigned char *sending_key)
{
    struct seal *seal = xcalloc(1, sizeof *seal);

    memcpy(seal->in.key, receiving_key, SEAL_KEY_BYTES);
    memcpy(seal->out.key, sending_key, SEAL_KEY_BYTES);
    return seal;
}

void seal_destroy(struct seal *seal)
{
    if (!seal)
        return;
    free(seal->in.record);
    free(seal->out.record);
    sodium_memzero(seal, sizeof *seal);
    free(seal);
}

static struct nonce next_nonce(struct direction *direction)
{
    struct nonce nonce = {0};
    uint64_t number = htole64(direction->records++);

    memcpy(nonce.bytes + sizeof nonce.bytes - sizeof number, &number, sizeof number);
    return nonce;
}

static void begin_record(struct direction *direction, size_t size)
{
    direction->record = xmalloc(size);
    direction->size = size;
    direction->done = 0;
}

static void end_record(struct direction *direction)
{
    free(direction->record);
    direction->record = NULL;
}

static ssize_t fail(int cause)
{
    errno = cause;
    return -1;
}

/* Returns 1 once all is there, and otherwise what seal_read() is to. */
static ssize_t fill(int fd, void *bytes, size_t size, size_t *done)
{
    ssize_t got = *done < size ? recv(fd, (char *)bytes + *done, size - *done, MSG_DONTWAIT) : 1;

    if (got <= 0 || *done == size)
        return got;
    return (*done += (size_t)got) == size ? 1 : fail(EAGAIN);
}

static ssize_t open_record(struct seal *seal, int fd)
{
    struct direction *in = &seal->in;
    ssize_t result = fill(fd, &seal->length, LENGTH_BYTES, &seal->length_read);
    size_t size = ntohl(seal->length);

    if (result <= 0)
        return result;
    if (size <= TAG_BYTES || size > MOST_TEXT + TAG_BYTES)
        return fail(EBADMSG);
    if (!in->record)
        begin_record(in, size);
    if ((result = fill(fd, in->record, size, &in->done)) <= 0)
        return result;
    seal->is_open =
        crypto_aead_chacha20poly1305_ietf_decrypt(in->record, NULL, NULL, in->record, size, NULL, 0,
                                                  next_nonce(in).bytes, in->key) == 0;
    seal->length = 0; /* which keeps a link that has failed from going on */
    seal->length_read = seal->is_open ? 0 : LENGTH_BYTES;
    seal->given = 0;
    return seal->is_open ? 1 : fail(EBADMSG);
}

ssize_t seal_read(struct seal *seal, int fd, void *bytes, size_t size)
{
    if (!seal)
        return recv(fd, bytes, size, MSG_DONTWAIT);
    ssize_t result = seal->is_open ? 1 : open_record(seal, fd);

    if (result <= 0)
        return result;
    size_t left = seal->in.size - TAG_BYTES - seal->given;
    size = MIN(size, left);
    memcpy(bytes, seal->in.record + seal->given, size);
    seal->given += size;
    if (!(seal->is_open = size < left))
        end_record(&seal->in);
    return (ssize_t)size;
}

bool seal_has_more(const struct seal *seal)
{
    return seal && seal->is_open;
}

ssize_t seal_write(struct seal *seal, int fd, const void *bytes, size_t size)
{
    if (!seal)
        return send(fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    struct direction *out = &seal->out;

    size = MIN(size, MOST_TEXT);
    if (!out->record) {
        begin_record(out, LENGTH_BYTES + size + TAG_BYTES);
        memcpy(out->record, &(uint32_t){htonl((uint32_t)size + TAG_BYTES)}, LENGTH_BYTES);
        crypto_aead_chacha20poly1305_ietf_encrypt(out->record + LENGTH_BYTES, NULL, bytes, size,
                                                  NULL, 0, NULL, next_nonce(out).bytes, out->key);
    }
    ssize_t sent =
        send(fd, out->record + out->done, out->size - out->done, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0)
        return -1;
    if ((out->done += (size_t)sent) < out->size)
        return fail(EAGAIN);
    end_record(out);
    return (ssize_t)size;
}

void seal_attach(int fd, struct seal *seal)
{
    seal->fd = fd;
    queue_push(&attached, seal);
}

struct seal *seal_detach(int fd)
{
    struct seal *seal;

    for (size_t i = 0; (seal = queue_at(&attached, i)) && seal->fd != fd; i++)
        continue;
    if (seal)
        queue_remove(&attached, seal);
    return seal;
}

void seal_close(int fd)
{
    seal_destroy(seal_detach(fd));
    close(fd);
}
