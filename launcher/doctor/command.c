/* The command line of `muster doctor`. */

#include <string.h>
#include <unistd.h>

#include "base/quantity.h"
#include "launcher/commands/agent.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "launcher/doctor/doctor.h"
#include "launcher/doctor/examiner.h"
#include "launcher/doctor/protocol.h"

enum {
    LEAST_TIMEOUT = 2,
    MOST_TIMEOUT = 3600,
};

OPTION_SWITCH(set_json, doctor_order, json, true)

static int set_timeout(void *order, const char *value, struct error *error)
{
    double *timeout = &((struct doctor_order *)order)->timeout;

    if (quantity_parse_seconds(value, timeout, error) < 0)
        return -1;
    return *timeout >= LEAST_TIMEOUT && *timeout <= MOST_TIMEOUT
               ? 0
               : error_set(error, "it must be from %d to %d seconds", LEAST_TIMEOUT, MOST_TIMEOUT);
}

static const struct option_table table = {
    "muster doctor [OPTIONS] [PROGRAM [ARGS]]",
    "Looks on all hosts at once for what would make a launch fail, and says how to\n"
    "fix it. PROGRAM is examined, and never run.\n",
    (const struct option_row[]){
        {"timeout", 0, "SECONDS", "be done by then (default 30, more past 300 hosts)", set_timeout},
        {"json", 0, NULL, "print JSON", set_json},
        {0},
    },
};

static int parse(struct doctor_order *order, int argc, char **argv, struct error *error)
{
    struct request *request = order->request;
    struct part *part = request_add_part(request);
    struct option_row rows[] = {
        {.help = "As for the launch"},
        {"hosts", 'w', "LIST", "examine these: [USER@]NAME, such as n[1-4]"},
        {"nodelist", 0, "LIST"},
        {"hostfile", 'F', "FILE", "examine the hosts in FILE"},
        {"rsh", 0, "COMMAND", "reach hosts with this instead of ssh"},
        {"chdir", 'D', "DIR", "the job is to run in DIR"},
        {"partition", 'p', "NAME", "in a pool, examine that partition's nodes"},
        {"reservation", 0, "NAME", "or those of that reservation"},
        {0},
    };

    run_options_lend(rows);
    int word = options_parse_groups(
        &table, (struct option_group[]){{table.rows, order}, {rows, request}, {0}}, argc, argv,
        error);
    if (word < 0)
        return word;
    strv_add_all(&part->argv, argv + word);
    if (!part->directory && !(part->directory = get_current_dir_name()))
        return error_system(error, "cannot tell the working directory");
    request->name = xstrdup("doctor");
    return run_options_complete(request, error);
}

int command_doctor(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], DOCTOR_EXAMINE_OPTION) == 0)
        return agent_command_serve(examiner_run, argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "--listen") == 0) /* as a pool's node starts it */
        return agent_command_serve(examiner_run, argc, argv);

    struct doctor_order order = {request_create()};
    struct error error;
    int parsed = parse(&order, argc, argv, &error);
    int status = parsed < 0 ? options_status(parsed, argv[0], &error) : doctor_run(&order);

    request_destroy(order.request);
    return status;
}
