#include "launcher/commands/pool_options.h"

#include "alloc/request.h"
#include "base/quantity.h"

enum {
    MAX_PRIORITY = 1000000
};

OPTION_TEXT(set_name, request, name)
OPTION_TEXT(set_clusters, request, clusters)
OPTION_TEXT(set_partition, request, partition)
OPTION_TEXT(set_reservation, request, reservation)
OPTION_TEXT(set_account, request, account)
OPTION_TEXT(set_job, request, within)
OPTION_SWITCH(set_overlap, request, overlaps, true)
OPTION_TEXT(set_comment, request, comment)
OPTION_SWITCH(set_exclusive, request, exclusive, true)
OPTION_SWITCH(set_least_loaded, request, least_loaded, true)
OPTION_SWITCH(set_quiet, request, quiet, true)

static int set_priority(void *request, const char *value, struct error *error)
{
    return quantity_parse_int(value, -MAX_PRIORITY, MAX_PRIORITY,
                              &((struct request *)request)->priority, error);
}

const struct option_row pool_option_rows[] = {
    {.help = "In a pool"},
    {"job-name", 'J', "NAME", "call the job so", set_name},
    {"clusters", 'M', "LIST", "run on the one of these, or of all, that starts it first",
     set_clusters},
    {"cluster", 0, "LIST", NULL, set_clusters},
    {"partition", 'p', "NAME", "use that partition's nodes", set_partition},
    {"reservation", 0, "NAME", "run inside that reservation", set_reservation},
    {"account", 'A', "NAME", "charge that account", set_account},
    {"comment", 0, "TEXT", "keep that with the job", set_comment},
    {"priority", 0, "N", "start before jobs with less (default 0)", set_priority},
    {"exclusive", 0, NULL, "take whole nodes", set_exclusive},
    {"least-loaded", 0, NULL, "prefer nodes with a low CPU load", set_least_loaded},
    {"quiet", 'Q', NULL, "do not say that it waits, or what it has got", set_quiet},
    {"jobid", 0, "ID", "run as a step of that job", set_job},
    {"overlap", 0, NULL, "share its job's cores with other steps", set_overlap},
    {0},
};
