/* A cluster's part in the site's database: it registers there, sends the records of its jobs, and
 * keeps a copy of the list of clusters.
 *
 * The transaction that stores a job's end also notes it as unsent. The note goes only after the
 * database has confirmed the record, and the database ignores a record that it has. So each
 * arrives exactly once, whatever is killed when.
 */
#pragma once

#include "pool/central/clerk.h"
#include "pool/id.h"
#include "pool/state.h"

struct central;

struct central *central_create(struct pool *pool);
void central_destroy(struct central *central);

/* Checks the settings, and reads the password for the caller to free. Without a file that is NULL.
 */
int central_read_password(const struct pool *pool, const struct config_database *settings,
                          char **password, struct error *error);

/* Borrows the settings until the next call, and takes the password. */
void central_configure(struct central *central, const struct config_database *settings,
                       char *password);

/* Within the store's transaction: this job has ended. */
void central_note(struct central *central, struct id id);

/* New references: the rows of POOL_CLUSTERS, and the "database" of POOL_STATUS. */
json_t *central_list_clusters(struct central *central);
json_t *central_describe(struct central *central);

/* The clerk for reports, which is not the one that sends. Fails without a database. */
struct clerk *central_reader(struct central *central, struct error *error);
