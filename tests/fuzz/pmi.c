/* What a rank writes to its PMI socket, read as each version. */

#include "pmix-server/pmi_wire.h"
#include "tests/fuzz/fuzz.h"

/* Bytes arrive in any pieces, so a message must not depend on what follows it, and no start of
 * it may pass for a message or an error. */
static void check_boundary(int version, const char *bytes, size_t length, const json_t *message)
{
    struct error error;
    json_t *again;

    require(pmi_wire_parse(version, bytes, length - 1, &again, &error) == 0);
    require(pmi_wire_parse(version, bytes, length / 2, &again, &error) == 0);
    require(pmi_wire_parse(version, bytes, length, &again, &error) == (ssize_t)length);
    require(json_equal(message, again));
    json_decref(again);
}

/* A value that one rank has put is sent to another, which may speak the other version. */
static void check_reply(int version, json_t *value)
{
    json_t *fields = json_pack("{sO*}", "value", value);
    struct buffer reply = {0};
    struct error error;
    json_t *message;

    pmi_wire_format(version, "reply", fields, &reply);
    require(pmi_wire_parse(version, reply.data, reply.size, &message, &error) ==
            (ssize_t)reply.size);
    json_decref(message);
    json_decref(fields);
    buffer_release(&reply);
}

static void read_stream(int version, const char *bytes, size_t size)
{
    struct error error;
    json_t *message;

    for (ssize_t length; (length = pmi_wire_parse(version, bytes, size, &message, &error)) > 0;) {
        require((size_t)length <= size);
        check_boundary(version, bytes, (size_t)length, message);
        check_reply(1, json_object_get(message, "value"));
        check_reply(2, json_object_get(message, "value"));
        json_decref(message);
        bytes += length;
        size -= (size_t)length;
    }
    require(!message);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct buffer counted = {0};

    read_stream(1, (const char *)bytes, size);
    read_stream(2, (const char *)bytes, size);
    /* A mutation seldom keeps PMI-2's length true. */
    buffer_printf(&counted, "%6zu", size);
    buffer_append(&counted, bytes, size);
    read_stream(2, counted.data, counted.size);
    buffer_release(&counted);
    return 0;
}
