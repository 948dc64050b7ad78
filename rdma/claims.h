/* Windows as a node's ledger has them.
 *
 * A launch's entry is {"job", "windows": CLAIMS}. CLAIMS is an array with an object for each world
 * and adapter, {"adapter", "mode", "key", "dedicated", "state", "windows", "ranks"}; the last two
 * are arrays, with the owner of each window. Whatever has another form counts as no claim.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/strv.h"

#define CLAIMS_MEMBER "windows"

enum claims_state {
    CLAIMS_RESERVED,
    CLAIMS_READY, /* loaded */
    CLAIMS_RUNNING,
};

/* Appends a claim in the state "reserved", and returns it for claims_add_window(). */
json_t *claims_add(json_t *claims, const char *adapter, const char *mode, int64_t key,
                   bool dedicated);
void claims_add_window(json_t *claim, int window, int rank);
void claims_set_state(json_t *claims, enum claims_state state);

/* What is held of one adapter. Start with a zeroed struct. */
struct claims_usage {
    bool *taken; /* if not NULL, gets a mark for each window below `size` */
    int size;
    int count;
    bool dedicated;
    struct strv jobs; /* for the caller to release */
};

/* Both add to the usage: one launch's claims, or an array of entries. Either may be NULL. */
void claims_count(const json_t *claims, const char *adapter, struct claims_usage *usage);
void claims_count_entries(const json_t *entries, const char *adapter, struct claims_usage *usage);

/* `muster net tables`, as a new {"jobs": [{"job", "job_key", "qkey", "windows": [...]}]}, or as
 * text. Entries without windows are left out. */
json_t *claims_list(const json_t *entries);
void claims_print(const json_t *entries, struct buffer *out);
