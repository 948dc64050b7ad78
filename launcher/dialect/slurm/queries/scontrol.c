/* scontrol */

#include <string.h>

#include "base/file.h"
#include "base/hostrange.h"
#include "base/wire.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/slurm/id.h"
#include "launcher/dialect/slurm/queries/changes.h"
#include "launcher/dialect/slurm/queries/records.h"
#include "launcher/pool/protocol.h"

static const struct phrase phrases[] = {
    {.help = "Output"},
    {"-o --oneliner", NULL, "a line for each record", query_set, "oneliner"},
    {"-a --all", NULL, NULL, phrase_ignore},
    {"-d --details", NULL, NULL, phrase_ignore},
    {"--hide", NULL, NULL, phrase_ignore},
    {"-F --future", NULL, NULL, phrase_ignore},
    {"-Q --quiet", NULL, NULL, phrase_ignore},
    {"-u --uid", "UID", "commands act as their caller", phrase_refuse},
    {0},
};

static const struct phrasebook book = {
    "scontrol",
    "scontrol show hostnames|hostlist|hostlistsorted [HOSTS]\n"
    "       scontrol show job|node|partition|reservation [NAME]\n"
    "       scontrol show config | ping | reconfigure | version\n"
    "       scontrol update NodeName=HOSTS State=DRAIN|RESUME [Reason=TEXT]\n"
    "       scontrol create reservation KEY=VALUE...\n"
    "       scontrol delete ReservationName=NAME",
    "Shows and changes a pool as Slurm's scontrol does.",
    PHRASES_GETOPT,
    (const struct phrase *const[]){phrases, query_phrases, NULL},
    1,
};

/* A list that begins with a slash is a file's name. */
static int read_hosts(struct query *query, const char *list, struct strv *names)
{
    struct strv lines = {0};
    int result = 0;

    if (query_get(query, "explain"))
        return error_set(&query->error, "Muster has no command of its own for host lists");
    if (list && *list == '/')
        result = file_read_lines(list, &lines, &query->error);
    else
        strv_split(&lines, list, "\r\n");
    for (size_t i = 0; result == 0 && i < lines.count; i++)
        result = hostrange_expand(lines.items[i], names, &query->error);
    strv_release(&lines);
    return result == 0 && names->count == 0 ? error_set(&query->error, "host list is empty")
                                            : result;
}

static int show_hostnames(struct query *query, const char *list)
{
    struct strv names = {0};

    if (!list && !(list = getenv("SLURM_JOB_NODELIST")))
        list = getenv("SLURM_NODELIST");
    int result = read_hosts(query, list, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        puts(names.items[i]);
    strv_release(&names);
    return result;
}

static int compare_names(const void *one, const void *other)
{
    return strverscmp(*(char *const *)one, *(char *const *)other);
}

static int show_ranges(struct query *query, const char *list, bool sorts)
{
    struct strv names = {0};
    int result = read_hosts(query, list, &names);

    if (result == 0) {
        if (sorts && names.items)
            qsort(names.items, names.count, sizeof *names.items, compare_names);
        char *ranges = hostrange_compress(&names);
        puts(ranges);
        free(ranges);
    }
    strv_release(&names);
    return result;
}

static int show_hostlist(struct query *query, const char *list)
{
    return show_ranges(query, list, false);
}

static int show_sorted(struct query *query, const char *list)
{
    return show_ranges(query, list, true);
}

/* A word may be cut down to `least` letters. */
static bool abbreviates(const char *word, const char *name, size_t least)
{
    return strlen(word) >= least && strncasecmp(name, word, strlen(word)) == 0;
}

static int show(struct query *query, char *const *words)
{
    static const struct {
        const char *name;
        size_t least;
        int (*show)(struct query *query, const char *name);
    } entities[] = {
        {"hostnames", 5, show_hostnames},
        {"hostlist", 5, show_hostlist},
        {"hostlistsorted", 9, show_sorted},
        {"jobs", 1, records_show_jobs},
        {"jobid", 4, records_show_jobs},
        {"nodes", 1, records_show_nodes},
        {"nodename", 5, records_show_nodes},
        {"partitions", 1, records_show_partitions},
        {"partitionname", 10, records_show_partitions},
        {"reservations", 1, records_show_reservations},
        {"reservationname", 12, records_show_reservations},
        {"configuration", 1, records_show_config},
    };
    if (!*words)
        return error_set(&query->error, "say what to show, such as job or hostnames");
    char *sign = strchrnul(*words, '=');
    char *const *rest = words + 1;
    const char *name = *sign ? sign + 1 : *rest ? *rest++ : NULL;

    *sign = '\0';
    if (*rest)
        return error_set(&query->error, "unexpected word '%s'", *rest);
    for (size_t i = 0; i < LENGTH(entities); i++)
        if (abbreviates(*words, entities[i].name, entities[i].least))
            return entities[i].show(query, name);
    return error_set(&query->error, "show %s is not supported", *words);
}

static int ping(struct query *query, char *const *words)
{
    if (query_explains(query, (char *[]){"pool", "status", NULL}))
        return 0;
    json_t *status = query_ask(query, POOL_STATUS, json_object());

    printf("Slurmctld(primary) at %s is %s\n", status ? wire_name(status, "host") : "(null)",
           status ? "UP" : "DOWN");
    json_decref(status);
    return status ? 0 : -1;
}

static int reconfigure(struct query *query, char *const *words)
{
    return query_explains(query, (char *[]){"pool", "reload", NULL})
               ? 0
               : query_order(query, POOL_RELOAD, json_object());
}

static int version(struct query *query, char *const *words)
{
    puts(SLURM_VERSION_LINE);
    return 0;
}

static int perform(struct query *query)
{
    static const struct {
        const char *name;
        size_t least;
        int (*perform)(struct query *query, char *const *words);
    } commands[] = {
        {"show", 3, show},
        {"update", 1, changes_update},
        {"create", 2, changes_create},
        {"delete", 3, changes_delete},
        {"ping", 3, ping},
        {"reconfigure", 3, reconfigure},
        {"version", 4, version},
    };
    size_t i = 0;

    if (query->words.count == 0)
        return error_set(&query->error, "no command, such as: scontrol show job");
    while (i < LENGTH(commands) &&
           !abbreviates(query->words.items[0], commands[i].name, commands[i].least))
        i++;
    if (i == LENGTH(commands))
        return error_set(&query->error, "%s is not supported", query->words.items[0]);
    /* They must not pass for jobs' IDs. */
    struct strv words = query->words;
    query->words = (struct strv){0};
    int status = commands[i].perform(query, words.items + 1);
    strv_release(&words);
    return status;
}

int command_scontrol(int argc, char **argv)
{
    return query_main(&book, argv, perform);
}
