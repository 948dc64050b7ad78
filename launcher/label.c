#include "launcher/label.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/wire.h"

int label_width(int size)
{
    return snprintf(NULL, 0, "%d", size - 1);
}

/* A label is always copied at the length of its room, which costs no call. */
enum {
    LABEL_ROOM = 32,
    LONGEST_FORMAT = 18
};

int label_check(const char *format, struct error *error)
{
    int ranks = 0;
    int streams = 0;
    int others = 0;

    for (const char *at = format; (at = strchr(at, '%')); at++) {
        const char *letter = at + 1 + (at[1] >= '1' && at[1] <= '9');

        *(*letter == 't' ? &ranks : at[1] == 's' ? &streams : &others) += 1;
    }
    if (ranks != 1 || streams > 1 || others > 0 || strlen(format) > LONGEST_FORMAT)
        return error_set(error,
                         "a label has up to %d characters, with %%t and perhaps %%s, once each",
                         LONGEST_FORMAT);
    return 0;
}

static size_t make_label(char *label, const char *format, int width, const json_t *body)
{
    size_t size = 0;

    for (const char *at = format; *at; at++) {
        if (*at != '%') {
            label[size++] = *at;
        } else if (*++at == 's') {
            size += (size_t)snprintf(label + size, LABEL_ROOM - size, "%s",
                                     wire_int(body, "fd") == STDERR_FILENO ? "stderr" : "stdout");
        } else {
            width = *at == 't' ? width : *at++ - '0';
            size += (size_t)snprintf(label + size, LABEL_ROOM - size, "%*d", width,
                                     wire_int(body, "task"));
        }
    }
    return size;
}

void label_append(struct label_state *state, const char *format, int width, struct frame *output,
                  struct buffer *out)
{
    const json_t *body = frame_body(output);
    long writer = 2L * wire_int(body, "task") + wire_int(body, "fd");
    const char *at = frame_data(output);
    const char *end = at + frame_data_size(output);
    char label[LABEL_ROOM] = {0};
    size_t label_size = make_label(label, format, width, body);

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
