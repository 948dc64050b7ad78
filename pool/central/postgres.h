/* One blocking connection to PostgreSQL, through a libpq that is loaded when it is needed. */
#pragma once

#include "base/error.h"
#include "pool/schedule/config.h"

struct postgres;

/* Fails in a build without libpq. */
int postgres_check_build(struct error *error);

/* `password` may be NULL. */
struct postgres *postgres_open(const struct config_database *settings, const char *password,
                               struct error *error);
void postgres_close(struct postgres *postgres);

bool postgres_is_connected(const struct postgres *postgres);

/* Runs a statement with one parameter, or given NULL any number without. Returns the first value of
 * the last one's first row, or "", for the caller to free. */
char *postgres_run(struct postgres *postgres, const char *sql, const char *parameter,
                   struct error *error);
