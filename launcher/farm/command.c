/* The command line of `muster farm`. */

#include <string.h>
#include <unistd.h>

#include "base/quantity.h"
#include "base/rankmap.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "launcher/farm/farm.h"

enum {
    MAX_RETRIES = 1000000
};

static int set_jobs(void *order, const char *value, struct error *error)
{
    return quantity_parse_int(value, 1, RANKMAP_MAX_PER_NODE, &((struct farm_order *)order)->most,
                              error);
}

static int set_time(void *order, const char *value, struct error *error)
{
    return quantity_parse_time_limit(value, &((struct farm_order *)order)->time_limit, error);
}

static int set_retries(void *order, const char *value, struct error *error)
{
    return quantity_parse_int(value, 0, MAX_RETRIES, &((struct farm_order *)order)->retries, error);
}

static int set_record(void *order, const char *value, struct error *error)
{
    ((struct farm_order *)order)->agenda.record = value;
    return *value ? 0 : error_set(error, "it needs a file's name");
}

OPTION_SWITCH(set_resume, farm_order, agenda.resume, true)

static const struct option_table table = {
    "muster farm [OPTIONS] [FILE]",
    "Runs each line of FILE, or of stdin, as a job on cores of its own, and keeps\n"
    "each job's output together.",
    (const struct option_row[]){
        {.help = "The farm"},
        {"jobs", 'j', "N", "run at most N at once", set_jobs},
        {"time", 't', "LIMIT", "end a job after MINUTES, [D-]H:M:S, or such as 30s", set_time},
        {"retries", 0, "N", "run a line that fails up to N times more", set_retries},
        {"resume", 0, NULL, "leave out the lines that the last run finished", set_resume},
        {"record", 0, "FILE", "keep track of them there", set_record},
        {0},
    },
};

static int parse_options(struct farm_order *order, int argc, char **argv, struct error *error)
{
    struct option_row rows[] = {
        {.help = "Each job"},
        {"ntasks", 'n', "N", "is an MPI job of N ranks on one node"},
        {"cpus-per-task", 'c', "N", "has N cores, or so many for each rank"},
        {"chdir", 'D', "DIR", "runs in DIR"},
        {"grace", 0, "SECONDS", "has this long before SIGKILL (default 10)"},
        {"overcommit", 'O', NULL, "may share cores, so that -j or -c is met"},
        {.help = "Nodes"},
        {"hosts", 'w', "LIST", "use these: [USER@]NAME[:SLOTS], such as n[1-4]"},
        {"nodelist", 0, "LIST"},
        {"hostfile", 'F', "FILE", "use the hosts in FILE"},
        {"rsh", 0, "COMMAND", "reach hosts with this instead of ssh"},
        {"node-timeout", 0, "SECONDS", "give up on a silent node (default 300)"},
        {.help = "In a pool"},
        {"job-name", 'J', "NAME", "call the farm so"},
        {"clusters", 'M', "LIST", "run on the one of these, or of all, that starts it first"},
        {"partition", 'p', "NAME", "use that partition's nodes"},
        {"reservation", 0, "NAME", "run inside that reservation"},
        {"priority", 0, "N", "start before jobs with less (default 0)"},
        {0},
    };

    run_options_lend(rows);
    return options_parse_groups(
        &table, (struct option_group[]){{table.rows, order}, {rows, order->request}, {0}}, argc,
        argv, error);
}

static int parse(struct farm_order *order, int argc, char **argv, struct error *error)
{
    struct request *request = order->request;
    struct part *part = request_add_part(request);
    int word = parse_options(order, argc, argv, error);

    if (word < 0)
        return word;
    if (word + 1 < argc)
        return error_set(error, "unexpected word '%s'%s", argv[word + 1],
                         *argv[word + 1] == '-' ? "; options come before the file" : "");
    if (word < argc && strcmp(argv[word], "-") != 0)
        order->agenda.file = argv[word];
    if (!part->directory && !(part->directory = get_current_dir_name()))
        return error_system(error, "cannot tell the working directory");
    if (!request->name)
        request->name = xstrdup("farm");
    return run_options_complete(request, error);
}

int command_farm(int argc, char **argv)
{
    struct farm_order order = {request_create()};
    struct error error;
    int parsed = parse(&order, argc, argv, &error);
    int status = parsed < 0 ? options_status(parsed, argv[0], &error) : farm_run(&order);

    request_destroy(order.request);
    return status;
}
