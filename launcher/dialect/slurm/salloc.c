/* muster salloc */

#include <string.h>

#include "launcher/dialect/dialects.h"
#include "launcher/dialect/slurm/counts.h"
#include "launcher/dialect/slurm/order.h"

static const struct phrase own_phrases[] = {
    {.help = "The allocation"},
    {"-I --immediate", "[SECONDS]", "wait no longer for resources", phrase_copy, "immediate",
     "*IMMEDIATE"},
    {"--bell --no-bell", NULL, NULL, phrase_ignore},
    {"-K --kill-command", "[SIGNAL]", NULL, phrase_ignore},
    {"--wait-all-nodes", "0|1", NULL, phrase_ignore},
    {"--no-shell", NULL, "submit a script that sleeps, and use srun --jobid", phrase_refuse},
    {"--cpu-freq --signal --open-mode", NULL, "give it to srun, inside the allocation",
     phrase_refuse},
    {0},
};

static const struct phrasebook book = {
    "salloc",
    "muster salloc [OPTIONS] [COMMAND [ARGS]]",
    "Holds resources for a command or a shell, from salloc's options.",
    PHRASES_GETOPT,
    (const struct phrase *const[]){own_phrases, order_phrases, NULL},
    1,
};

int command_salloc(int argc, char **argv)
{
    struct order order = {line_create("alloc", "srun")};
    struct error error;
    int status =
        phrasebook_read_variables(&book, (const char *[]){"SALLOC_", NULL}, &order, &error);
    int options = status < 0 ? status : phrasebook_parse(&book, argv + 1, &order, &error);

    if (options >= 0 && argv[1 + options] && strcmp(argv[1 + options], ":") == 0)
        options = error_set(&error, "components are not supported; ask for all that they need");
    if (options < 0 || counts_settle(&order, &error) < 0) {
        status = phrasebook_status(&book, options < 0 ? options : -1, &error);
    } else {
        order_surround(&order);
        line_add_program(order.line, argv + 1 + options, (size_t)(argc - 1 - options));
        status = line_run(order.line);
    }
    order_release(&order);
    return status;
}
