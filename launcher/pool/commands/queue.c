/* muster queue */

#include <string.h>

#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/filter.h"
#include "launcher/pool/commands/listing.h"
#include "launcher/pool/commands/moment.h"

static const struct option_table table = {
    "muster queue [OPTIONS] [IDS]",
    "Lists the jobs that run or wait, with what each waits for and when it should start.",
};

static const struct column columns[] = {
    {"ID", "id"},
    {"NAME", "name"},
    {"USER", "user"},
    {"ACCOUNT", "account"},
    {"PARTITION", "partition"},
    {"STATE", "state"},
    {"CORES", "cores", CELL_NUMBER},
    {"TIME", "elapsed_seconds", CELL_DURATION},
    {"LIMIT", "time_limit", CELL_TIME_LIMIT},
    {"START", "start_time", CELL_TIME},
    {"NODES, OR WHY IT WAITS", "nodes"},
    {0},
};

/* In the table, a job that waits has other things in the columns that it cannot fill. */
static void prepare(json_t *row, enum listing_form form)
{
    if (form == LISTING_TABLE && strcmp(wire_name(row, "state"), "pending") == 0) {
        json_object_set(row, "start_time", json_object_get(row, "expected_start_time"));
        json_object_set(row, "nodes", json_object_get(row, "why"));
    } else if (wire_real(row, "start_time") > 0) {
        json_object_set_new(row, "elapsed_seconds",
                            json_real(moment_now() - wire_real(row, "start_time")));
    }
}

int command_queue(int argc, char **argv)
{
    struct listing_setting setting = {LISTING_TABLE, "jobs", columns, prepare};
    json_t *filter = json_object();
    const struct option_group groups[] = {{filter_option_rows, filter},
                                          {filter_listing_rows, filter},
                                          {listing_option_rows, &setting.form},
                                          {0}};
    struct error error;
    int result = filter_parse(&table, groups, argc, argv, filter, &error);

    if (result < 0) {
        json_decref(filter);
        return options_status(result, argv[0], &error);
    }
    return listing_show(&setting, POOL_QUEUE, filter);
}
