#include "pool/schema.h"

#include "base/memory.h"

/* Never change a released entry: add one, and a stored copy of the old version to tests/schemas. */
static const char *const upgrades[] = {
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"
    "CREATE TABLE nodes (place INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,"
    " settings TEXT NOT NULL, instance TEXT);"
    "CREATE TABLE reservations (name TEXT PRIMARY KEY, end_time REAL NOT NULL,"
    " description TEXT NOT NULL);"
    "CREATE TABLE jobs (number INTEGER, task INTEGER, step INTEGER, tasks TEXT,"
    " uid INTEGER NOT NULL, name TEXT NOT NULL, state TEXT NOT NULL, partition TEXT, nodes TEXT,"
    " cores INTEGER, attempts INTEGER, submit_time REAL NOT NULL, start_time REAL, end_time REAL,"
    " exit_status INTEGER, reason TEXT, user_seconds REAL, system_seconds REAL,"
    " peak_memory_bytes INTEGER, frequency_khz INTEGER, energy_joules REAL, user TEXT,"
    " account TEXT, reservation TEXT, priority INTEGER, time_limit REAL, node_count INTEGER,"
    " ranks INTEGER, gpus INTEGER, memory_bytes INTEGER, comment TEXT, directory TEXT,"
    " command TEXT, output TEXT, error TEXT, dependency TEXT, live TEXT,"
    " PRIMARY KEY (number, task, step)) WITHOUT ROWID;"
    "CREATE INDEX live_jobs ON jobs (number, task, step, name, state, partition, nodes,"
    " uid, user, account, submit_time, end_time) WHERE end_time IS NULL;"
    "CREATE TABLE tokens (uid INTEGER, token TEXT, number INTEGER NOT NULL, task INTEGER NOT NULL,"
    " step INTEGER NOT NULL, PRIMARY KEY (uid, token)) WITHOUT ROWID;"
    "CREATE TABLE usage (kind TEXT, name TEXT, core_seconds REAL NOT NULL, time REAL NOT NULL,"
    " PRIMARY KEY (kind, name)) WITHOUT ROWID;"
    "CREATE TABLE unsent (serial INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER NOT NULL,"
    " task INTEGER NOT NULL, step INTEGER NOT NULL);"
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, digest INTEGER NOT NULL, content TEXT NOT NULL);"
    "CREATE INDEX text_digests ON texts (digest);"
    "CREATE TABLE scripts (number INTEGER PRIMARY KEY, settings TEXT NOT NULL,"
    " environment INTEGER NOT NULL, body INTEGER NOT NULL);"
    "CREATE INDEX script_environments ON scripts (environment);"
    "CREATE INDEX script_bodies ON scripts (body);"
    "CREATE TRIGGER drop_unused_texts AFTER DELETE ON scripts BEGIN"
    " DELETE FROM texts WHERE id IN (old.environment, old.body)"
    " AND NOT EXISTS (SELECT 1 FROM scripts WHERE environment = texts.id)"
    " AND NOT EXISTS (SELECT 1 FROM scripts WHERE body = texts.id); END;",
};

const char *schema_upgrade(int version)
{
    return version >= 0 && version < schema_version() ? upgrades[version] : NULL;
}

int schema_version(void)
{
    return LENGTH(upgrades);
}
