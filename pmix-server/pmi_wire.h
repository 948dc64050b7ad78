/* The syntax of PMI-1 and PMI-2 messages.
 *
 * A message is a JSON object of its fields, with values in the form of base/wire.h. Where a PMI-2
 * spawn repeats a field for each program, or PMI-1 sends a block for each, the message has an
 * array "programs" of objects.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "base/buffer.h"

enum {
    PMI_MAX_MESSAGE = 999999
}; /* what PMI-2's six digits can announce */

/* Takes one message from the start of the bytes. Returns its length and sets `message` to a new
 * reference, or returns 0 when more must arrive first. */
ssize_t pmi_wire_parse(int version, const char *bytes, size_t size, json_t **message,
                       struct error *error);

/* Appends a message whose fields are strings or integers. */
void pmi_wire_format(int version, const char *command, json_t *fields, struct buffer *out);
