/* muster cancel */

#include "base/quantity.h"
#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/filter.h"
#include "launcher/pool/commands/whereabouts.h"

struct cancel_options {
    bool all;
    int signal;
};

OPTION_SWITCH(set_all, cancel_options, all, true)

static int set_signal(void *options, const char *value, struct error *error)
{
    return quantity_parse_signal(value, &((struct cancel_options *)options)->signal, error);
}

static const struct option_table table = {
    "muster cancel [OPTIONS] [IDS]",
    "Ends running jobs, and takes waiting ones out of the queue.",
    (const struct option_row[]){
        {"all", 0, NULL, "every job of yours", set_all},
        {.help = "What to do"},
        {"signal", 's', "SIG", "only send this signal to those that run", set_signal},
        {0},
    },
};

static int cancel_there(void *count, json_t *body, struct error *error)
{
    json_t *reply = client_ask(POOL_CANCEL, json_incref(body), error);

    *(int64_t *)count += wire_int64(reply, "count");
    json_decref(reply);
    return reply ? 0 : -1;
}

static int cancel(json_t *body, int signal)
{
    struct error error;
    int64_t count = 0;

    if (signal)
        json_object_set_new(body, "signal", json_sprintf("%d", signal));
    int result = whereabouts_each(body, false, cancel_there, &count, &error);
    json_decref(body);
    if (result < 0)
        return client_fail(&error);
    if (count == 0)
        fprintf(stderr, "muster: no such job is %s\n", signal ? "running" : "running or waiting");
    return 0;
}

int command_cancel(int argc, char **argv)
{
    struct cancel_options options = {0};
    json_t *filter = json_object();
    const struct option_group groups[] = {
        {filter_option_rows, filter}, {table.rows, &options}, {0}};
    struct error error;
    int result = filter_parse(&table, groups, argc, argv, filter, &error);

    if (result == 0 && json_object_size(filter) == 0 && !options.all)
        result = error_set(&error, "say which jobs: by their IDs, by a filter, or --all");
    if (result == 0)
        return cancel(filter, options.signal);
    json_decref(filter);
    return options_status(result, argv[0], &error);
}
