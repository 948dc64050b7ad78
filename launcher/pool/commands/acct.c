/* muster acct */

#include <string.h>

#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/filter.h"
#include "launcher/pool/commands/listing.h"
#include "launcher/pool/commands/survey.h"
#include "launcher/pool/commands/totals.h"

struct acct_options {
    enum listing_form form;
    bool steps;
    bool totals;
    unsigned by; /* a bit for each of group_columns */
};

OPTION_SWITCH(set_csv, acct_options, form, LISTING_CSV)
OPTION_SWITCH(set_steps, acct_options, steps, true)
OPTION_SWITCH(set_totals, acct_options, totals, true)

static const struct column group_columns[] = {
    {"CLUSTER", "cluster"},     {"ACCOUNT", "account"}, {"USER", "user"},
    {"PARTITION", "partition"}, {"STATE", "state"},
};

static int set_by(void *target, const char *value, struct error *error)
{
    struct acct_options *options = target;
    struct strv words = {0};
    size_t known = 0;

    strv_split(&words, value, ",");
    for (size_t i = 0; i < words.count; i++)
        for (size_t k = 0; k < LENGTH(group_columns); k++)
            if (strcasecmp(words.items[i], group_columns[k].key) == 0) {
                options->by |= 1U << k;
                known++;
            }
    bool is_valid = known > 0 && known == words.count;

    strv_release(&words);
    options->totals = true;
    return is_valid ? 0
                    : error_set(error,
                                "'%s' is not a list of cluster, account, user, partition and state",
                                value);
}

static const struct option_table table = {
    "muster acct [OPTIONS] [IDS]",
    "Shows how jobs have ended, and what they have used. What is not known is shown\n"
    "as -, as null in JSON, and as an empty field in CSV.",
    (const struct option_row[]){
        {"steps", 's', NULL, "show the launches inside each job too", set_steps},
        {"totals", 0, NULL, "show only sums, for each state and for all", set_totals},
        {"by", 0, "LIST", "sums for each cluster, account, user, partition or state", set_by},
        {"csv", 0, NULL, "print CSV, with every field", set_csv},
        {0},
    },
};

static const struct column job_columns[] = {
    {"ID", "id", CELL_NUMBER},
    {"NAME", "name"},
    {"USER", "user"},
    {"ACCOUNT", "account"},
    {NULL, "partition"},
    {"STATE", "state"},
    {"STATUS", "exit_status", CELL_NUMBER},
    {"NODES", "nodes"},
    {"CORES", "cores", CELL_NUMBER},
    {NULL, "attempts", CELL_NUMBER},
    {NULL, "submit_time", CELL_TIME},
    {"START", "start_time", CELL_TIME},
    {NULL, "end_time", CELL_TIME},
    {"ELAPSED", "elapsed_seconds", CELL_SECONDS},
    {"CPU", "cpu_seconds", CELL_SECONDS},
    {NULL, "user_seconds", CELL_SECONDS},
    {NULL, "system_seconds", CELL_SECONDS},
    {"MEMORY", "peak_memory_bytes", CELL_BYTES},
    {"FREQUENCY", "frequency_khz", CELL_KHZ},
    {"ENERGY", "energy_joules", CELL_JOULES},
    {"REASON", "reason"},
    {NULL, "cluster"},
    {NULL, "uid", CELL_NUMBER},
    {NULL, "reservation"},
    {NULL, "priority", CELL_NUMBER},
    {NULL, "time_limit", CELL_SECONDS},
    {NULL, "node_count", CELL_NUMBER},
    {NULL, "ranks", CELL_NUMBER},
    {NULL, "gpus", CELL_NUMBER},
    {NULL, "memory_bytes", CELL_BYTES},
    {NULL, "dependency"},
    {NULL, "directory"},
    {NULL, "command"},
    {NULL, "output"},
    {NULL, "error"},
    {NULL, "comment"},
    {0},
};

static const struct column total_columns[] = {
    {"JOBS", "jobs", CELL_NUMBER},
    {"ELAPSED", "elapsed_seconds", CELL_SECONDS},
    {"CORE TIME", "core_seconds", CELL_SECONDS},
    {"CPU", "cpu_seconds", CELL_SECONDS},
    {"MOST MEMORY", "peak_memory_bytes", CELL_BYTES},
    {"ENERGY", "energy_joules", CELL_JOULES},
    {"JOBS IN THAT", "jobs_with_energy", CELL_NUMBER},
    {0},
};

/* Adds what follows from the rest, and gives every row the same members. */
static void complete(json_t *row, enum listing_form form)
{
    double start = wire_real(row, "start_time");
    double end = wire_real(row, "end_time");

    if (start > 0 && end >= start)
        json_object_set_new(row, "elapsed_seconds",
                            json_real((double)(int64_t)((end - start) * 1e6) / 1e6));
    if (json_is_number(json_object_get(row, "user_seconds")))
        json_object_set_new(
            row, "cpu_seconds",
            json_real(wire_real(row, "user_seconds") + wire_real(row, "system_seconds")));
    for (const struct column *column = job_columns; column->key; column++)
        if (!json_object_get(row, column->key))
            json_object_set_new(row, column->key, json_null());
}

static void count(void *totals, json_t *row)
{
    complete(row, LISTING_JSON);
    totals_add(totals, row);
}

static int show_totals(json_t *filter, const struct acct_options *options)
{
    unsigned by = options->by ? options->by : 1U << (LENGTH(group_columns) - 1);
    struct column columns[LENGTH(group_columns) + LENGTH(total_columns)];
    struct strv keys = {0};
    struct error error;

    for (size_t i = 0; i < LENGTH(group_columns); i++)
        if (by & 1U << i) {
            columns[keys.count] = group_columns[i];
            strv_add(&keys, group_columns[i].key);
        }
    memcpy(columns + keys.count, total_columns, sizeof total_columns);
    struct totals *totals = totals_create(&keys);
    int result = survey_list(POOL_ACCT, filter, &(struct survey_taker){count, totals}, &error);
    json_t *rows = totals_finish(totals);

    if (result == 0 || json_array_size(rows) > 1)
        listing_print(&(struct listing_setting){options->form, "totals", columns}, rows);
    json_decref(rows);
    strv_release(&keys);
    return result < 0 ? client_fail(&error) : 0;
}

int command_acct(int argc, char **argv)
{
    struct acct_options options = {0};
    json_t *filter = json_object();
    const struct option_group groups[] = {{filter_option_rows, filter},
                                          {filter_listing_rows, filter},
                                          {table.rows, &options},
                                          {listing_option_rows, &options.form},
                                          {0}};
    struct error error;
    int result = filter_parse(&table, groups, argc, argv, filter, &error);

    if (result == 0 && options.steps && options.totals)
        result =
            error_set(&error, "--steps cannot go with --totals: a job's use includes its steps'");
    if (result < 0) {
        json_decref(filter);
        return options_status(result, argv[0], &error);
    }
    if (options.totals)
        return show_totals(filter, &options);
    json_object_set_new(filter, "steps", json_boolean(options.steps));
    return listing_show(&(struct listing_setting){options.form, "jobs", job_columns, complete},
                        POOL_ACCT, filter);
}
