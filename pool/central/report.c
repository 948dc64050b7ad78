#include "pool/central/report.h"

#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/wire.h"

#define LATEST_TIME 1e11

enum {
    PAGE_ROWS = 1000
};

/* A page ends early where it would not fit a frame. */
#define SELECT_ROWS                                                                                \
    "SELECT coalesce(json_agg(r ORDER BY place), '[]') FROM (SELECT r, row_number() OVER w AS "    \
    "place,"                                                                                       \
    " sum(octet_length(r::text)) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS "    \
    "before"                                                                                       \
    " FROM (SELECT cluster, number, task, step, submit_time AS mark, tasks, name, state, uid,"     \
    " user_name AS user, account, partition, reservation, priority, comment, directory, command,"  \
    " output, error, dependency, extract(epoch FROM submit_time) AS submit_time,"                  \
    " extract(epoch FROM start_time) AS start_time, extract(epoch FROM end_time) AS end_time,"     \
    " round(time_limit::numeric, 6) AS time_limit, nodes, node_count, ranks, cores, gpus,"         \
    " memory_bytes, attempts, exit_status, reason, round(user_seconds::numeric, 6) AS "            \
    "user_seconds,"                                                                                \
    " round(system_seconds::numeric, 6) AS system_seconds, peak_memory_bytes, frequency_khz,"      \
    " round(energy_joules::numeric, 6) AS energy_joules FROM muster.jobs j WHERE $1::jsonb IS "    \
    "NOT NULL"
#define END_OF_ROWS                                                                                \
    " ORDER BY cluster, number, task, step, j.submit_time LIMIT %d) r"                             \
    " WINDOW w AS (ORDER BY cluster, number, task, step, mark)) p"                                 \
    " WHERE coalesce(before, 0) < 4000000"

#define AMONG(list) "(SELECT jsonb_array_elements_text($1::jsonb -> '" list "'))"

static const struct {
    const char *key;
    const char *sql;
} conditions[] = {
    {"clusters", "cluster IN " AMONG("clusters")},
    {"except", "cluster NOT IN " AMONG("except")},
    {"below", "(number < ($1::jsonb ->> 'below')::bigint"
              " OR submit_time < to_timestamp(($1::jsonb ->> 'epoch')::float8))"},
    {"numbers", "number IN (SELECT jsonb_array_elements_text($1::jsonb -> 'numbers')::bigint)"},
    {"states", "state IN " AMONG("states")},
    {"names", "name IN " AMONG("names")},
    {"partitions", "partition IN " AMONG("partitions")},
    {"accounts", "account IN " AMONG("accounts")},
    {"users", "(user_name IN " AMONG("users") " OR uid::text IN " AMONG("users") ")"},
    {"since", "end_time >= to_timestamp(($1::jsonb ->> 'since')::float8)"},
    {"until", "submit_time <= to_timestamp(($1::jsonb ->> 'until')::float8)"},
    {"whole", "step < 0"},
    {"mark", "(cluster, number, task, step, submit_time) > ($1::jsonb ->> 'cluster',"
             " ($1::jsonb ->> 'number')::bigint, ($1::jsonb ->> 'task')::integer,"
             " ($1::jsonb ->> 'step')::integer, ($1::jsonb ->> 'mark')::timestamptz)"},
};

struct report {
    struct clerk *clerk;
    const struct filter *filter;
    json_t *values; /* those of the conditions that apply, with the place of the last row read */
    bool is_done;
    clerk_done_fn *done;
    void *context;
};

static json_t *choose_values(const json_t *body)
{
    static const char *const lists[] = {"clusters", "except",     "numbers",  "states",
                                        "names",    "partitions", "accounts", "users"};
    static const char *const times[] = {"since", "until"};
    json_t *values = json_object();

    for (size_t i = 0; i < LENGTH(lists); i++)
        if (json_array_size(json_object_get(body, lists[i])) > 0)
            json_object_set(values, lists[i], json_object_get(body, lists[i]));
    for (size_t i = 0; i < LENGTH(times); i++)
        if (wire_real(body, times[i]) > 0)
            json_object_set_new(values, times[i],
                                json_real(fmin(wire_real(body, times[i]), LATEST_TIME)));
    if (wire_int64(body, "below") > 0)
        json_object_update_new(
            values, json_pack("{sI sf}", "below", (json_int_t)wire_int64(body, "below"), "epoch",
                              fmax(fmin(wire_real(body, "epoch"), LATEST_TIME), 0)));
    if (!wire_bool(body, "steps") && !json_object_get(values, "numbers"))
        json_object_set_new(values, "whole", json_true());
    return values;
}

struct report *report_create(struct central *central, const struct filter *filter,
                             struct error *error)
{
    struct clerk *clerk = central_reader(central, error);

    if (!clerk)
        return NULL;
    struct report *report = xmalloc(sizeof *report);

    *report = (struct report){clerk, filter, choose_values(filter_values(filter))};
    return report;
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    clerk_cancel(report->clerk, report);
    json_decref(report->values);
    free(report);
}

static void remember_place(struct report *report, const json_t *row)
{
    static const char *const keys[] = {"cluster", "number", "task", "step", "mark"};

    for (size_t i = 0; i < LENGTH(keys); i++)
        json_object_set(report->values, keys[i], json_object_get(row, keys[i]));
}

static void on_page(void *context, json_t *page, const struct error *error)
{
    struct report *report = context;
    struct error whole;

    if (!page) {
        error_set(&whole, "the central database: %s", error->text);
        report->done(report->context, NULL, &whole);
        return;
    }
    json_t *rows = json_array();

    report->is_done = json_array_size(page) == 0;
    remember_place(report, json_array_get(page, json_array_size(page) - 1));
    for (size_t i = 0; i < json_array_size(page); i++) {
        json_t *row = json_array_get(page, i);

        json_object_del(row, "mark");
        if (filter_admits(report->filter, row))
            json_array_append(rows, row);
    }
    report->done(report->context, rows, NULL);
    json_decref(rows);
}

void report_read(struct report *report, clerk_done_fn *done, void *context)
{
    struct buffer sql = {0};

    buffer_printf(&sql, SELECT_ROWS);
    for (size_t i = 0; i < LENGTH(conditions); i++)
        if (json_object_get(report->values, conditions[i].key))
            buffer_printf(&sql, " AND %s", conditions[i].sql);
    buffer_printf(&sql, END_OF_ROWS, PAGE_ROWS);
    report->done = done;
    report->context = context;
    clerk_ask(report->clerk, sql.data, json_copy(report->values), on_page, report);
    buffer_release(&sql);
}

bool report_is_done(const struct report *report)
{
    return report->is_done;
}
