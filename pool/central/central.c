#include "pool/central/central.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/site/custody.h"
#include "pool/central/audit.h"
#include "pool/central/postgres.h"
#include "pool/job.h"
#include "pool/journal.h"
#include "pool/log.h"
#include "pool/store.h"

#define ROUND_SECONDS 1.0   /* between looks at the clusters, and between tries */
#define GATHER_SECONDS 0.02 /* for which records are gathered */
#define AUDIT_SECONDS 86400.0

enum {
    BATCH_ROWS = 256,
    BATCH_BYTES = 8 << 20,
};

#define REGISTER                                                                                   \
    "INSERT INTO muster.clusters SELECT c.*, now() FROM json_to_record($1::json)"                  \
    " AS c (name text, address text, port integer, \"user\" text)"                                 \
    " ON CONFLICT (name) DO UPDATE SET address = excluded.address, port = excluded.port,"          \
    " controller_user = excluded.controller_user, registered = now()"

#define LIST_CLUSTERS                                                                              \
    "SELECT coalesce(json_agg(c ORDER BY name), '[]') FROM (SELECT name, address, port,"           \
    " controller_user AS user FROM muster.clusters WHERE name <> $1::json ->> 'name') c"

#define INSERT_RECORDS                                                                             \
    "INSERT INTO muster.jobs SELECT $1::jsonb ->> 'cluster', number, task, step, tasks, name, "    \
    "state,"                                                                                       \
    " uid, j.user, account, partition, reservation, priority, comment, directory, command, "       \
    "output,"                                                                                      \
    " error, dependency, to_timestamp(submit_time), to_timestamp(start_time),"                     \
    " to_timestamp(end_time), time_limit, nodes, node_count, ranks, cores, gpus, memory_bytes,"    \
    " attempts, exit_status, reason, user_seconds, system_seconds, peak_memory_bytes,"             \
    " frequency_khz, energy_joules FROM jsonb_to_recordset($1::jsonb -> 'rows') AS j (number "     \
    "bigint,"                                                                                      \
    " task integer, step integer, tasks text, name text, state text, uid bigint, \"user\" text,"   \
    " account text, partition text, reservation text, priority integer, comment text,"             \
    " directory text, command text, output text, error text, dependency text, submit_time float8," \
    " start_time float8, end_time float8, time_limit float8, nodes text, node_count bigint,"       \
    " ranks bigint, cores bigint, gpus bigint, memory_bytes bigint, attempts integer,"             \
    " exit_status numeric, reason text, user_seconds float8, system_seconds float8,"               \
    " peak_memory_bytes numeric, frequency_khz numeric, energy_joules float8)"                     \
    " ON CONFLICT DO NOTHING"

/* The database keeps times to a microsecond, so the epoch is a little early. */
#define FIND_MARKS                                                                                 \
    "SELECT (SELECT min(number) FROM (SELECT min(number) AS number FROM unsent WHERE serial > "    \
    ":sent"                                                                                        \
    " UNION ALL SELECT min(number) FROM jobs INDEXED BY live_jobs WHERE end_time IS NULL"          \
    " UNION ALL SELECT coalesce(max(number), 0) + 1 FROM jobs)) AS first_open,"                    \
    " coalesce((SELECT submit_time FROM jobs ORDER BY number, task, step LIMIT 1), :now) - 0.001 " \
    "AS epoch"

struct central {
    struct pool *pool;
    const struct config_database *settings;
    char *password;
    struct clerk *writer, *reader;
    json_t *others; /* the clusters but this one */
    bool is_registered, is_busy, is_up;
    bool is_behind; /* the last batch was full */
    struct error trouble;
    int64_t sending, sent, dropped; /* the last serials in a batch, confirmed, and deleted */
    double looked;                  /* at the clusters */
    double audited;                 /* 0 until it has been, on this connection */
    ev_timer next;
};

static void continue_after(struct central *central, double seconds)
{
    ev_timer_stop(central->pool->loop, &central->next);
    ev_timer_set(&central->next, seconds, 0);
    ev_timer_start(central->pool->loop, &central->next);
}

/* Returns whether the errand has worked. */
static bool conclude(struct central *central, const struct error *error)
{
    central->is_busy = false;
    central->is_up = !error;
    continue_after(central, error ? ROUND_SECONDS : 0);
    if (!error)
        return true;
    if (strcmp(error->text, central->trouble.text) != 0)
        log_line("the central database: %s; records wait here", error->text);
    central->trouble = *error;
    central->is_registered = false;
    return false;
}

static void recover(struct central *central)
{
    if (*central->trouble.text)
        log_line("the central database works again");
    *central->trouble.text = '\0';
}

static void on_registered(void *context, json_t *value, const struct error *error)
{
    struct central *central = context;

    central->is_registered = conclude(central, error);
    central->looked = central->audited = 0;
}

static void on_audited(void *context, json_t *value, const struct error *error)
{
    struct central *central = context;

    if (!conclude(central, error))
        return;
    central->audited = ev_time();
    int64_t missing = audit_judge(central->pool->store, value, central->sent);
    if (missing > 0) {
        log_line("the central database has lost %lld records, which are sent again",
                 (long long)missing);
        journal_settle(central->pool->journal);
    }
}

/* The journal's next round commits what is written here. */
static void on_clusters(void *context, json_t *value, const struct error *error)
{
    struct central *central = context;

    if (!conclude(central, error) || json_equal(value, central->others))
        return;
    json_decref(central->others);
    central->others = json_incref(value);
    store_write(central->pool->store, "INSERT OR REPLACE INTO facts VALUES ('clusters', :rows)",
                json_pack("{sO}", "rows", value));
}

static void on_sent(void *context, json_t *value, const struct error *error)
{
    struct central *central = context;

    if (!conclude(central, error))
        return;
    central->sent = central->sending;
    recover(central);
    continue_after(central, central->is_behind ? 0 : GATHER_SECONDS);
}

static json_t *describe_self(const struct central *central)
{
    const struct charter *charter = central->pool->charter;

    return json_pack("{so so si so}", "name", wire_from_text(charter->name), "address",
                     wire_from_text(charter->controller), "port", charter->port, "user",
                     wire_from_text(charter->user));
}

static void ask(struct central *central, const char *sql, json_t *parameter, clerk_done_fn *done)
{
    central->is_busy = true;
    clerk_ask(central->writer, sql, parameter, done, central);
}

/* Takes the rows, and keeps as many as are sure to fit a frame. */
static json_t *make_batch(struct central *central, json_t *rows)
{
    json_t *batch = json_array();

    for (size_t i = 0, bytes = 0; i < json_array_size(rows) && bytes < BATCH_BYTES; i++) {
        json_t *row = json_array_get(rows, i);

        bytes += json_dumpb(row, NULL, 0, JSON_COMPACT);
        central->sending = wire_int64(row, "serial");
        json_array_append(batch, row);
    }
    central->is_behind = json_array_size(rows) == BATCH_ROWS;
    json_decref(rows);
    return json_pack("{ss so}", "cluster", central->pool->cluster, "rows", batch);
}

static void send_records(struct central *central)
{
    struct error error;
    json_t *rows = store_read(
        central->pool->store,
        "SELECT serial, number, task, step, " JOB_RECORD_COLUMNS
        " FROM unsent CROSS JOIN jobs USING (number, task, step)"
        " WHERE serial > :sent ORDER BY serial LIMIT :most",
        json_pack("{sI si}", "sent", (json_int_t)central->sent, "most", BATCH_ROWS), &error);

    if (!rows) {
        conclude(central, &error);
    } else if (json_array_size(rows) > 0) {
        ask(central, INSERT_RECORDS, make_batch(central, rows), on_sent);
    } else {
        json_decref(rows);
        recover(central);
        continue_after(central, ROUND_SECONDS);
    }
}

/* Notes are deleted only once a round, since that takes a transaction. */
static void drop_notes(struct central *central)
{
    if (central->dropped < central->sent)
        store_write(central->pool->store, "DELETE FROM unsent WHERE serial <= :sent",
                    json_pack("{sI}", "sent", (json_int_t)central->sent));
    central->dropped = central->sent;
}

static void on_next(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct central *central = watcher->data;

    if (central->is_busy || !central->settings->host)
        return;
    if (!central->is_registered) {
        ask(central, REGISTER, describe_self(central), on_registered);
    } else if (fabs(ev_now(loop) - central->audited) >= AUDIT_SECONDS) {
        ask(central, audit_statement, audit_parameter(central->pool->store, central->pool->cluster),
            on_audited);
    } else if (fabs(ev_now(loop) - central->looked) >= ROUND_SECONDS) {
        central->looked = ev_now(loop);
        drop_notes(central);
        ask(central, LIST_CLUSTERS, describe_self(central), on_clusters);
    } else {
        send_records(central);
    }
}

struct central *central_create(struct pool *pool)
{
    struct central *central = xcalloc(1, sizeof *central);
    json_t *rows =
        store_read(pool->store, "SELECT value AS rows_json FROM facts WHERE name = 'clusters'",
                   NULL, &(struct error){0});

    central->pool = pool;
    central->others = json_incref(json_object_get(json_array_get(rows, 0), "rows"));
    central->writer = clerk_create(pool->loop);
    central->reader = clerk_create(pool->loop);
    ev_init(&central->next, on_next);
    central->next.data = central;
    json_decref(rows);
    return central;
}

void central_destroy(struct central *central)
{
    if (!central)
        return;
    ev_timer_stop(central->pool->loop, &central->next);
    clerk_destroy(central->writer);
    clerk_destroy(central->reader);
    json_decref(central->others);
    free(central->password);
    free(central);
}

static int read_password(const char *path, char **password, struct error *error)
{
    struct stat status;

    if (*path != '/')
        return error_set(error, "'%s' is not an absolute path", path);
    if (custody_check(path, geteuid(), error) < 0)
        return -1;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_mode & 077)
        return error_set(error, "unsafe permissions: %s must be a file with mode 600", path);
    struct strv lines = {0};
    int result = file_read_lines(path, &lines, error);

    for (size_t i = 0; result == 0 && i < lines.count && !*password; i++)
        if (*lines.items[i])
            *password = xstrdup(lines.items[i]);
    strv_release(&lines);
    return result < 0 || *password ? result : error_set(error, "%s is empty", path);
}

int central_read_password(const struct pool *pool, const struct config_database *settings,
                          char **password, struct error *error)
{
    *password = NULL;
    if (!settings->host)
        return 0;
    if (!pool->cluster)
        return error_set(error, "[database] is for a cluster, and not for a user's own pool");
    if (postgres_check_build(error) < 0)
        return -1;
    if (settings->password_file && read_password(settings->password_file, password, error) < 0)
        return error_set(error, "PasswordFile: %s", error->text);
    return 0;
}

void central_configure(struct central *central, const struct config_database *settings,
                       char *password)
{
    free(central->password);
    central->password = password;
    central->settings = settings;
    central->is_registered = central->is_busy = false;
    clerk_cancel(central->writer, central);
    clerk_configure(central->writer, settings, password);
    clerk_configure(central->reader, settings, password);
    continue_after(central, 0);
}

/* Notes are made without a database too, so that one that comes later gets the past. */
void central_note(struct central *central, struct id id)
{
    if (!central->pool->cluster)
        return;
    store_write(central->pool->store,
                "INSERT INTO unsent (number, task, step) VALUES (:number, :task, :step)",
                id_to_row(id));
    if (central->is_registered && !central->is_busy &&
        ev_timer_remaining(central->pool->loop, &central->next) > GATHER_SECONDS)
        continue_after(central, 0);
}

json_t *central_list_clusters(struct central *central)
{
    json_t *rows = json_array();

    if (central->pool->cluster)
        json_array_append_new(rows, describe_self(central));
    if (central->settings->host)
        json_array_extend(rows, central->others);
    return rows;
}

json_t *central_describe(struct central *central)
{
    if (!central->settings->host)
        return json_null();
    int64_t unsent = store_read_number(central->pool->store,
                                       "SELECT (SELECT max(serial) FROM unsent) + 1 - (SELECT "
                                       "min(serial) FROM unsent WHERE serial > :sent)",
                                       json_pack("{sI}", "sent", (json_int_t)central->sent));
    bool is_up =
        central->is_up && central->is_registered && central->audited > 0 && !*central->trouble.text;
    json_t *database =
        json_pack("{sb so sI}", "up", is_up, "why",
                  wire_from_text(*central->trouble.text ? central->trouble.text : NULL), "unsent",
                  (json_int_t)unsent);

    if (!is_up)
        return database;
    json_t *marks = store_read(
        central->pool->store, FIND_MARKS,
        json_pack("{sI sf}", "sent", (json_int_t)central->sent, "now", central->pool->since),
        &(struct error){0});
    json_object_update(database, json_array_get(marks, 0));
    json_decref(marks);
    return database;
}

struct clerk *central_reader(struct central *central, struct error *error)
{
    if (central->settings->host)
        return central->reader;
    error_set(error, "no central database is configured");
    return NULL;
}
