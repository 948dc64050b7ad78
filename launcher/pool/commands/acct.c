/* muster acct */

#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/filter.h"
#include "launcher/pool/commands/listing.h"
#include "launcher/pool/commands/totals.h"

struct acct_options {
    enum listing_form form;
    bool steps;
    bool totals;
};

OPTION_SWITCH(set_csv, acct_options, form, LISTING_CSV)
OPTION_SWITCH(set_steps, acct_options, steps, true)
OPTION_SWITCH(set_totals, acct_options, totals, true)

static const struct option_table table = {
    "muster acct [OPTIONS] [IDS]",
    "Shows how jobs have ended, and what they have used. What is not known is shown\n"
    "as -, as null in JSON, and as an empty field in CSV.",
    (const struct option_row[]){
        {"steps", 's', NULL, "show the launches inside each job too", set_steps},
        {"totals", 0, NULL, "show only sums, for each state and for all", set_totals},
        {"csv", 0, NULL, "print CSV, with every field", set_csv},
        {0},
    },
};

static const struct column job_columns[] = {
    {"ID", "id", CELL_NUMBER},
    {"NAME", "name"},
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
    {0},
};

static const struct column total_columns[] = {
    {"STATE", "state"},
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

static int show_totals(json_t *filter, enum listing_form form)
{
    json_t *totals = totals_create();
    struct error error;
    int status =
        client_list(POOL_ACCT, filter, count, totals, &error) < 0 ? client_fail(&error) : 0;

    if (status == 0)
        listing_print(&(struct listing_setting){form, "totals", total_columns}, totals);
    json_decref(totals);
    return status;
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
        return show_totals(filter, options.form);
    json_object_set_new(filter, "steps", json_boolean(options.steps));
    return listing_show(&(struct listing_setting){options.form, "jobs", job_columns, complete},
                        POOL_ACCT, filter);
}
