#include "pool/central/tables.h"

#include <stdlib.h>

#include "base/memory.h"

/* The lock's number is "muster" in ASCII. A controller that is lost does not keep it for long. */
#define OPENING                                                                                    \
    "SET client_min_messages = error; SET statement_timeout = '20s';"                              \
    "SET idle_in_transaction_session_timeout = '10s'; SET synchronous_commit = on;"                \
    "SET extra_float_digits = 3; SET jit = off;"                                                   \
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(120351215609202);"         \
    "SELECT count(*) FROM pg_tables WHERE schemaname = 'muster' AND tablename = 'version'"

/* Never change a released entry: add one. */
static const char *const upgrades[] = {
    "CREATE SCHEMA IF NOT EXISTS muster;"
    "CREATE TABLE muster.version (version integer NOT NULL);"
    "INSERT INTO muster.version VALUES (0);"
    "CREATE TABLE muster.clusters (name text PRIMARY KEY, address text NOT NULL,"
    " port integer NOT NULL, controller_user text NOT NULL, registered timestamptz NOT NULL);"
    "CREATE TABLE muster.jobs (cluster text COLLATE \"C\", number bigint, task integer, step "
    "integer,"
    " tasks text, name text NOT NULL, state text NOT NULL, uid bigint NOT NULL, user_name text,"
    " account text, partition text, reservation text, priority integer, comment text,"
    " directory text, command text, output text, error text, dependency text,"
    " submit_time timestamptz, start_time timestamptz, end_time timestamptz NOT NULL,"
    " time_limit double precision, nodes text, node_count bigint, ranks bigint, cores bigint,"
    " gpus bigint, memory_bytes bigint, attempts integer, exit_status integer, reason text,"
    " user_seconds double precision, system_seconds double precision, peak_memory_bytes bigint,"
    " frequency_khz bigint, energy_joules double precision,"
    " PRIMARY KEY (cluster, number, task, step, submit_time));"
    "CREATE INDEX ON muster.jobs (end_time);"
    "CREATE INDEX ON muster.jobs (user_name);"
    "CREATE INDEX ON muster.jobs (account);",
};

/* The statement's value, 0 if it has none, or -1. */
static int run(struct postgres *postgres, const char *sql, struct error *error)
{
    char *value = postgres_run(postgres, sql, NULL, error);
    int number = value ? (int)strtol(value, NULL, 10) : -1;

    free(value);
    return number;
}

int tables_prepare(struct postgres *postgres, struct error *error)
{
    int exists = run(postgres, OPENING, error);
    int version = exists > 0 ? run(postgres, "SELECT version FROM muster.version", error) : exists;

    if (version > (int)LENGTH(upgrades))
        return error_set(error,
                         "it is from a newer Muster: its schema has version %d, and this one knows "
                         "only up to %zu",
                         version, LENGTH(upgrades));
    while (version >= 0 && version < (int)LENGTH(upgrades)) {
        char *sql = xasprintf("%s UPDATE muster.version SET version = %d RETURNING version",
                              upgrades[version], version + 1);

        version = run(postgres, sql, error);
        free(sql);
    }
    return version < 0 ? -1 : run(postgres, "COMMIT", error);
}
