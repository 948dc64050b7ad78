#include "launcher/commands/run_options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <wordexp.h>

#include "alloc/card.h"
#include "alloc/hostfile.h"
#include "alloc/saved_plan.h"
#include "base/env.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/rankmap.h"
#include "launcher/commands/node_options.h"
#include "launcher/commands/pool_options.h"
#include "launcher/label.h"
#include "launcher/options.h"
#include "launcher/pattern.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/protocol.h"

#define DEFAULT_WARNING_LEAD 60

static struct part *current_part(struct request *request)
{
    return &request->parts[request->part_count - 1];
}

/* The caller's own spelling of its directory is kept: nodes may mount it by other paths.
 * Returns NULL when there is none. The caller frees the result. */
static char *make_absolute(const char *path, struct error *error)
{
    if (*path == '/')
        return xstrdup(path);
    char *here = get_current_dir_name();
    if (!here) {
        error_system(error, "cannot tell the working directory");
        return NULL;
    }
    char *whole = xasprintf("%s%s%s", here, *path ? "/" : "", path);
    free(here);
    return whole;
}

static int set_ranks(void *request, const char *value, struct error *error)
{
    return quantity_parse_int(value, 1, RANKMAP_MAX_RANKS, &current_part(request)->ranks, error);
}

static int set_cores(void *request, const char *value, struct error *error)
{
    return quantity_parse_int(value, 1, REQUEST_MAX_CORES, &current_part(request)->cores, error);
}

static int set_directory(void *request, const char *value, struct error *error)
{
    struct part *part = current_part(request);

    free(part->directory);
    return (part->directory = make_absolute(value, error)) ? 0 : -1;
}

/* Splits at commas outside quotes, which it removes. */
static void split_exports(const char *text, struct strv *items)
{
    char *item = xmalloc(strlen(text) + 1);
    size_t length = 0;

    for (char quote = 0;; text++) {
        if (*text == '\0' || (*text == ',' && !quote)) {
            if (length > 0)
                strv_adopt(items, xstrndup(item, length));
            length = 0;
        } else if (quote ? *text == quote
                         : strchr("'\"", *text) && length > 0 && item[length - 1] == '=' &&
                               strchr(text + 1, *text)) {
            quote = (char)(quote ? 0 : *text);
        } else {
            item[length++] = *text;
        }
        if (*text == '\0')
            break;
    }
    free(item);
}

static int set_export(void *request, const char *value, struct error *error)
{
    struct part *part = current_part(request);
    struct strv items = {0};

    bool all = false;
    int result = 0;

    split_exports(value, &items);
    for (size_t i = 0; result == 0 && i < items.count; i++) {
        const char *item = items.items[i];

        if (strcasecmp(item, "ALL") == 0)
            all = true;
        else if (item[0] == '=')
            result = error_set(error, "'%s' names no variable", item);
        else if (strchr(item, '='))
            env_put(&part->env, item);
        else if (strcasecmp(item, "NONE") != 0 && getenv(item))
            env_set(&part->env, item, "%s", getenv(item));
    }
    if (all || !part->has_export)
        part->clean_env = !all;
    part->has_export = true;
    strv_release(&items);
    return result;
}

static int set_variable(void *request, const char *value, struct error *error)
{
    if (*value == '=' || !strchr(value, '='))
        return error_set(error, "'%s' is not NAME=VALUE", value);
    env_put(&current_part(request)->env, value);
    return 0;
}

static int set_excluded(void *request, const char *value, struct error *error)
{
    return hostrange_expand(value, &((struct request *)request)->excluded, error);
}

static struct hosts *hosts_of(struct request *request)
{
    return request->hosts ? request->hosts : (request->hosts = hosts_create());
}

static int set_hosts(void *request, const char *value, struct error *error)
{
    return hosts_add_list(hosts_of(request), value, error);
}

static int set_hostfile(void *target, const char *value, struct error *error)
{
    struct request *request = target;
    bool names_ranks = false;
    int result = hostfile_read(hosts_of(request), value, &names_ranks, error);

    if (names_ranks)
        request->shape.distribution = LAYOUT_ARBITRARY;
    return result;
}

static int set_nodes(void *target, const char *value, struct error *error)
{
    struct shape *shape = &((struct request *)target)->shape;
    const char *dash = *value ? strchr(value + 1, '-') : NULL;
    char *least = xstrndup(value, dash ? (size_t)(dash - value) : strlen(value));
    int result = quantity_parse_int(least, 1, HOSTRANGE_MAX_NAMES, &shape->least_nodes, error);

    if (result == 0)
        result = quantity_parse_int(dash ? dash + 1 : least, shape->least_nodes,
                                    HOSTRANGE_MAX_NAMES, &shape->most_nodes, error);
    free(least);
    return result;
}

static int set_ranks_per_node(void *request, const char *value, struct error *error)
{
    return quantity_parse_int(value, 1, RANKMAP_MAX_PER_NODE,
                              &((struct request *)request)->shape.ranks_per_node, error);
}

static int distribute_over_nodes(struct shape *shape, const char *value, struct error *error)
{
    static const char *const names[] = {[LAYOUT_BLOCK] = "block",
                                        [LAYOUT_CYCLIC] = "cyclic",
                                        [LAYOUT_PLANE] = "plane=",
                                        [LAYOUT_ARBITRARY] = "arbitrary"};

    if (strcmp(value, "*") == 0)
        return 0;
    if (strncasecmp(value, names[LAYOUT_PLANE], strlen(names[LAYOUT_PLANE])) == 0) {
        shape->distribution = LAYOUT_PLANE;
        return quantity_parse_int(value + strlen(names[LAYOUT_PLANE]), 1, RANKMAP_MAX_PER_NODE,
                                  &shape->plane, error);
    }
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (strcasecmp(value, names[i]) == 0) {
            shape->distribution = (enum distribution)i;
            return 0;
        }
    }
    return error_set(error, "'%s' is none of block, cyclic, plane=N and arbitrary", value);
}

static int set_distribution(void *target, const char *value, struct error *error)
{
    struct request *request = target;
    const char *colon = strchrnul(value, ':');
    char *nodes = xstrndup(value, (size_t)(colon - value));
    int result = distribute_over_nodes(&request->shape, nodes, error);

    free(nodes);
    if (result == 0 && *colon && strcmp(colon + 1, "*") != 0 &&
        request_add_wish(request, "socket-distribution", colon + 1, error) < 0)
        return error_set(error, "'%s' is none of block, cyclic and fcyclic", colon + 1);
    return result;
}

static int set_spare_nodes(void *request, const char *value, struct error *error)
{
    return quantity_parse_int(value, 0, HOSTRANGE_MAX_NAMES,
                              &((struct request *)request)->spare_nodes, error);
}

static int set_rsh(void *target, const char *value, struct error *error)
{
    struct request *request = target;
    wordexp_t words;

    strv_release(&request->rsh);
    if (access(value, X_OK) == 0 && strchr(value, '/')) {
        strv_add(&request->rsh, value);
    } else if (wordexp(value, &words, WRDE_NOCMD) == 0) {
        strv_add_all(&request->rsh, words.we_wordv);
        wordfree(&words);
    }
    return request->rsh.count > 0
               ? 0
               : error_set(error, "'%s' is not a simple command with arguments", value);
}

static int set_node_timeout(void *target, const char *value, struct error *error)
{
    struct request *request = target;

    if (quantity_parse_seconds(value, &request->node_timeout, error) < 0)
        return -1;
    return request->node_timeout >= 1 ? 0 : error_set(error, "it must be at least 1 s");
}

static int set_stage(void *target, const char *value, struct error *error)
{
    struct request *request = target;

    request->stage = true;
    strv_split(&request->stage_files, value, ",");
    return 0;
}

static int set_stdin(void *target, const char *value, struct error *error)
{
    struct request *request = target;

    if (strcasecmp(value, "all") == 0 || strcasecmp(value, "none") == 0)
        request->stdin_rank = strcasecmp(value, "all") == 0 ? STDIN_ALL : STDIN_NONE;
    else if (quantity_parse_int(value, 0, RANKMAP_MAX_RANKS, &request->stdin_rank, error) < 0)
        return error_set(error, "'%s' is not all, none or a rank", value);
    return 0;
}

static int set_stdout(void *target, const char *value, struct error *error)
{
    struct request *request = target;

    if (strcasecmp(value, "all") == 0 || strcasecmp(value, "ordered") == 0)
        request->stdout_rank = strcasecmp(value, "all") == 0 ? STDOUT_ALL : STDOUT_ORDERED;
    else if (quantity_parse_int(value, 0, RANKMAP_MAX_RANKS, &request->stdout_rank, error) < 0)
        return error_set(error, "'%s' is not all, ordered or a rank", value);
    return 0;
}

OPTION_TEXT(keep_label, request, label)

static int set_label_format(void *request, const char *value, struct error *error)
{
    return label_check(value, error) < 0 ? -1 : keep_label(request, value, error);
}

static int set_label(void *request, const char *value, struct error *error)
{
    return ((struct request *)request)->label ? 0 : keep_label(request, LABEL_USUAL, error);
}

/* The pattern is made absolute here, where a % in the directory's own name is no field. */
static int set_pattern(char **pattern, const char *value, struct error *error)
{
    struct buffer whole = {0};
    char *here = *value == '/' ? xstrdup("") : make_absolute("", error);

    if (!here || pattern_check(value, error) < 0) {
        free(here);
        return -1;
    }
    for (const char *at = here; *at; at++)
        buffer_append(&whole, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    buffer_printf(&whole, "%s%s", *here ? "/" : "", value);
    free(here);
    free(*pattern);
    *pattern = buffer_take(&whole);
    return 0;
}

static int set_output(void *request, const char *value, struct error *error)
{
    return set_pattern(&((struct request *)request)->output, value, error);
}

static int set_error(void *request, const char *value, struct error *error)
{
    return set_pattern(&((struct request *)request)->error, value, error);
}

static int set_time(void *request, const char *value, struct error *error)
{
    return quantity_parse_time_limit(value, &((struct request *)request)->time_limit, error);
}

static int set_signal(void *target, const char *value, struct error *error)
{
    struct request *request = target;
    const char *at = strchr(value, '@');
    char *name = xstrndup(value, strcspn(value, "@"));
    int result = quantity_parse_signal(name, &request->warning_signal, error);

    free(name);
    request->warning_lead = DEFAULT_WARNING_LEAD;
    return result == 0 && at ? quantity_parse_seconds(at + 1, &request->warning_lead, error)
                             : result;
}

static int set_grace(void *request, const char *value, struct error *error)
{
    return quantity_parse_seconds(value, &((struct request *)request)->grace, error);
}

static int set_last_wait(void *request, const char *value, struct error *error)
{
    return quantity_parse_seconds(value, &((struct request *)request)->last_wait, error);
}

static int set_watchdog(void *request, const char *value, struct error *error)
{
    return quantity_parse_seconds(value, &((struct request *)request)->watchdog, error);
}

static int set_convention(void *request, const char *value, struct error *error)
{
    enum convention convention = CONVENTION_MUSTER;
    int result = convention_parse(value, &convention, error);

    ((struct request *)request)->convention = (int)convention;
    return result;
}

OPTION_TEXT(set_hosts_record, request, hosts_record)
OPTION_SWITCH(set_append, request, append, true)
OPTION_SWITCH(set_fold, request, fold, true)
OPTION_SWITCH(set_ends_at_failure, request, ends_at_failure, true)
OPTION_SWITCH(set_unbuffered, request, unbuffered, true)
OPTION_SWITCH(set_pty, request, pty, true)
OPTION_SWITCH(set_keep_going, request, keep_going, true)
OPTION_SWITCH(set_no_tune, request, tune, false)
OPTION_SWITCH(set_verbose, request, verbose, true)

static const struct option_row part_rows[] = {
    {.help = "For each program"},
    {"ntasks", 'n', "N", "run N ranks", set_ranks},
    {"cpus-per-task", 'c', "N", "give each N cores", set_cores},
    {"chdir", 'D', "DIR", "run in DIR", set_directory},
    {"export", 0, "LIST", "pass these: [ALL,]NAME[=VALUE],... or NONE", set_export},
    {"env", 0, "NAME=VALUE", "set one variable, whatever its value holds", set_variable},
    {0},
};

static const struct option_row first_rows[] = {
    {.help = "Nodes"},
    {"hosts", 'w', "LIST", "use these: [USER@]NAME[:SLOTS], such as n[1-4]", set_hosts},
    {"nodelist", 0, "LIST", NULL, set_hosts},
    {"hostfile", 'F', "FILE", "use the hosts in FILE", set_hostfile},
    {"exclude", 'x', "LIST", "use none of these", set_excluded},
    {"save-hosts", 0, "FILE", "write each rank's host there", set_hosts_record},
    {"nodes", 'N', "N[-MOST]", "use N nodes", set_nodes},
    {"ntasks-per-node", 0, "N", "run N ranks on each, or with -n, at most N", set_ranks_per_node},
    {"distribution", 'm', "HOW[:HOW]", "block, cyclic, plane=N or arbitrary; then sockets",
     set_distribution},
    {"spare-nodes", 0, "N", "start without up to N hosts that fail", set_spare_nodes},
    {"rsh", 0, "COMMAND", "reach hosts with this instead of ssh", set_rsh},
    {"node-timeout", 0, "SECONDS", "give up on a silent node (default 300)", set_node_timeout},
    {"stage", 0, "[FILES]", "send the program and FILES to the nodes", set_stage},

    {0},
};

static const struct option_row last_rows[] = {
    {.help = "Input and output"},
    {"stdin", 0, "WHO", "all, none or a rank (default 0)", set_stdin},
    {"stdout", 0, "WHO", "all, a rank, or ordered: rank after rank", set_stdout},
    {"output", 'o', "PATTERN", "write to files: %j job, %t rank, %N node", set_output},
    {"error", 'e', "PATTERN", "the same for stderr", set_error},
    {"append", 0, NULL, "keep what those files hold", set_append},
    {"label", 'l', NULL, "put the rank in front of each line", set_label},
    {"label-format", 0, "FORMAT", "the same in this form: %t rank, %s stream", set_label_format},
    {"fold", 0, NULL, "print a line that many ranks write once", set_fold},
    {"unbuffered", 'u', NULL, "do not wait for the end of a line", set_unbuffered},
    {"pty", 0, NULL, "give the rank that reads stdin a terminal", set_pty},
    {.help = "Ending"},
    {"time", 't', "LIMIT", "end after MINUTES, [D-]H:M:S, or such as 30s", set_time},
    {"signal", 0, "SIG[@SECONDS]", "warn so long before that (default 60)", set_signal},
    {"watchdog", 0, "SECONDS", "end it, with its stacks, after so much silence", set_watchdog},
    {"wait", 'W', "SECONDS", "end it so long after its first rank has ended", set_last_wait},
    {"grace", 0, "SECONDS", "wait this long before SIGKILL (default 10)", set_grace},
    {"keep-going", 0, NULL, "let the other ranks run on when one fails", set_keep_going},
    {"conventions", 0, "NAME", "statuses and variables of srun, openmpi, hydra or poe",
     set_convention},
    {"kill-on-bad-exit", 'K', NULL, "end at the first failure under those too",
     set_ends_at_failure},
    {.help = "MPI libraries"},
    {"no-tune", 0, NULL, "do not shorten their start-up", set_no_tune},
    {"verbose", 'v', NULL, "show what they were told", set_verbose},
    {0},
};

static const struct option_table table = {
    "muster run [OPTIONS] PROGRAM [ARGS] [: [OPTIONS] PROGRAM [ARGS]]...",
    "Launches a job. Options end at the program's name. A lone : starts another\n"
    "program in the same job; write ':' as '\\:' to pass it as an argument.",
    (const struct option_row[]){{0}},
};

/* A word of backslashes and then a colon loses one backslash. */
static void add_argument(struct part *part, const char *word)
{
    size_t backslashes = strspn(word, "\\");

    strv_add(&part->argv, word + (backslashes > 0 && strcmp(word + backslashes, ":") == 0));
}

/* argv[0] is the command's name or a colon. Returns how many words the part has, with that one. */
static int parse_part(const struct option_table *command, void *target, struct request *request,
                      int argc, char **argv, struct error *error)
{
    struct part *part = request_add_part(request);
    struct request *whole = request->part_count == 1 ? request : NULL;
    const struct option_group groups[] = {{command->rows, target},
                                          {part_rows, request},
                                          {first_rows, whole},
                                          {node_option_rows, whole},
                                          {pool_option_rows, whole},
                                          {last_rows, whole},
                                          {0}};
    int word = options_parse_groups(command, groups, argc, argv, error);

    if (word < 0)
        return word;
    for (; word < argc && strcmp(argv[word], ":") != 0; word++)
        add_argument(part, argv[word]);
    if (part->argv.count == 0 && command == &table)
        return error_set(error,
                         request->part_count > 1
                             ? "no program follows ':'; to pass a colon to the program, write '\\:'"
                             : "no program to run");
    if (!part->directory && !(part->directory = make_absolute("", error)))
        return -1;
    return word;
}

static void default_to_variable(char **text, const char *name)
{
    if (!*text && getenv(name))
        *text = xstrdup(getenv(name));
}

static void complete_for_cards(struct request *request)
{
    default_to_variable(&request->card_prefix, "I_MPI_MIC_PREFIX");
    default_to_variable(&request->card_postfix, "I_MPI_MIC_POSTFIX");
    for (size_t i = 0; request->stage && (request->card_prefix || request->card_postfix) &&
                       i < request->part_count;
         i++) {
        char *program = request->parts[i].argv.count
                            ? card_program(request, request->parts[i].argv.items[0])
                            : NULL;

        if (program && access(program, F_OK) == 0)
            strv_add(&request->stage_files, program);
        free(program);
    }
}

int run_options_complete(struct request *request, struct error *error)
{
    const char *rsh = getenv("MUSTER_RSH");
    const char *fanout = getenv("MUSTER_FANOUT");

    for (struct part *part = request->parts; part < request->parts + request->part_count; part++) {
        if (request->part_count > 1 && !part->ranks)
            part->ranks = 1;
        if ((request->shape.ranks += part->ranks) > RANKMAP_MAX_RANKS)
            return error_set(error, "the job has more than %d ranks", RANKMAP_MAX_RANKS);
    }
    if (request->plan && saved_plan_read(request, request->plan, error) < 0)
        return error_set(error, "--plan: %s", error->text);
    if (request->within)
        setenv(POOL_JOB_VARIABLE, request->within, 1);
    if (request->clusters && clusters_choose(request->clusters, error) < 0)
        return error_set(error, "--clusters: %s", error->text);
    complete_for_cards(request);
    if (request->rsh.count == 0 && rsh && *rsh && set_rsh(request, rsh, error) < 0)
        return error_set(error, "MUSTER_RSH: %s", error->text);
    if (fanout && *fanout && quantity_parse_int(fanout, 2, 1024, &request->fanout, error) < 0)
        return error_set(error, "MUSTER_FANOUT: %s", error->text);
    if (request->pty &&
        (request->stdin_rank < 0 || request->output || request->error || request->label))
        return error_set(error, "--pty joins one rank to the terminal, so it cannot go with -o, "
                                "-e, -l, or --stdin all or none");
    if ((request->fold || request->stdout_rank != STDOUT_ALL) &&
        pattern_is_per_node(request->output))
        return error_set(error, "--fold and --stdout cannot go with a file for each rank or node");
    if (request->fold &&
        (request->stdout_rank == STDOUT_ORDERED || request->unbuffered || request->pty))
        return error_set(error, "--fold cannot go with --stdout ordered, -u or --pty");
    if (request->keep_going && request->ends_at_failure)
        return error_set(error, "--keep-going cannot go with --kill-on-bad-exit");
    if (request->output && !request->error)
        request->error = xstrdup(request->output);
    request->tells_first_end = request->last_wait > 0;
    request->terminal = !request->output && isatty(STDOUT_FILENO);
    return 0;
}

int run_options_parse_for(const struct option_table *command, void *target, struct request *request,
                          int argc, char **argv, struct error *error)
{
    for (int at = 0, words; at < argc; at += words)
        if ((words = parse_part(command, target, request, argc - at, argv + at, error)) < 0)
            return words;
    return run_options_complete(request, error);
}

int run_options_parse(struct request *request, int argc, char **argv, struct error *error)
{
    return run_options_parse_for(&table, NULL, request, argc, argv, error);
}

void run_options_lend(struct option_row *rows)
{
    const struct option_row *const own[] = {part_rows, first_rows, node_option_rows,
                                            pool_option_rows, last_rows};

    for (; rows->name || rows->help; rows++)
        for (size_t i = 0; rows->name && i < LENGTH(own); i++)
            for (const struct option_row *row = own[i]; row->name || row->help; row++)
                if (row->name && strcmp(row->name, rows->name) == 0)
                    rows->apply = row->apply;
}

bool run_options_is_for_each_program(const char *name)
{
    for (const struct option_row *row = part_rows + 1; row->name; row++)
        if (strcmp(row->name, name) == 0)
            return true;
    return false;
}
