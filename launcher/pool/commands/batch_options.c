#include "launcher/pool/commands/batch_options.h"

#include <string.h>

#include "launcher/commands/run_options.h"
#include "launcher/pattern.h"
#include "launcher/pool/commands/script.h"

enum use {
    OWN,
    AS_RUN, /* read by the parser of `muster run` */
    IGNORED,
};

struct setting {
    enum use use;
    const char *name;
    char *value; /* NULL for a switch */
    int line;    /* of the script; 0 for the command line */
};

struct batch_options {
    struct setting *settings;
    size_t count;
    char *script; /* its name */
    int line;     /* that is being read */
};

/* Options that say the same thing in different ways replace each other. */
static bool are_rivals(const char *one, const char *other)
{
    static const char *const pairs[][2] = {
        {"mem", "mem-per-cpu"}, {"hosts", "hostfile"}, {"requeue", "no-requeue"}};

    for (size_t i = 0; i < LENGTH(pairs); i++)
        for (int side = 0; side < 2; side++)
            if (strcmp(one, pairs[i][side]) == 0 && strcmp(other, pairs[i][!side]) == 0)
                return true;
    return strcmp(one, other) == 0 && strcmp(one, "env") != 0;
}

/* The command line wins, and otherwise the last word. */
static int keep(struct batch_options *options, enum use use, const char *name, const char *value)
{
    size_t at = 0;

    while (at < options->count && !are_rivals(options->settings[at].name, name))
        at++;
    if (at == options->count)
        options->settings = xextend(options->settings, options->count++, sizeof *options->settings);
    else if (options->line && !options->settings[at].line)
        return 0;
    free(options->settings[at].value);
    options->settings[at] =
        (struct setting){use, name, value ? xstrdup(value) : NULL, options->line};
    return 0;
}

#define KEEP(function, use, name)                                                                  \
    static int function(void *options, const char *value, struct error *error)                     \
    {                                                                                              \
        return keep(options, use, name, value);                                                    \
    }
KEEP(set_array, OWN, "array")
KEEP(set_dependency, OWN, "dependency")
KEEP(set_requeue, OWN, "requeue")
KEEP(set_no_requeue, OWN, "no-requeue")
KEEP(set_wait, OWN, "wait")
KEEP(set_parsable, OWN, "parsable")
KEEP(set_begin, OWN, "begin")
KEEP(set_no_directives, OWN, "ignore-directives")
KEEP(set_quiet, AS_RUN, "quiet")
KEEP(set_comment, AS_RUN, "comment")
KEEP(set_variable, AS_RUN, "env")
KEEP(set_excluded, AS_RUN, "exclude")
KEEP(set_append, AS_RUN, "append")
KEEP(set_name, AS_RUN, "job-name")
KEEP(set_directory, AS_RUN, "chdir")
KEEP(set_export, AS_RUN, "export")
KEEP(set_ranks, AS_RUN, "ntasks")
KEEP(set_cores, AS_RUN, "cpus-per-task")
KEEP(set_nodes, AS_RUN, "nodes")
KEEP(set_ranks_per_node, AS_RUN, "ntasks-per-node")
KEEP(set_ranks_per_socket, AS_RUN, "ntasks-per-socket")
KEEP(set_threads, AS_RUN, "threads-per-core")
KEEP(set_hint, AS_RUN, "hint")
KEEP(set_core_kind, AS_RUN, "core-kind")
KEEP(set_memory, AS_RUN, "mem")
KEEP(set_memory_per_core, AS_RUN, "mem-per-cpu")
KEEP(set_gres, AS_RUN, "gres")
KEEP(set_gpus_per_rank, AS_RUN, "gpus-per-task")
KEEP(set_network, AS_RUN, "network")
KEEP(set_registered_memory, AS_RUN, "reg-mem")
KEEP(set_frequency, AS_RUN, "cpu-freq")
KEEP(set_exclusive, AS_RUN, "exclusive")
KEEP(set_hosts, AS_RUN, "hosts")
KEEP(set_hostfile, AS_RUN, "hostfile")
KEEP(set_clusters, AS_RUN, "clusters")
KEEP(set_partition, AS_RUN, "partition")
KEEP(set_reservation, AS_RUN, "reservation")
KEEP(set_account, AS_RUN, "account")
KEEP(set_priority, AS_RUN, "priority")
KEEP(set_least_loaded, AS_RUN, "least-loaded")
KEEP(set_time, AS_RUN, "time")
KEEP(set_grace, AS_RUN, "grace")

KEEP(ignore_mail_type, IGNORED, "mail-type")
KEEP(ignore_mail_user, IGNORED, "mail-user")
KEEP(ignore_qos, IGNORED, "qos")
KEEP(ignore_wckey, IGNORED, "wckey")

static int set_wrap(void *target, const char *value, struct error *error)
{
    struct batch_options *options = target;

    return options->line ? error_set(error, "it cannot be in a script")
                         : keep(options, OWN, "wrap", value);
}

static int set_output(void *options, const char *value, struct error *error)
{
    return pattern_check_batch(value, error) < 0 ? -1 : keep(options, OWN, "output", value);
}

static int set_error(void *options, const char *value, struct error *error)
{
    return pattern_check_batch(value, error) < 0 ? -1 : keep(options, OWN, "error", value);
}

/* B: is for the script alone. */
static int set_signal(void *options, const char *value, struct error *error)
{
    bool is_for_script = strncasecmp(value, "B:", 2) == 0;

    keep(options, OWN, "signal-target", is_for_script ? "B" : "");
    return keep(options, AS_RUN, "signal", value + (is_for_script ? 2 : 0));
}

static int set_gpus_per_node(void *options, const char *value, struct error *error)
{
    char *gres = xasprintf("gpu:%s", value);

    keep(options, AS_RUN, "gres", gres);
    free(gres);
    return 0;
}

static int refuse(void *options, const char *value, struct error *error)
{
    return error_set(error, "it is about one launch, so give it to 'muster run' in the script");
}

#define OF_A_LAUNCH(name, letter)                                                                  \
    {                                                                                              \
        name, letter, "[VALUE]", NULL, refuse                                                      \
    }

static const struct option_row rows[] = {
    {.help = "The job"},
    {"wrap", 0, "COMMAND", "run this shell command in place of a script", set_wrap},
    {"job-name", 'J', "NAME", "call the job so (default: the script's name)", set_name},
    {"comment", 0, "TEXT", "keep that with the job", set_comment},
    {"array", 'a', "LIST", "run it for each index: 1-99, 1-99:2, 1,5 or 1-99%4", set_array},
    {"dependency", 'd', "LIST", "wait for afterok:ID, afterany:ID, singleton, ...", set_dependency},
    {"requeue", 0, NULL, "run it again if its node is lost", set_requeue},
    {"no-requeue", 0, NULL, "do not (the default)", set_no_requeue},
    {"chdir", 'D', "DIR", "run in DIR", set_directory},
    {"export", 0, "LIST", "pass these: [ALL,]NAME[=VALUE],... or NONE", set_export},
    {"env", 0, "NAME=VALUE", "set one variable, whatever its value holds", set_variable},
    {"output", 'o', "PATTERN", "write there: %j job, %A array, %a index, %x name", set_output},
    {"error", 'e', "PATTERN", "write stderr there", set_error},
    {"append", 0, NULL, "keep what those files hold", set_append},
    {"wait", 'W', NULL, "wait for its end, and exit with its status", set_wait},
    {"parsable", 0, NULL, "print only its ID, or with -M, ID;CLUSTER", set_parsable},
    {"quiet", 'Q', NULL, "print nothing, unless with --parsable", set_quiet},
    {"ignore-directives", 0, NULL, "take no options from the script", set_no_directives},
    {.help = "What it gets (default: one core)"},
    {"ntasks", 'n', "N", "room for N ranks", set_ranks},
    {"cpus-per-task", 'c', "N", "N cores for each", set_cores},
    {"nodes", 'N', "N[-MOST]", "N nodes", set_nodes},
    {"ntasks-per-node", 0, "N", "N ranks on each, or with -n, at most N", set_ranks_per_node},
    {"ntasks-per-socket", 0, "N", "at most N ranks on a socket", set_ranks_per_socket},
    {"threads-per-core", 0, "N", "at most N hardware threads of a core", set_threads},
    {"hint", 0, "HINT", "[no]multithread, compute_bound or memory_bound", set_hint},
    {"core-kind", 0, "KIND", "any, only fast or only slow cores", set_core_kind},
    {"mem", 0, "SIZE", "so much memory on each node", set_memory},
    {"mem-per-cpu", 0, "SIZE", "or for each core", set_memory_per_core},
    {"gres", 0, "LIST", "these on each node: gpu[:TYPE]:N, mic:N", set_gres},
    {"gpus-per-node", 0, "[TYPE:]N", NULL, set_gpus_per_node},
    {"gpus-per-task", 0, "[TYPE:]N", "N GPUs for each rank", set_gpus_per_rank},
    {"network", 0, "WORDS", "windows: ip or us, sn_single, ...", set_network},
    {"reg-mem", 0, "SIZE", "so much registered memory for each rank", set_registered_memory},
    {"cpu-freq", 0, "FORM", "SPEED, GOVERNOR or LEAST-MOST[:GOVERNOR]", set_frequency},
    {"exclusive", 0, NULL, "whole nodes", set_exclusive},
    {.help = "Where and when"},
    {"clusters", 'M', "LIST", "run on the one of these, or of all, that starts it first",
     set_clusters},
    {"cluster", 0, "LIST", NULL, set_clusters},
    {"partition", 'p', "NAME", "use that partition's nodes", set_partition},
    {"reservation", 0, "NAME", "run inside that reservation", set_reservation},
    {"account", 'A', "NAME", "charge that account", set_account},
    {"hosts", 'w', "LIST", "use these nodes", set_hosts},
    {"nodelist", 0, "LIST", NULL, set_hosts},
    {"hostfile", 'F', "FILE", "use the nodes in FILE", set_hostfile},
    {"exclude", 'x', "LIST", "use none of these", set_excluded},
    {"begin", 'b', "TIME", "start no sooner, such as now+1h or 22:00", set_begin},
    {"least-loaded", 0, NULL, "prefer nodes with a low CPU load", set_least_loaded},
    {"priority", 0, "N", "start before jobs with less (default 0)", set_priority},
    {"time", 't', "LIMIT", "end after MINUTES, [D-]H:M:S, or such as 30s", set_time},
    {"signal", 0, "[B:]SIG[@SECONDS]", "warn its launches, or the script, so long before",
     set_signal},
    {"grace", 0, "SECONDS", "wait this long before SIGKILL (default 10)", set_grace},

    {"mail-type", 0, "LIST", NULL, ignore_mail_type},
    {"mail-user", 0, "ADDRESS", NULL, ignore_mail_user},
    {"qos", 'q', "NAME", NULL, ignore_qos},
    {"wckey", 0, "NAME", NULL, ignore_wckey},
    OF_A_LAUNCH("distribution", 'm'),
    OF_A_LAUNCH("cpu-bind", 0),
    OF_A_LAUNCH("mem-bind", 0),
    OF_A_LAUNCH("gpu-bind", 0),
    OF_A_LAUNCH("gpu-visibility", 0),
    OF_A_LAUNCH("thread-order", 0),
    OF_A_LAUNCH("overcommit", 'O'),
    OF_A_LAUNCH("label", 'l'),
    OF_A_LAUNCH("unbuffered", 'u'),
    OF_A_LAUNCH("stdin", 0),
    OF_A_LAUNCH("keep-going", 0),
    OF_A_LAUNCH("report", 0),
    OF_A_LAUNCH("summary", 0),
    {0},
};

static const struct option_table table = {
    "muster batch [OPTIONS] [SCRIPT [ARGS]]",
    "Queues a script, from a file or stdin. It runs on the job's first node, and its\n"
    "'muster run' launches use what the job holds. Lines '#MUSTER OPTIONS' and\n"
    "'#SBATCH OPTIONS' before its first command count too, but the command line wins.",
    rows,
};

struct batch_options *batch_options_create(void)
{
    return xcalloc(1, sizeof(struct batch_options));
}

void batch_options_destroy(struct batch_options *options)
{
    if (!options)
        return;
    for (size_t i = 0; i < options->count; i++)
        free(options->settings[i].value);
    free(options->settings);
    free(options->script);
    free(options);
}

int batch_options_parse(struct batch_options *options, int argc, char **argv, struct error *error)
{
    return options_parse(&table, argc, argv, options, error);
}

static int take_directive(void *options, int line, const struct strv *words, struct error *error)
{
    ((struct batch_options *)options)->line = line;
    int word = batch_options_parse(options, (int)words->count, words->items, error);

    if (word == OPTIONS_ANSWERED)
        return error_set(error, "--help and --version cannot be in a script");
    if (word >= 0 && (size_t)word < words->count)
        return error_set(error, "'%s' is not an option", words->items[word]);
    return word;
}

int batch_options_read(struct batch_options *options, const char *script, const char *name,
                       struct error *error)
{
    options->script = xstrdup(name);
    return script_read_directives(script, name, take_directive, options, error);
}

const char *batch_options_get(const struct batch_options *options, const char *name)
{
    for (size_t i = 0; i < options->count; i++)
        if (strcmp(options->settings[i].name, name) == 0)
            return options->settings[i].value ? options->settings[i].value : "";
    return NULL;
}

/* An error of the parser starts with the option's name. */
static void name_the_line(const struct batch_options *options, struct error *error)
{
    char *name = xstrndup(error->text, strcspn(error->text, ": "));

    for (size_t i = 0; strncmp(name, "--", 2) == 0 && i < options->count; i++)
        if (options->settings[i].line && strcmp(options->settings[i].name, name + 2) == 0)
            error_set(error, "%s:%d: %s", options->script, options->settings[i].line, error->text);
    free(name);
}

int batch_options_apply(const struct batch_options *options, struct request *request,
                        struct error *error)
{
    const struct option_table plain = {.rows = (const struct option_row[]){{0}}};
    struct strv argv = {0};
    struct strv ignored = {0};

    strv_add(&argv, "batch");
    for (size_t i = 0; i < options->count; i++) {
        const struct setting *setting = &options->settings[i];

        if (setting->use == AS_RUN)
            strv_addf(&argv, "--%s%s%s", setting->name, setting->value ? "=" : "",
                      setting->value ? setting->value : "");
        else if (setting->use == IGNORED)
            strv_addf(&ignored, "--%s", setting->name);
    }
    int result = run_options_parse_for(&plain, NULL, request, (int)argv.count, argv.items, error);
    char *names = strv_join(&ignored, ", ");

    if (result < 0)
        name_the_line(options, error);
    else if (*names)
        fprintf(stderr, "muster: warning: a pool has no use for %s\n", names);
    free(names);
    strv_release(&ignored);
    strv_release(&argv);
    return result;
}
