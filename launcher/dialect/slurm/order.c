#include "launcher/dialect/slurm/order.h"

#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/rankmap.h"
#include "base/size.h"
#include "launcher/dialect/links.h"
#include "launcher/dialect/slurm/counts.h"
#include "launcher/dialect/slurm/id.h"
#include "launcher/pool/surroundings.h"

enum {
    MAX_NICE = 1000000,
    USUAL_NICE = 100
};

static int print_version(void *target, const struct phrase *phrase, char *const *values,
                         struct error *error)
{
    puts(SLURM_VERSION_LINE);
    return OPTIONS_ANSWERED;
}

/* A value with a slash names a file of hosts. */
static int set_hosts(void *target, const struct phrase *phrase, char *const *values,
                     struct error *error)
{
    struct order *order = target;
    struct strv lines = {0};

    if (!strchr(values[0], '/') && !strstr(phrase->names, "--nodefile"))
        return phrase_copy(target, phrase, values, error);
    int result = file_read_lines(values[0], &lines, error);
    for (size_t i = 0; i < lines.count; i++)
        lines.items[i][strcspn(lines.items[i], "#")] = '\0';
    char *list = strv_join(&lines, ",");
    line_set(order->line, phrase->detail, list);
    free(list);
    strv_release(&lines);
    return result;
}

/* The two replace each other, and 0 is all of a node's. */
static int set_memory(void *target, const struct phrase *phrase, char *const *values,
                      struct error *error)
{
    struct order *order = target;

    line_unset(order->line, "mem");
    line_unset(order->line, "mem-per-cpu");
    order->memory_per_gpu = 0;
    if (!phrase->detail)
        return size_parse(values[0], SIZE_MIB, &order->memory_per_gpu, error);
    if (values[0][0] != '0' || strpbrk(values[0], "123456789"))
        line_set(order->line, phrase->detail, values[0]);
    return 0;
}

static int set_gres(void *target, const struct phrase *phrase, char *const *values,
                    struct error *error)
{
    struct order *order = target;
    const char *count = strrchr(values[0], ':') ? strrchr(values[0], ':') + 1 : values[0];

    if (strcasecmp(values[0], "none") == 0 || (strcmp(count, "0") == 0 && !strchr(values[0], ',')))
        line_unset(order->line, "gres");
    else
        line_setf(order->line, "gres", "%s%s", phrase->detail, values[0]);
    return 0;
}

static int set_gpus(void *target, const struct phrase *phrase, char *const *values,
                    struct error *error)
{
    struct order *order = target;
    const char *count = strrchr(values[0], ':') ? strrchr(values[0], ':') + 1 : values[0];

    free(order->gpu_type);
    order->gpu_type = xstrndup(values[0], (size_t)(count - values[0]));
    return quantity_parse_int(count, 0, RANKMAP_MAX_RANKS, &order->gpus, error);
}

static int set_ranks_per_gpu(void *order, const struct phrase *phrase, char *const *values,
                             struct error *error)
{
    return quantity_parse_int(values[0], 1, 1024, &((struct order *)order)->ranks_per_gpu, error);
}

static int set_cores_per_gpu(void *order, const struct phrase *phrase, char *const *values,
                             struct error *error)
{
    return quantity_parse_int(values[0], 1, 1024, &((struct order *)order)->cores_per_gpu, error);
}

static int set_fewest_nodes(void *order, const struct phrase *phrase, char *const *values,
                            struct error *error)
{
    ((struct order *)order)->wants_fewest_nodes = true;
    return 0;
}

static int set_ranks_per_core(void *order, const struct phrase *phrase, char *const *values,
                              struct error *error)
{
    int ranks;

    if (quantity_parse_int(values[0], 1, RANKMAP_MAX_PER_NODE, &ranks, error) < 0)
        return -1;
    if (ranks > 1) {
        line_set(((struct order *)order)->line, "hint", "multithread");
        line_set(((struct order *)order)->line, "threads-per-core", values[0]);
    }
    return 0;
}

static int set_nice(void *order, const struct phrase *phrase, char *const *values,
                    struct error *error)
{
    int nice = USUAL_NICE;

    if (values[0] && quantity_parse_int(values[0], -MAX_NICE, MAX_NICE, &nice, error) < 0)
        return -1;
    line_setf(((struct order *)order)->line, "priority", "%d", -nice);
    return 0;
}

static int set_exclusive(void *order, const struct phrase *phrase, char *const *values,
                         struct error *error)
{
    line_set(((struct order *)order)->line, "exclusive", NULL);
    return 0;
}

/* R: is about reservations, into which no job runs here. */
static int set_signal(void *order, const struct phrase *phrase, char *const *values,
                      struct error *error)
{
    size_t flags = strspn(values[0], "BRbr");

    flags = values[0][flags] == ':' ? flags + 1 : 0;
    line_setf(((struct order *)order)->line, "signal", "%s%s",
              strcspn(values[0], "Bb") < flags ? "B:" : "", values[0] + flags);
    return 0;
}

/* What concerns launches alone reaches a job's sruns in a variable, which is the first of the
 * row's. */
static int pass_to_launches(void *target, const struct phrase *phrase, char *const *values,
                            struct error *error)
{
    const struct order *order = target;
    char *name = xstrndup(phrase->variable, strcspn(phrase->variable, " "));

    if (order->is_launch)
        line_set(order->line, phrase->detail, values[0]);
    else
        line_export(order->line, name, values[0] ? values[0] : "1", true);
    free(name);
    return 0;
}

static int set_overcommit(void *order, const struct phrase *phrase, char *const *values,
                          struct error *error)
{
    ((struct order *)order)->overcommits = true;
    return pass_to_launches(order, phrase, values, error);
}

/* Hardware threads of a core always go together, and nodes are filled evenly. */
static int set_distribution(void *order, const struct phrase *phrase, char *const *values,
                            struct error *error)
{
    char *levels = xstrndup(values[0], strcspn(values[0], ","));
    const char *packing = values[0] + strlen(levels);
    char *third = strchr(levels, ':') ? strchr(strchr(levels, ':') + 1, ':') : NULL;
    int result = 0;

    if (*packing && strcasecmp(packing, ",NoPack") != 0)
        result = error_set(error, "'%s' is not supported; use --ntasks-per-node", packing + 1);
    else if (third && strcasecmp(third, ":fcyclic") == 0)
        result = error_set(error, "fcyclic is not supported as the third level");
    if (third)
        *third = '\0';
    if (result == 0)
        result = pass_to_launches(order, phrase, (char *[]){levels, NULL}, error);
    free(levels);
    return result;
}

static int set_open_mode(void *order, const struct phrase *phrase, char *const *values,
                         struct error *error)
{
    if (strchr("aA", values[0][0]) && values[0][0])
        line_set(((struct order *)order)->line, "append", NULL);
    else if (strchr("tT", values[0][0]) && values[0][0])
        line_unset(((struct order *)order)->line, "append");
    else
        return error_set(error, "'%s' is neither append nor truncate", values[0]);
    return 0;
}

static int check_limits(void *order, const struct phrase *phrase, char *const *values,
                        struct error *error)
{
    static const char *const carried[] = {"ALL", "STACK", "CORE", "MEMLOCK"};
    struct strv names = {0};
    int result = 0;

    strv_split(&names, values[0], ",");
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        size_t known = 0;

        while (known < LENGTH(carried) && strcasecmp(names.items[i], carried[known]) != 0)
            known++;
        if (known == LENGTH(carried))
            result = error_set(
                error,
                "%s is not supported; ranks always get the stack and core limits, and no other",
                names.items[i]);
    }
    strv_release(&names);
    return result;
}

#define NO_FEATURES "nodes have no features here; choose them with -p, -w or --gres"
#define NO_CONTAINERS "start the container's runtime as the program"
#define NO_SCRIPTS "put those commands in a wrapper script"
#define NO_SUCH "Muster has no such thing"

const struct phrase order_phrases[] = {
    {.help = "Shape"},
    {"-n --ntasks", "N", "so many tasks", phrase_copy, "ntasks"},
    {"-c --cpus-per-task", "N", "cores for each", phrase_copy, "cpus-per-task"},
    {"-N --nodes", "N[-MOST]", "so many nodes", phrase_copy, "nodes"},
    {"--ntasks-per-node --tasks-per-node", "N", "tasks on each", phrase_copy, "ntasks-per-node"},
    {"--ntasks-per-socket", "N", "at most so many on a socket", phrase_copy, "ntasks-per-socket"},
    {"--ntasks-per-core", "N", "at most so many on a core", set_ranks_per_core},
    {"--use-min-nodes", NULL, "take the least of -N's range", set_fewest_nodes, NULL,
     "*USE_MIN_NODES"},
    {"-w --nodelist", "LIST|FILE", "use these hosts", set_hosts, "hosts"},
    {"-F --nodefile", "FILE", "the same", set_hosts, "hosts"},
    {"-x --exclude", "LIST|FILE", "use none of these", set_hosts, "exclude"},
    {"-m --distribution", "HOW[:HOW]", "block, cyclic, plane=N or arbitrary", set_distribution,
     "distribution", "SLURM_DISTRIBUTION *DISTRIBUTION"},
    {"-O --overcommit", NULL, "allow more tasks than cores", set_overcommit, "overcommit",
     "SLURM_OVERCOMMIT *OVERCOMMIT"},
    {"--exclusive", "[user]", "take whole nodes", set_exclusive, NULL, "*EXCLUSIVE"},
    {.help = "Cores, memory and devices"},
    {"--hint", "HINT", "[no]multithread, compute_bound, memory_bound", phrase_copy, "hint",
     "SLURM_HINT *HINT"},
    {"--threads-per-core", "N", "use so many threads of a core", phrase_copy, "threads-per-core",
     "*THREADS_PER_CORE"},
    {"--mem", "SIZE", "memory on each node", set_memory, "mem", "SBATCH_MEM_PER_NODE"},
    {"--mem-per-cpu", "SIZE", "or for each core", set_memory, "mem-per-cpu", "SBATCH_MEM_PER_CPU"},
    {"--mem-per-gpu", "SIZE", "or for each GPU", set_memory, NULL, "SBATCH_MEM_PER_GPU"},
    {"--mem-bind", "HOW", "bind memory", pass_to_launches, "mem-bind", "SLURM_MEM_BIND *MEM_BIND"},
    {"--gres", "LIST", "devices on each node", set_gres, "", "*GRES"},
    {"-G --gpus", "[TYPE:]N", "GPUs in all", set_gpus, NULL, "SBATCH_GPUS SALLOC_GPUS"},
    {"--gpus-per-node", "[TYPE:]N", "GPUs on each node", set_gres,
     "gpu:", "SBATCH_GPUS_PER_NODE SALLOC_GPUS_PER_NODE"},
    {"--gpus-per-task", "[TYPE:]N", "GPUs for each task", phrase_copy, "gpus-per-task",
     "*GPUS_PER_TASK"},
    {"--ntasks-per-gpu", "N", "tasks for each GPU", set_ranks_per_gpu},
    {"--cpus-per-gpu", "N", "cores for each GPU", set_cores_per_gpu},
    {"--gpu-bind", "HOW", "which GPUs a task sees", pass_to_launches, "gpu-bind",
     "SLURM_GPU_BIND *GPU_BIND"},
    {"--network", "WORDS", "take network windows", phrase_copy, "network", "*NETWORK"},
    {"--cpu-freq", "FORM", "set the CPUs' frequency", phrase_copy, "cpu-freq",
     "SLURM_CPU_FREQ_REQ"},
    {.help = "The job"},
    {"-J --job-name", "NAME", "call it so", phrase_copy, "job-name", "SBATCH_JOB_NAME"},
    {"-M --clusters --cluster", "LIST", "run on the one of these that starts it first", phrase_copy,
     "clusters", "SLURM_CLUSTERS *CLUSTERS"},
    {"-p --partition", "NAME", "use that partition", phrase_copy, "partition", "*PARTITION"},
    {"-A --account", "NAME", "charge that account", phrase_copy, "account", "*ACCOUNT"},
    {"--reservation", "NAME", "run inside that reservation", phrase_copy, "reservation",
     "*RESERVATION"},
    {"--comment", "TEXT", "keep that with it", phrase_copy, "comment"},
    {"--priority", "N", "start before jobs with less", phrase_copy, "priority"},
    {"--nice", "[N]", "lower its priority so much", set_nice},
    {"-t --time", "LIMIT", "end it after so long", phrase_copy, "time", "*TIMELIMIT"},
    {"--signal", "SIG[@SECONDS]", "warn so long before that", set_signal, NULL, "*SIGNAL"},
    {"-D --chdir --workdir", "DIR", "run there", phrase_copy, "chdir"},
    {"--open-mode", "MODE", "append to output files, or truncate them", set_open_mode, NULL,
     "*OPEN_MODE"},
    {"--propagate", "[LIMITS]", "only STACK, CORE and MEMLOCK, which hold anyway", check_limits},
    {"-Q --quiet", NULL, "say less", phrase_set, "quiet"},
    {"--explain", NULL, "print Muster's own command, and do nothing", phrase_explain},
    {"-V --version", NULL, "show the version", print_version},
    {"--acctg-freq", "LIST", NULL, phrase_ignore},
    {"--gres-flags", "FLAGS", NULL, phrase_ignore},
    {"--mail-type", "LIST", NULL, phrase_ignore},
    {"--mail-user", "ADDRESS", NULL, phrase_ignore},
    {"-s --oversubscribe", NULL, NULL, phrase_ignore},
    {"--prefer", "LIST", NULL, phrase_ignore},
    {"-q --qos", "NAME", NULL, phrase_ignore},
    {"--switches", "N", NULL, phrase_ignore},
    {"--time-min", "LIMIT", NULL, phrase_ignore},
    {"-v --verbose", NULL, NULL, phrase_ignore},
    {"--wckey", "NAME", NULL, phrase_ignore},
    {"-C --constraint --cluster-constraint", NULL, NO_FEATURES, phrase_refuse},
    {"-B --extra-node-info --sockets-per-node --cores-per-socket", NULL, NO_FEATURES,
     phrase_refuse},
    {"--mincpus --tmp --contiguous --spread-job", NULL, NO_FEATURES, phrase_refuse},
    {"--container --container-image --container-mounts --container-name", NULL, NO_CONTAINERS,
     phrase_refuse},
    {"--container-workdir --no-container-mount-home", NULL, NO_CONTAINERS, phrase_refuse},
    {"--prolog --epilog --task-prolog --task-epilog", NULL, NO_SCRIPTS, phrase_refuse},
    {"-b --begin -d --dependency", NULL, "only sbatch takes it", phrase_refuse},
    {"--gpus-per-socket", NULL, "use --gpus-per-node", phrase_refuse},
    {"-k --no-kill", NULL, "a job ends with any of its nodes", phrase_refuse},
    {"--uid --gid", NULL, "a job runs as the user who submits it", phrase_refuse},
    {"--test-only", NULL, "--explain and 'muster plan' show what would run", phrase_refuse},
    {"-H --hold --deadline -L --licenses --bb --bbf --x11 --mcs-label", NULL, NO_SUCH,
     phrase_refuse},
    {"-S --core-spec --thread-spec --gpu-freq --power --profile", NULL, NO_SUCH, phrase_refuse},
    {"--reboot --delay-boot", NULL, NO_SUCH, phrase_refuse},
    {0},
};

void order_release(struct order *order)
{
    line_destroy(order->line);
    free(order->gpu_type);
}

static void export_size(const struct order *order, const char *option, const char *name)
{
    const char *text = line_get(order->line, option);
    int64_t bytes;

    if (!text || size_parse(text, SIZE_MIB, &bytes, &(struct error){0}) < 0)
        return;
    char *value = xasprintf("%lld", (long long)((bytes + SIZE_MIB - 1) / SIZE_MIB));
    line_export(order->line, name, value, true);
    free(value);
}

void order_export(const struct order *order)
{
    static const char *const repeated[][2] = {{"cpus-per-task", "SLURM_CPUS_PER_TASK"},
                                              {"ntasks-per-node", "SLURM_NTASKS_PER_NODE"},
                                              {"account", "SLURM_JOB_ACCOUNT"},
                                              {"reservation", "SLURM_JOB_RESERVATION"},
                                              {"gpus-per-task", "SLURM_GPUS_PER_TASK"}};
    const struct passwd *user =
        getenv("SLURM_JOB_USER") && order->is_launch ? NULL : getpwuid(geteuid());

    for (size_t i = 0; i < LENGTH(repeated); i++)
        if (line_get(order->line, repeated[i][0]))
            line_export(order->line, repeated[i][1], line_get(order->line, repeated[i][0]), false);
    if (user)
        line_export(order->line, "SLURM_JOB_USER", user->pw_name, true);
    export_size(order, "mem", "SLURM_MEM_PER_NODE");
    export_size(order, "mem-per-cpu", "SLURM_MEM_PER_CPU");
    if (counts_gpus_per_node(order)) {
        char *count = xasprintf("%d", counts_gpus_per_node(order));

        line_export(order->line, "SLURM_GPUS_ON_NODE", count, true);
        if (!order->is_launch)
            line_export(order->line, "SLURM_GPUS_PER_NODE", count, true);
        free(count);
    }
}

/* What describes the job around this command must not pass for a fact of the new one. */
static void forget_present_job(void)
{
    static const char *const facts[] = {"SLURM_JOB*",      "SLURM_NTASKS*", "SLURM_NPROCS",
                                        "SLURM_ARRAY_*",   "SLURM_STEP*",   "SLURM_CPUS_*",
                                        "SLURM_MEM_PER_*", "SLURM_GPUS_*",  "SLURM_GTIDS",
                                        "MUSTER_ARRAY_*",  "MUSTER_NODE",   NULL};
    struct strv names = {0};

    for (char **entry = environ; *entry; entry++)
        if (env_entry_matches(*entry, facts))
            strv_adopt(&names, xstrndup(*entry, strcspn(*entry, "=")));
    for (size_t i = 0; i < names.count; i++)
        unsetenv(names.items[i]);
    strv_release(&names);
}

/* An empty count is filled in from the grant. An overcommitted job asks for one task on each node.
 */
static void export_task_count(const struct order *order)
{
    long long tasks = counts_get(order, "ntasks");

    if (!tasks)
        tasks =
            (long long)counts_get(order, "ntasks-per-node") * MAX(counts_get(order, "nodes"), 1);
    if (!tasks)
        return;
    char *count = order->overcommits ? xasprintf("%lld", tasks) : xstrdup("");
    line_export(order->line, "SLURM_NTASKS", count, true);
    if (order->overcommits) {
        line_unset(order->line, "ntasks");
        line_unset(order->line, "ntasks-per-node");
    }
    free(count);
}

void order_surround(const struct order *order)
{
    char host[HOST_NAME_MAX + 1] = "";
    char *here = get_current_dir_name();

    gethostname(host, sizeof host - 1);
    order_export(order);
    line_export(order->line, SURROUNDINGS_DIALECT_VARIABLE, "srun", true);
    line_export(order->line, "SLURM_SUBMIT_HOST", host, true);
    line_export(order->line, "SLURM_SUBMIT_DIR", here ? here : "/", true);
    export_task_count(order);
    links_put_first();
    if (!getenv("SLURM_JOB_ID") || getenv("MUSTER_JOB_ID"))
        forget_present_job();
    free(here);
}
