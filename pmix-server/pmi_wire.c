#include "pmix-server/pmi_wire.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"

enum {
    LENGTH_DIGITS = 6
};

#define SPAWN_START "mcmd=spawn"
#define SPAWN_END "endcmd"

/* Sets one `key=value`. */
static void set_field(json_t *message, const char *field, size_t length)
{
    const char *equals = length ? memchr(field, '=', length) : NULL;

    if (!equals)
        return;
    json_t *key = wire_from_bytes(field, (size_t)(equals - field));
    json_object_set_new(message, json_string_value(key),
                        wire_from_bytes(equals + 1, length - (size_t)(equals + 1 - field)));
    json_decref(key);
}

static bool starts_with(const char *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

/* Fields lie between spaces, but a value or message is the rest of its line. */
static void parse_words(json_t *message, const char *at, const char *end)
{
    while (at < end) {
        size_t left = (size_t)(end - at);
        bool is_last = starts_with(at, left, "value=") || starts_with(at, left, "error_msg=");
        const char *space = is_last ? NULL : memchr(at, ' ', left);

        set_field(message, at, space ? (size_t)(space - at) : left);
        at = space ? space + 1 : end;
    }
}

static int number_in(const json_t *message, const char *key)
{
    return (int)strtol(wire_name(message, key), NULL, 10);
}

/* A field on each line, and a block of lines for each program. */
static ssize_t parse_spawn(const char *bytes, size_t size, json_t *message)
{
    json_t *programs = json_array();
    json_t *program = NULL;

    json_object_set_new(message, "cmd", json_string("spawn"));
    json_object_set_new(message, "programs", programs);
    for (const char *at = bytes, *end; (end = memchr(at, '\n', size - (size_t)(at - bytes)));
         at = end + 1) {
        size_t length = (size_t)(end - at);

        if (!program)
            json_array_append_new(programs, program = json_object());
        set_field(program, at, length);
        if (length != strlen(SPAWN_END) || !starts_with(at, length, SPAWN_END))
            continue;
        if (number_in(program, "spawnssofar") >= number_in(program, "totspawns"))
            return end + 1 - bytes;
        program = NULL;
    }
    return 0;
}

static ssize_t parse_version_1(const char *bytes, size_t size, json_t *message)
{
    const char *end = memchr(bytes, '\n', size);

    if (starts_with(bytes, size, SPAWN_START))
        return parse_spawn(bytes, size, message);
    if (!end)
        return 0;
    parse_words(message, bytes, end);
    return end + 1 - bytes;
}

/* Six characters of length, then `key=value;` with each semicolon in a value doubled. */
static ssize_t parse_version_2(const char *bytes, size_t size, json_t *message)
{
    char digits[LENGTH_DIGITS + 1] = {0};
    struct buffer field = {0};
    json_t *target = message;

    if (size < LENGTH_DIGITS)
        return 0;
    memcpy(digits, bytes, LENGTH_DIGITS);
    char *padding;
    long length = strtol(digits, &padding, 10);
    if (length <= 0 || padding + strspn(padding, " ") != digits + LENGTH_DIGITS)
        return -1;
    size_t end = LENGTH_DIGITS + (size_t)length;
    if (size < end)
        return 0;
    for (size_t i = LENGTH_DIGITS; i < end; i++) {
        if (bytes[i] != ';' || (i + 1 < end && bytes[i + 1] == ';')) {
            buffer_append(&field, &bytes[i], 1);
            i += bytes[i] == ';';
            continue;
        }
        if (starts_with(field.data, field.size, "subcmd=")) {
            if (target == message)
                json_object_set_new(message, "programs", json_array());
            json_array_append_new(json_object_get(message, "programs"), target = json_object());
        }
        set_field(target, field.data, field.size);
        buffer_drop(&field, field.size);
    }
    buffer_release(&field);
    return (ssize_t)end;
}

ssize_t pmi_wire_parse(int version, const char *bytes, size_t size, json_t **message,
                       struct error *error)
{
    *message = json_object();
    ssize_t length = size == 0      ? 0
                     : version == 2 ? parse_version_2(bytes, size, *message)
                                    : parse_version_1(bytes, size, *message);

    if (length > 0 && *wire_name(*message, "cmd"))
        return length;
    json_decref(*message);
    *message = NULL;
    if (length != 0)
        return error_set(error, "it sent something that is no PMI-%d command", version);
    if (size > PMI_MAX_MESSAGE + LENGTH_DIGITS)
        return error_set(error, "it sent a PMI command of more than %d bytes", PMI_MAX_MESSAGE);
    return 0;
}

static void append_value(int version, const json_t *value, struct buffer *out)
{
    char *text = json_is_integer(value)
                     ? xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
                     : wire_to_text(value);

    /* PMI-1 has no way to write a line end in a value, and would take the rest for a message. */
    for (char *at = text; version != 2 && at && (at = strchr(at, '\n'));)
        *at = ' ';
    for (const char *at = text; at && *at;) {
        size_t length = strcspn(at, ";");

        buffer_append(out, at, length);
        at += length;
        if (*at)
            buffer_append(out, ";;", version == 2 ? 2 : 1);
        at += *at != '\0';
    }
    free(text);
}

void pmi_wire_format(int version, const char *command, json_t *fields, struct buffer *out)
{
    struct buffer line = {0};
    const char *key;
    json_t *value;

    buffer_printf(&line, "cmd=%s", command);
    json_object_foreach (fields, key, value) {
        buffer_printf(&line, "%c%s=", version == 2 ? ';' : ' ', key);
        append_value(version, value, &line);
    }
    if (version == 2)
        buffer_printf(out, "%-6zu%s;", line.size + 1, line.data);
    else
        buffer_printf(out, "%s\n", line.data);
    buffer_release(&line);
}
