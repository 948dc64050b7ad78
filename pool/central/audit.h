/* Finds out whether the central database has lost records of this cluster, as one does that is
 * restored from a backup. Those older than its oldest count as deleted on purpose. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "pool/store.h"

/* The statement for the central database, and its parameter as a new reference. */
extern const char audit_statement[];
json_t *audit_parameter(struct store *store, const char *cluster);

/* Takes that statement's value, and the last serial of `unsent` that is confirmed. If records are
 * missing, it notes all that may be as unsent, and returns how many are. */
int64_t audit_judge(struct store *store, const json_t *value, int64_t sent);
