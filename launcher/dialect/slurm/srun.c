/* muster srun */

#include <ctype.h>
#include <pwd.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/hostrange.h"
#include "base/quantity.h"
#include "base/wire.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/slurm/components.h"
#include "launcher/dialect/slurm/counts.h"
#include "launcher/dialect/slurm/id.h"
#include "launcher/dialect/slurm/order.h"
#include "launcher/pool/protocol.h"
#include "rdma/interfaces.h"

struct srun {
    struct order order;
    bool is_multi_prog;
    bool has_input;
    int first_node; /* from 1, or 0 */
};

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static int set_input(void *target, const struct phrase *phrase, char *const *values,
                     struct error *error)
{
    struct srun *srun = target;
    bool is_who = is_number(values[0]) || strcasecmp(values[0], "all") == 0 ||
                  strcasecmp(values[0], "none") == 0;

    if (!is_who && strchr(values[0], '%'))
        return error_set(error, "a file for each task is not supported; redirect it in a wrapper");
    srun->has_input = true;
    line_set(srun->order.line, "stdin", is_who ? values[0] : "all");
    if (!is_who)
        line_redirect(srun->order.line, values[0]);
    return 0;
}

static int set_output(void *target, const struct phrase *phrase, char *const *values,
                      struct error *error)
{
    struct line *line = ((struct srun *)target)->order.line;

    line_unset(line, phrase->detail);
    if (is_number(values[0]) && strcmp(phrase->detail, "error") == 0)
        return error_set(error, "the errors of all tasks are shown");
    if (is_number(values[0]))
        line_set(line, "stdout", values[0]);
    else if (strcasecmp(values[0], "all") != 0)
        line_set(line, phrase->detail,
                 strcasecmp(values[0], "none") == 0 ? "/dev/null" : values[0]);
    return 0;
}

static int set_kill(void *target, const struct phrase *phrase, char *const *values,
                    struct error *error)
{
    struct line *line = ((struct srun *)target)->order.line;

    if (values[0] && strcmp(values[0], "0") == 0)
        line_unset(line, "kill-on-bad-exit");
    else
        line_set(line, "kill-on-bad-exit", NULL);
    return 0;
}

static int set_multi_prog(void *srun, const struct phrase *phrase, char *const *values,
                          struct error *error)
{
    ((struct srun *)srun)->is_multi_prog = true;
    return 0;
}

static int set_relative(void *target, const struct phrase *phrase, char *const *values,
                        struct error *error)
{
    struct srun *srun = target;
    int result = quantity_parse_int(values[0], 0, HOSTRANGE_MAX_NAMES, &srun->first_node, error);

    srun->first_node++;
    return result;
}

static int set_job(void *srun, const struct phrase *phrase, char *const *values,
                   struct error *error)
{
    const char *present = getenv("SLURM_JOB_ID");
    char *id = slurm_id_to_pool(values[0]);

    if (!present || strcmp(present, values[0]) != 0)
        line_set(((struct srun *)srun)->order.line, "jobid", id);
    free(id);
    return 0;
}

static int check_mpi(void *srun, const struct phrase *phrase, char *const *values,
                     struct error *error)
{
    if (strcmp(values[0], "list") == 0) {
        puts("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix");
        return OPTIONS_ANSWERED;
    }
    return strcmp(values[0], "none") == 0 || strcmp(values[0], "openmpi") == 0 ||
                   strncmp(values[0], "pmi", strlen("pmi")) == 0
               ? 0
               : error_set(error, "'%s' is not supported; ranks get PMIx, PMI-1 and PMI-2",
                           values[0]);
}

static int set_broadcast(void *srun, const struct phrase *phrase, char *const *values,
                         struct error *error)
{
    line_set(((struct srun *)srun)->order.line, "stage", NULL);
    return values[0] ? error_set(error, "it takes no place here; the program goes under TMPDIR")
                     : 0;
}

static const struct phrase own_phrases[] = {
    {.help = "The launch"},
    {"--cpu-bind", "HOW", "none, cores, map_cpu:LIST, verbose, ...", phrase_copy, "cpu-bind",
     "*CPU_BIND"},
    {"-c --cpus-per-task", "N", "cores for each task", phrase_copy, "cpus-per-task",
     "SRUN_CPUS_PER_TASK"},
    {"--export", "LIST", "pass these: [ALL,]NAME[=VALUE],... or NONE", phrase_copy, "export",
     "SLURM_EXPORT_ENV SRUN_EXPORT_ENV"},
    {"--multi-prog", NULL, "read each task's program from a file", set_multi_prog},
    {"--mpi", "TYPE", "none, pmi2 or pmix, which are all served", check_mpi, NULL, "*MPI_TYPE"},
    {"--bcast", "[]", "send the program to the nodes", set_broadcast},
    {"--jobid", "ID", "run inside that job", set_job},
    {"--overlap", NULL, "share the job's cores with other steps", phrase_set, "overlap",
     "*OVERLAP"},
    {"--whole", NULL, "take all that the job has on each node", phrase_set, "exclusive", "*WHOLE"},
    {"-r --relative", "N", "begin at that node of the job", set_relative},
    {"-I --immediate", "[SECONDS]", "wait no longer for resources", phrase_copy, "immediate",
     "*IMMEDIATE"},
    {"-K --kill-on-bad-exit", "[0|1]", "end all tasks when one fails", set_kill, NULL,
     "*KILL_BAD_EXIT"},
    {"-W --wait", "SECONDS", "end them so long after the first", phrase_copy, "wait", "*WAIT"},
    {"-i --input", "WHO|FILE", "all, none, a task, or a file for all", set_input, NULL,
     "SLURM_STDINMODE SRUN_INPUT"},
    {"-o --output", "PATTERN", "files, none, or one task's alone", set_output, "output",
     "SLURM_STDOUTMODE SRUN_OUTPUT"},
    {"-e --error", "PATTERN", "files for stderr", set_output, "error",
     "SLURM_STDERRMODE SRUN_ERROR"},
    {"-l --label", NULL, "put the task in front of each line", phrase_set, "label", "*LABELIO"},
    {"-u --unbuffered", NULL, "do not wait for the end of a line", phrase_set, "unbuffered",
     "*UNBUFFEREDIO"},
    {"--pty", NULL, "give task 0 a terminal", phrase_set, "pty"},
    {"--compress", "[TYPE]", NULL, phrase_ignore},
    {"-X --disable-status", NULL, NULL, phrase_ignore},
    {"--exact", NULL, NULL, phrase_ignore},
    {"--msg-timeout", "SECONDS", NULL, phrase_ignore},
    {"--quit-on-interrupt", NULL, NULL, phrase_ignore},
    {"--resv-ports", "[N]", NULL, phrase_ignore},
    {"--slurmd-debug", "LEVEL", NULL, phrase_ignore},
    {"-T --threads", "N", NULL, phrase_ignore},
    {"--het-group --pack-group", NULL, "a job has one allocation; give components -w",
     phrase_refuse},
    {"--accel-bind", NULL, "use --gpu-bind", phrase_refuse},
    {"-E --preserve-env", NULL, "the variables always describe the step", phrase_refuse},
    {"-Z --no-allocate", NULL, "set MUSTER_POOL=none, and use -w", phrase_refuse},
    {"--send-libs --bcast-exclude", NULL, "'muster run --stage' sends more files", phrase_refuse},
    {0},
};

/* Slurm's --exclusive means cores of its own to a step, which it has anyway. */
static const struct phrase step_phrases[] = {
    {"--exclusive", "[user]", NULL, phrase_ignore},
    {"-p --partition", "NAME", NULL, phrase_ignore},
    {"--reservation", "NAME", NULL, phrase_ignore},
    {0},
};

static const struct phrase *const tables[] = {step_phrases, own_phrases, order_phrases, NULL};

static const struct phrasebook step_book = {
    "srun",
    "muster srun [OPTIONS] PROGRAM [ARGS] [: [OPTIONS] PROGRAM [ARGS]]...",
    "Launches a job, or a step of the job around it, from srun's options.",
    PHRASES_GETOPT,
    tables,
    1,
};

/* The hosts of the job around this launch, or NULL. */
static const char *allocated_hosts(void)
{
    if (getenv("MUSTER_RANK"))
        return NULL;
    return getenv(getenv(POOL_JOB_VARIABLE) ? "MUSTER_NODELIST" : "SLURM_JOB_NODELIST");
}

static int variable_count(const char *name)
{
    int count = 0;

    if (getenv(name))
        quantity_parse_int(getenv(name), 1, HOSTRANGE_MAX_NAMES * 16, &count, &(struct error){0});
    return count;
}

static int choose_relative(const struct srun *srun, struct error *error)
{
    size_t first = (size_t)srun->first_node - 1;
    struct strv all = {0};
    int result = allocated_hosts() ? hostrange_expand(allocated_hosts(), &all, error) : 0;
    size_t count = (size_t)counts_get(&srun->order, "nodes");

    if (result == 0 && first + MAX(count, 1) > all.count)
        result = error_set(error, "--relative: the allocation has %zu nodes", all.count);
    if (result == 0) {
        char *list = hostrange_compress(
            &(struct strv){all.items + first, count ? count : all.count - first});

        line_set(srun->order.line, "hosts", list);
        free(list);
    }
    strv_release(&all);
    return result;
}

/* What the command line leaves open comes from the variables. Where they still say what a pool's
 * job has, the pool knows its shape better. */
static void inherit_shape(const struct order *order)
{
    struct line *line = order->line;
    bool has_nodes = line_get(line, "nodes") || line_get(line, "hosts");
    bool has_ranks = line_get(line, "ntasks") || line_get(line, "ntasks-per-node") || order->gpus ||
                     order->ranks_per_gpu;
    int ranks = variable_count("SLURM_NTASKS");
    int nodes = variable_count("SLURM_NNODES");

    if (!has_nodes && !has_ranks && !line_get(line, "exclude") && getenv(POOL_JOB_VARIABLE) &&
        (!ranks || ranks == variable_count("MUSTER_NTASKS")) &&
        (!nodes || nodes == variable_count("MUSTER_NNODES")))
        return;
    if (!has_ranks && has_nodes && variable_count("SLURM_NTASKS_PER_NODE"))
        line_setf(line, "ntasks-per-node", "%d", variable_count("SLURM_NTASKS_PER_NODE"));
    else if (!has_ranks && ranks)
        line_setf(line, "ntasks", "%d", ranks);
    if (has_nodes || !nodes || line_get(line, "exclude"))
        return;
    ranks = counts_get(order, "ntasks");
    if (!ranks || ranks >= nodes || !getenv(POOL_JOB_VARIABLE))
        line_setf(line, "nodes", "%d", ranks ? MIN(ranks, nodes) : nodes);
}

static void append_field(struct buffer *pattern, const char *field, size_t digits,
                         const char *value)
{
    int width = digits > 0 && is_number(value) ? (int)strtol(field + 1, NULL, 10) : 0;

    for (int i = (int)strlen(value); i < MIN(width, 10); i++)
        buffer_append(pattern, "0", 1);
    for (; *value; value++)
        buffer_append(pattern, *value == '%' ? "%%" : value, *value == '%' ? 2 : 1);
}

static const char *field_value(char letter, const char *name)
{
    const struct passwd *user = letter == 'u' ? getpwuid(geteuid()) : NULL;

    switch (letter) {
    case 'A':
        return getenv(getenv("SLURM_ARRAY_JOB_ID") ? "SLURM_ARRAY_JOB_ID" : "SLURM_JOB_ID");
    case 'a':
        return getenv("SLURM_ARRAY_TASK_ID") ? getenv("SLURM_ARRAY_TASK_ID") : "0";
    case 'j':
        return getenv("SLURM_JOB_ID");
    case 'x':
        return getenv("SLURM_JOB_NAME") ? getenv("SLURM_JOB_NAME") : name;
    default:
        return user ? user->pw_name : NULL;
    }
}

/* Fills in the fields that are known before the launch. */
static void prepare_pattern(struct line *line, const char *option, const char *name)
{
    struct buffer pattern = {0};

    for (const char *at = line_get(line, option); at && *at; at++) {
        size_t digits = strspn(at + 1, "0123456789");
        const char *value = *at == '%' ? field_value(at[1 + digits], name) : NULL;
        size_t length = *at == '%' && at[1 + digits] ? 2 + digits : 1;

        if (value)
            append_field(&pattern, at, digits, value);
        else if (length > 1 && at[1 + digits] == 'A')
            buffer_printf(&pattern, "%%j");
        else
            buffer_append(&pattern, at, length);
        at += length - 1;
    }
    if (pattern.size > 0)
        line_set(line, option, pattern.data);
    buffer_release(&pattern);
}

static int settle_component(struct srun *srun, bool is_alone, struct error *error)
{
    struct line *line = srun->order.line;
    const char *layout = line_get(line, "distribution");

    if (srun->first_node && choose_relative(srun, error) < 0)
        return -1;
    srun->first_node = 0;
    if (layout && strcasecmp(layout, "arbitrary") == 0 && !line_get(line, "hosts") &&
        getenv("SLURM_HOSTFILE"))
        line_set(line, "hostfile", getenv("SLURM_HOSTFILE"));
    else if (is_alone && !line_get(line, "jobid") && !getenv("MUSTER_RANK") &&
             !(layout && strcasecmp(layout, "arbitrary") == 0))
        inherit_shape(&srun->order);
    return counts_settle(&srun->order, error);
}

static void export_own_address(struct line *line)
{
    json_t *interfaces = interfaces_list();
    const char *address = wire_name(json_array_get(interfaces, 0), "address");

    line_export(line, "SLURM_LAUNCH_NODE_IPADDR", *address ? address : "127.0.0.1", true);
    json_decref(interfaces);
}

static void complete(const struct srun *srun, const char *program)
{
    struct line *line = srun->order.line;
    const char *name = line_get(line, "job-name") ? line_get(line, "job-name") : basename(program);

    prepare_pattern(line, "output", name);
    prepare_pattern(line, "error", name);
    if ((allocated_hosts() || getenv(POOL_JOB_VARIABLE) || getenv("MUSTER_RANK")) &&
        !line_get(line, "jobid"))
        line_unset(line, "clusters"); /* it counts only for a new job */
    if (!srun->has_input && !line_get(line, "pty"))
        line_set(line, "stdin", "all");
    if (line_get(line, "job-name") || !(getenv("SLURM_JOB_NAME") || getenv("MUSTER_JOB_NAME")))
        line_export(line, "SLURM_JOB_NAME", name, true);
    /* The task that calls holds cores, for which its step would wait for ever. */
    if (getenv("MUSTER_RANK") && getenv(POOL_JOB_VARIABLE))
        line_set(line, "overlap", NULL);
    export_own_address(line);
}

static int read_components(const struct phrasebook *book, struct srun *srun,
                           struct components *components, char **words, struct error *error)
{
    static const char *const prefixes[] = {"SLURM_", NULL};

    if (phrasebook_read_variables(book, prefixes, srun, error) < 0)
        return -1;
    for (bool is_first = true;; is_first = false) {
        int options = phrasebook_parse(book, words, srun, error);
        size_t count = 0;

        if (options < 0)
            return options;
        words += options;
        while (words[count] && strcmp(words[count], ":") != 0)
            count++;
        if (settle_component(srun, is_first && !words[count], error) < 0)
            return -1;
        if (is_first)
            order_export(&srun->order);
        if (components_add(components, words, count, error) < 0)
            return -1;
        if (!words[count]) {
            complete(srun, count ? words[0] : "");
            return 0;
        }
        words += count + 1;
    }
}

int command_srun(int argc, char **argv)
{
    struct srun srun = {{line_create("run", "srun"), .is_launch = true}};
    struct components *components = components_create(srun.order.line);
    struct phrasebook book = step_book;
    struct error error;

    book.tables += !allocated_hosts();
    int result = read_components(&book, &srun, components, argv + 1, &error);
    if (result == 0)
        result = srun.is_multi_prog ? components_join_from_file(components, &error)
                                    : components_join(components, allocated_hosts(), &error);
    int status = result < 0 ? phrasebook_status(&book, result, &error) : line_run(srun.order.line);
    components_destroy(components);
    order_release(&srun.order);
    return status;
}
