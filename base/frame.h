/* The message that Muster's processes exchange.
 *
 *   bytes 0-1    "Mu"            8-11   to
 *         2      FRAME_VERSION   12-15  length of the JSON body
 *         3      type            16-19  length of the raw data
 *         4-7    from            then the body, then the data
 *
 * Numbers are big-endian. A frame never changes, so one copy serves any number of links, and a
 * relay does not parse its body.
 */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "base/error.h"

enum {
    FRAME_VERSION = 1,
    FRAME_HEADER_SIZE = 20,
    FRAME_MAX_BODY = 64 << 20,
    FRAME_MAX_DATA = 1 << 30,
};

struct frame;

/* Takes the reference to the body, which may be NULL, and copies the data. A frame past the
 * limits is made all the same, and refused by its reader. */
struct frame *frame_create(int type, int from, int to, json_t *body, const void *data, size_t size);
struct frame *frame_ref(struct frame *frame);
void frame_unref(struct frame *frame);

int frame_type(const struct frame *frame);
int frame_from(const struct frame *frame);
int frame_to(const struct frame *frame);

/* These belong to the frame. A body that is absent or no JSON object gives NULL. */
json_t *frame_body(struct frame *frame);
const char *frame_data(const struct frame *frame);
size_t frame_data_size(const struct frame *frame);

/* The frame as it is sent. */
const char *frame_bytes(const struct frame *frame);
size_t frame_size(const struct frame *frame);

/* Cuts a byte stream into frames. A zeroed struct is ready. */
struct frame_reader {
    unsigned char header[FRAME_HEADER_SIZE];
    struct frame *partial;
    size_t filled;
    size_t
        *budget; /* if not NULL, the bytes that unfinished frames may take; readers may share it */
};

/* Where the stream's next bytes go, and how many are wanted there. */
char *frame_reader_space(struct frame_reader *reader, size_t *wanted);

/* Accounts for bytes put in that space. Sets `complete` to a frame for the caller, or NULL. */
int frame_reader_advance(struct frame_reader *reader, size_t size, struct frame **complete,
                         struct error *error);
void frame_reader_release(struct frame_reader *reader);
