/* The pool's SQLite database, with JSON going in and out.
 *
 * It is opened by one process alone, and with a write-ahead log that needs no shared memory, so it
 * is safe on NFS. A statement's parameter `:name` is that member of `values`; an object or an array
 * is bound as its text, and what is missing as NULL. Each call takes the reference to its values,
 * which may be NULL. A statement is prepared once for each distinct text.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct store;

/* Brings the schema up to date, and refuses a newer one. */
struct store *store_open(const char *path, bool durable, struct error *error);
void store_close(struct store *store);

/* Both begin a transaction if there is none. A failure shows at the commit. */
void store_write(struct store *store, const char *sql, json_t *values);
/* For a statement with RETURNING: the number that it gives, or 0. */
int64_t store_write_number(struct store *store, const char *sql, json_t *values);

/* On failure nothing is kept that was written since the last commit. */
int store_commit(struct store *store, struct error *error);

/* A new array with an object for each row, or NULL. A column named `x_json` is parsed into "x". */
json_t *store_read(struct store *store, const char *sql, json_t *values, struct error *error);

/* The first column of the first row, or 0. */
int64_t store_read_number(struct store *store, const char *sql, json_t *values);
