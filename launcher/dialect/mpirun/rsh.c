/* muster-rsh HOST WORDS...: runs another launcher's daemon as a step, on all the job's CPUs there.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "launcher/agent/environment.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/line.h"
#include "launcher/dialect/mpirun/holding.h"
#include "launcher/dialect/mpirun/stock.h"

enum {
    SSH_ERROR = 255
};

static int run_daemon(const char *node, char **words)
{
    struct line *line = line_create("run", NULL);
    struct strv command = {0};

    strv_add_all(&command, words);
    char *text = strv_join(&command, " ");
    line_set(line, "hosts", node);
    line_set(line, "ntasks", "1");
    line_set(line, "overlap", NULL);
    line_set(line, "cpu-bind", "none");
    line_set(line, "gpus-per-task", "0");
    line_set(line, "stdin", "none");
    line_set(line, "job-name", "mpirun");
    char *launcher = xasprintf("%d", getppid());
    line_export(line, ENVIRONMENT_DAEMON_VARIABLE, launcher, true);
    free(launcher);
    line_add_program(line, (char *[]){"/bin/sh", "-c", text}, 3);
    stock_hold();
    int status = line_run(line);
    line_destroy(line);
    free(text);
    strv_release(&command);
    return status;
}

int command_rsh(int argc, char **argv)
{
    const char *alias = getenv(STOCK_NODE_VARIABLE);
    struct holding holding;
    bool is_in_job = holding_read_own(&holding);
    int status = SSH_ERROR;

    /* What the user has set for ssh comes first: options, of which these take a value. */
    for (argv++; *argv && **argv == '-'; argv++)
        argv += argv[1] && strlen(*argv) == 2 && strchr("FJilop", (*argv)[1]);
    const char *host = *argv && alias && strcmp(*argv, STOCK_THIS_MACHINE) == 0 ? alias : *argv;
    int node = host && is_in_job ? holding_find(&holding, host) : -1;

    if (!host || !argv[1])
        fputs("muster: usage: muster-rsh HOST COMMAND\n", stderr);
    else if (node < 0)
        fprintf(stderr, "muster: %s is not a node of %s\n", host,
                is_in_job ? "this job" : "any job that this runs in");
    else
        status = run_daemon(holding.nodes.items[node], argv + 1);
    holding_release(&holding);
    return status;
}
