#include "pool/store.h"

#include <sqlite3.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "pool/schema.h"

#define JSON_SUFFIX "_json"

struct store {
    sqlite3 *database;
    char *path;
    json_t *statements; /* by their text: [address, the name of each parameter] */
    bool writing;
    struct error failure; /* the first of this transaction */
};

static int explain(struct store *store, const char *verb, struct error *error)
{
    return error_set(error, "cannot %s %s: %s", verb, store->path, sqlite3_errmsg(store->database));
}

static void bind_value(sqlite3_stmt *statement, int place, const json_t *value)
{
    if (json_is_string(value))
        sqlite3_bind_text64(statement, place, json_string_value(value), json_string_length(value),
                            SQLITE_STATIC, SQLITE_UTF8);
    else if (json_is_integer(value))
        sqlite3_bind_int64(statement, place, json_integer_value(value));
    else if (json_is_real(value))
        sqlite3_bind_double(statement, place, json_real_value(value));
    else if (json_is_boolean(value))
        sqlite3_bind_int(statement, place, json_is_true(value));
    else if (json_is_object(value) || json_is_array(value))
        sqlite3_bind_text(statement, place, xcheck(json_dumps(value, JSON_COMPACT)), -1, free);
}

/* SQLite finds a parameter's name by a walk through all of them. */
static json_t *compile(struct store *store, const char *sql)
{
    sqlite3_stmt *statement;

    if (sqlite3_prepare_v3(store->database, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) !=
        SQLITE_OK)
        return NULL;
    json_t *entry = json_pack("[I]", (json_int_t)(intptr_t)statement);

    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++)
        json_array_append_new(entry, json_string(sqlite3_bind_parameter_name(statement, i) + 1));
    json_object_set_new(store->statements, sql, entry);
    return entry;
}

static sqlite3_stmt *prepare(struct store *store, const char *sql, const json_t *values)
{
    json_t *entry = json_object_get(store->statements, sql);

    if (!entry)
        entry = compile(store, sql);
    sqlite3_stmt *statement =
        (sqlite3_stmt *)(intptr_t)json_integer_value(json_array_get(entry, 0));

    for (size_t i = 1; i < json_array_size(entry); i++)
        bind_value(statement, (int)i,
                   json_object_get(values, json_string_value(json_array_get(entry, i))));
    return statement;
}

static json_t *column_value(sqlite3_stmt *statement, int column)
{
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return json_real(sqlite3_column_double(statement, column));
    case SQLITE_TEXT: {
        const char *text = (const char *)sqlite3_column_text(statement, column);

        return json_stringn(text, (size_t)sqlite3_column_bytes(statement, column));
    }
    default:
        return json_null();
    }
}

static json_t *read_row(sqlite3_stmt *statement)
{
    json_t *row = json_object();

    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *name = sqlite3_column_name(statement, i);
        const char *suffix = strstr(name, JSON_SUFFIX);

        if (suffix) {
            const char *text = (const char *)sqlite3_column_text(statement, i);
            char *stem = xstrndup(name, (size_t)(suffix - name));

            if (text)
                json_object_set_new(row, stem, json_loads(text, JSON_ALLOW_NUL, NULL));
            free(stem);
        } else {
            json_object_set_new_nocheck(row, name, column_value(statement, i));
        }
    }
    return row;
}

/* Appends to `rows` if that is given. Returns the last row's first column, or 0, or -1. */
static int64_t execute(struct store *store, const char *sql, json_t *values, json_t *rows,
                       struct error *error)
{
    sqlite3_stmt *statement = prepare(store, sql, values);
    int64_t number = 0;
    int status = SQLITE_ERROR;

    while (statement && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        if (rows)
            json_array_append_new(rows, read_row(statement));
        else
            number = sqlite3_column_int64(statement, 0);
    }
    if (status != SQLITE_DONE)
        number = explain(store, store->writing ? "write" : "read", error);
    if (statement) {
        sqlite3_reset(statement);
        sqlite3_clear_bindings(statement);
    }
    json_decref(values);
    return number;
}

int64_t store_write_number(struct store *store, const char *sql, json_t *values)
{
    if (!store->writing) {
        store->writing = true;
        execute(store, "BEGIN", NULL, NULL, &store->failure);
    }
    if (*store->failure.text) {
        json_decref(values);
        return 0;
    }
    int64_t number = execute(store, sql, values, NULL, &store->failure);
    return number < 0 ? 0 : number;
}

void store_write(struct store *store, const char *sql, json_t *values)
{
    store_write_number(store, sql, values);
}

int store_commit(struct store *store, struct error *error)
{
    if (store->writing)
        store_write(store, "COMMIT", NULL);
    store->writing = false;
    if (!*store->failure.text)
        return 0;
    *error = store->failure;
    *store->failure.text = '\0';
    sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
    /* If this works, the log gives back the space that the attempt has taken. */
    sqlite3_wal_checkpoint_v2(store->database, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    return -1;
}

json_t *store_read(struct store *store, const char *sql, json_t *values, struct error *error)
{
    json_t *rows = json_array();

    if (execute(store, sql, values, rows, error) == 0)
        return rows;
    json_decref(rows);
    return NULL;
}

int64_t store_read_number(struct store *store, const char *sql, json_t *values)
{
    struct error ignored;
    int64_t number = execute(store, sql, values, NULL, &ignored);

    return number < 0 ? 0 : number;
}

static int run_script(struct store *store, const char *sql, struct error *error)
{
    return sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : explain(store, "open", error);
}

static int upgrade(struct store *store, struct error *error)
{
    int version = (int)execute(store, "PRAGMA user_version", NULL, NULL, error);
    int result = version < 0 ? -1 : 0;

    if (version > schema_version())
        return error_set(error,
                         "%s is from a newer Muster: its schema has version %d, and this one "
                         "knows only up to %d",
                         store->path, version, schema_version());
    if (result == 0)
        result = run_script(store, "PRAGMA journal_mode = WAL", error);
    for (; result == 0 && schema_upgrade(version); version++) {
        char *sql = xasprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", schema_upgrade(version),
                              version + 1);

        result = run_script(store, sql, error);
        free(sql);
    }
    return result;
}

struct store *store_open(const char *path, bool durable, struct error *error)
{
    struct store *store = xcalloc(1, sizeof *store);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;

    store->path = xstrdup(path);
    store->statements = json_object();
    if (sqlite3_open_v2(path, &store->database, flags, NULL) != SQLITE_OK)
        explain(store, "open", error);
    else if (run_script(store,
                        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY;"
                        "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 256;"
                        "PRAGMA journal_size_limit = 2097152",
                        error) == 0 &&
             run_script(store, durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF",
                        error) == 0 &&
             upgrade(store, error) == 0)
        return store;
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (sqlite3_stmt *left; store->database && (left = sqlite3_next_stmt(store->database, NULL));)
        sqlite3_finalize(left);
    sqlite3_close(store->database);
    json_decref(store->statements);
    free(store->path);
    free(store);
}
