#include "base/frame.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    AT_VERSION = 2,
    AT_TYPE = 3,
    AT_FROM = 4,
    AT_TO = 8,
    AT_BODY_SIZE = 12,
    AT_DATA_SIZE = 16
};

struct frame {
    unsigned references;
    size_t body_size;
    size_t data_size;
    json_t *body; /* parsed on first use */
    unsigned char bytes[];
};

static uint32_t load(const unsigned char *at)
{
    uint32_t value;

    memcpy(&value, at, sizeof value);
    return ntohl(value);
}

static void store(unsigned char *at, uint32_t value)
{
    value = htonl(value);
    memcpy(at, &value, sizeof value);
}

static uint32_t saturate(size_t size)
{
    return size > UINT32_MAX ? UINT32_MAX : (uint32_t)size;
}

static struct frame *allocate(size_t body_size, size_t data_size)
{
    struct frame *frame = xmalloc(sizeof *frame + FRAME_HEADER_SIZE + body_size + data_size);

    *frame = (struct frame){.references = 1, .body_size = body_size, .data_size = data_size};
    return frame;
}

struct frame *frame_create(int type, int from, int to, json_t *body, const void *data, size_t size)
{
    char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    struct frame *frame = allocate(text ? strlen(text) : 0, size);

    frame->body = body;
    frame->bytes[0] = 'M';
    frame->bytes[1] = 'u';
    frame->bytes[AT_VERSION] = FRAME_VERSION;
    frame->bytes[AT_TYPE] = (unsigned char)type;
    store(frame->bytes + AT_FROM, (uint32_t)from);
    store(frame->bytes + AT_TO, (uint32_t)to);
    store(frame->bytes + AT_BODY_SIZE, saturate(frame->body_size));
    store(frame->bytes + AT_DATA_SIZE, saturate(size));
    if (text)
        memcpy(frame->bytes + FRAME_HEADER_SIZE, text, frame->body_size);
    if (size)
        memcpy(frame->bytes + FRAME_HEADER_SIZE + frame->body_size, data, size);
    free(text);
    return frame;
}

struct frame *frame_ref(struct frame *frame)
{
    frame->references++;
    return frame;
}

void frame_unref(struct frame *frame)
{
    if (!frame || --frame->references > 0)
        return;
    json_decref(frame->body);
    free(frame);
}

int frame_type(const struct frame *frame)
{
    return frame->bytes[AT_TYPE];
}

int frame_from(const struct frame *frame)
{
    return (int32_t)load(frame->bytes + AT_FROM);
}

int frame_to(const struct frame *frame)
{
    return (int32_t)load(frame->bytes + AT_TO);
}

json_t *frame_body(struct frame *frame)
{
    if (!frame->body && frame->body_size > 0)
        frame->body = json_loadb(frame_bytes(frame) + FRAME_HEADER_SIZE, frame->body_size,
                                 JSON_ALLOW_NUL, NULL);
    return json_is_object(frame->body) ? frame->body : NULL;
}

const char *frame_data(const struct frame *frame)
{
    return frame_bytes(frame) + FRAME_HEADER_SIZE + frame->body_size;
}

size_t frame_data_size(const struct frame *frame)
{
    return frame->data_size;
}

const char *frame_bytes(const struct frame *frame)
{
    return (const char *)frame->bytes;
}

size_t frame_size(const struct frame *frame)
{
    return FRAME_HEADER_SIZE + frame->body_size + frame->data_size;
}

char *frame_reader_space(struct frame_reader *reader, size_t *wanted)
{
    *wanted = (reader->partial ? frame_size(reader->partial) : FRAME_HEADER_SIZE) - reader->filled;
    return (char *)(reader->partial ? reader->partial->bytes : reader->header) + reader->filled;
}

static struct frame *accept_header(struct frame_reader *reader, struct error *error)
{
    const unsigned char *header = reader->header;
    size_t body_size = load(header + AT_BODY_SIZE);
    size_t data_size = load(header + AT_DATA_SIZE);

    if (header[0] != 'M' || header[1] != 'u') {
        error_set(error, "something other than Muster wrote to the link");
        return NULL;
    }
    if (header[AT_VERSION] != FRAME_VERSION) {
        error_set(error, "the other end speaks protocol %d, not %d", header[AT_VERSION],
                  FRAME_VERSION);
        return NULL;
    }
    if (body_size > FRAME_MAX_BODY || data_size > FRAME_MAX_DATA) {
        error_set(error, "a message of %zu + %zu bytes is past the limit of %d + %d MiB", body_size,
                  data_size, FRAME_MAX_BODY >> 20, FRAME_MAX_DATA >> 20);
        return NULL;
    }
    if (reader->budget && body_size + data_size > *reader->budget) {
        error_set(error, "a message of %zu bytes is more than is taken", body_size + data_size);
        return NULL;
    }
    if (reader->budget)
        *reader->budget -= body_size + data_size;
    struct frame *frame = allocate(body_size, data_size);
    memcpy(frame->bytes, header, FRAME_HEADER_SIZE);
    return frame;
}

int frame_reader_advance(struct frame_reader *reader, size_t size, struct frame **complete,
                         struct error *error)
{
    *complete = NULL;
    reader->filled += size;
    if (reader->filled < FRAME_HEADER_SIZE)
        return 0;
    if (!reader->partial && !(reader->partial = accept_header(reader, error)))
        return -1;
    if (reader->filled == frame_size(reader->partial)) {
        *complete = frame_ref(reader->partial);
        frame_reader_release(reader);
    }
    return 0;
}

void frame_reader_release(struct frame_reader *reader)
{
    if (reader->budget && reader->partial)
        *reader->budget += reader->partial->body_size + reader->partial->data_size;
    frame_unref(reader->partial);
    *reader = (struct frame_reader){.budget = reader->budget};
}
