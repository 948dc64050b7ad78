#include "pool/central/audit.h"

#include "base/wire.h"

/* An array has a row of its own, which is no record. */
#define RECORDS                                                                                    \
    " FROM jobs j WHERE end_time >= :oldest AND (task >= 0 OR NOT EXISTS"                          \
    " (SELECT 1 FROM jobs WHERE number = j.number AND task >= 0))"

/* It keeps times to a microsecond, so both bounds are a little early. */
const char audit_statement[] =
    "SELECT json_build_object('count', count(*), 'oldest', extract(epoch FROM "
    "min(end_time))::float8 - 1e-5)"
    " FROM muster.jobs WHERE cluster = $1::json ->> 'cluster'"
    " AND submit_time >= to_timestamp(($1::json ->> 'epoch')::float8 - 0.001)";

json_t *audit_parameter(struct store *store, const char *cluster)
{
    json_t *rows =
        store_read(store, "SELECT submit_time FROM jobs ORDER BY number, task, step LIMIT 1", NULL,
                   &(struct error){0});
    json_t *parameter = json_pack("{ss sf}", "cluster", cluster, "epoch",
                                  wire_real(json_array_get(rows, 0), "submit_time"));

    json_decref(rows);
    return parameter;
}

int64_t audit_judge(struct store *store, const json_t *value, int64_t sent)
{
    json_t *values =
        json_pack("{sf sI}", "oldest", wire_real(value, "oldest"), "sent", (json_int_t)sent);
    int64_t confirmed = store_read_number(
        store, "SELECT count(*) - (SELECT count(*) FROM unsent WHERE serial > :sent)" RECORDS,
        json_incref(values));
    int64_t missing = confirmed - wire_int64(value, "count");

    if (missing > 0)
        store_write(store,
                    "INSERT INTO unsent (number, task, step) SELECT number, task, step" RECORDS,
                    json_incref(values));
    json_decref(values);
    return missing > 0 ? missing : 0;
}
