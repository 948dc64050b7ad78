#include "launcher/label.h"

#include <stdio.h>
#include <string.h>

#include "base/wire.h"

int label_width(int size)
{
    return snprintf(NULL, 0, "%d", size - 1);
}

/* A label is always copied at this length, which costs no call. */
enum {
    LABEL_ROOM = 16
};

void label_append(struct label_state *state, int width, struct frame *output, struct buffer *out)
{
    const json_t *body = frame_body(output);
    long writer = 2L * wire_int(body, "task") + wire_int(body, "fd");
    const char *at = frame_data(output);
    const char *end = at + frame_data_size(output);
    char label[LABEL_ROOM] = {0};
    size_t label_size =
        (size_t)snprintf(label, sizeof label, "%*d: ", width, wire_int(body, "task"));

    if (at < end && state->open_line && state->open_line != writer) {
        buffer_append(out, "\n", 1);
        state->open_line = 0;
    }
    while (at < end) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t length = (size_t)((newline ? newline + 1 : end) - at);
        size_t prefix = state->open_line ? 0 : label_size;
        char *to = buffer_reserve(out, LABEL_ROOM + length);

        memcpy(to, label, LABEL_ROOM);
        memcpy(to + prefix, at, length);
        buffer_commit(out, prefix + length);
        state->open_line = newline ? 0 : writer;
        at += length;
    }
    if (state->open_line == writer && wire_bool(body, "last")) {
        buffer_append(out, "\n", 1);
        state->open_line = 0;
    }
}
