/* The options of Open MPI's mpirun, of Hydra's mpiexec and of the MPI standard. */
#include <string.h>

#include "base/env.h"
#include "base/quantity.h"
#include "base/rankmap.h"
#include "launcher/dialect/mpirun/call.h"
#include "launcher/dialect/mpirun/stock.h"

/* Open MPI's parameters that are for its launcher, and Hydra's variables. */
static const struct setting {
    enum convention manner;
    const char *name;
    const char *note;
} settings[] = {
    {CONVENTION_OPENMPI, "plm_rsh_agent", "agent"},
    {CONVENTION_OPENMPI, "plm_ssh_agent", "agent"},
    {CONVENTION_OPENMPI, "orte_rsh_agent", "agent"},
    {CONVENTION_OPENMPI, "plm_rsh_args", "agent-args"},
    {CONVENTION_OPENMPI, "plm_ssh_args", "agent-args"},
    {CONVENTION_OPENMPI, "orte_default_hostfile", "default-hostfile"},
    {CONVENTION_OPENMPI, "prte_default_hostfile", "default-hostfile"},
    {CONVENTION_OPENMPI, "rmaps_base_mapping_policy", "map-by"},
    {CONVENTION_OPENMPI, "rmaps_default_mapping_policy", "map-by"},
    {CONVENTION_OPENMPI, "rmaps_base_ranking_policy", "rank-by"},
    {CONVENTION_OPENMPI, "rmaps_default_ranking_policy", "rank-by"},
    {CONVENTION_OPENMPI, "hwloc_base_binding_policy", "bind-to"},
    {CONVENTION_OPENMPI, "hwloc_default_binding_policy", "bind-to"},
    {CONVENTION_OPENMPI, "hwloc_base_cpu_list", "cpu-set"},
    {CONVENTION_OPENMPI, "hwloc_base_report_bindings", "report"},
    {CONVENTION_OPENMPI, "hwloc_base_use_hwthreads_as_cpus", "threads"},
    {CONVENTION_OPENMPI, "mca_base_env_list", "env-list"},
    {CONVENTION_HYDRA, "HYDRA_HOST_FILE", "default-hostfile"},
    {CONVENTION_HYDRA, "HYDRA_LAUNCHER", "launcher"},
    {CONVENTION_HYDRA, "HYDRA_LAUNCHER_EXEC", "agent"},
    {CONVENTION_HYDRA, "HYDRA_LAUNCHER_EXTRA_ARGS", "agent-args"},
    {CONVENTION_HYDRA, "HYDRA_BINDING", "bind-to"},
    {CONVENTION_HYDRA, "HYDRA_MAPPING", "map-by"},
    {CONVENTION_HYDRA, "HYDRA_MEMBIND", "membind"},
    {CONVENTION_HYDRA, "HYDRA_TOPO_DEBUG", "report"},
};

static void note_default(struct call *call, const char *note, const char *value)
{
    if (value && *value && strcmp(value, "0") != 0 && strcmp(value, "false") != 0 &&
        !env_get(&call->notes, note))
        env_set(&call->notes, note, "%s", value);
}

static void read_variable(struct call *call, const char *prefix, const struct setting *setting)
{
    char *name = xasprintf("%s%s", prefix, setting->name);

    if (!stock_has_set(name))
        note_default(call, setting->note, getenv(name));
    free(name);
}

void phrases_read_variables(struct call *call)
{
    for (const struct setting *at = settings; at < settings + LENGTH(settings); at++) {
        if (at->manner != call->manner)
            continue;
        read_variable(call, at->manner == CONVENTION_HYDRA ? "" : "OMPI_MCA_", at);
        if (at->manner == CONVENTION_OPENMPI)
            read_variable(call, "PRTE_MCA_", at);
    }
    note_default(call, "timeout", getenv("MPIEXEC_TIMEOUT"));
}

static struct program *current(struct call *call)
{
    return &call->programs[call->program_count - 1];
}

/* `detail` is NAME, or NAME=FORMAT with a %s for the value. */
static void add_note(struct strv *notes, const char *detail, const char *value)
{
    const char *field = strchrnul(detail, '%');
    char *entry = strchr(detail, '=') ? xasprintf("%.*s%s%s", (int)(field - detail), detail,
                                                  *field ? value : "", *field ? field + 2 : "")
                                      : xasprintf("%s=%s", detail, value ? value : "");

    env_put(notes, entry);
    free(entry);
}

static int note(void *call, const struct phrase *phrase, char *const *values, struct error *error)
{
    add_note(&((struct call *)call)->notes, phrase->detail, values[0]);
    return 0;
}

static int note_own(void *call, const struct phrase *phrase, char *const *values,
                    struct error *error)
{
    add_note(&current(call)->notes, phrase->detail, values[0]);
    return 0;
}

static int add_hosts(void *call, const struct phrase *phrase, char *const *values,
                     struct error *error)
{
    const char *earlier = env_get(&current(call)->notes, "hosts");
    char *entry = xasprintf("hosts=%s%s%s", earlier ? earlier : "", earlier ? "," : "", values[0]);

    env_put(&current(call)->notes, entry);
    free(entry);
    return 0;
}

static int set_ranks(void *call, const struct phrase *phrase, char *const *values,
                     struct error *error)
{
    return quantity_parse_int(values[0], 1, RANKMAP_MAX_RANKS, &current(call)->ranks, error);
}

static int set_per_node(void *call, const struct phrase *phrase, char *const *values,
                        struct error *error)
{
    return quantity_parse_int(values[0] ? values[0] : "1", 1, RANKMAP_MAX_PER_NODE,
                              &((struct call *)call)->ranks_per_node, error);
}

static int set_cores(void *call, const struct phrase *phrase, char *const *values,
                     struct error *error)
{
    return quantity_parse_int(values[0], 1, RANKMAP_MAX_PER_NODE, &((struct call *)call)->cores,
                              error);
}

static int set_manner(void *target, const struct phrase *phrase, char *const *values,
                      struct error *error)
{
    struct call *call = target;

    if (convention_parse(values[0], &call->manner, error) < 0 ||
        (call->manner != CONVENTION_OPENMPI && call->manner != CONVENTION_HYDRA))
        return error_set(error, "'%s' is neither openmpi nor hydra", values[0]);
    return 0;
}

/* NAME VALUE, NAME=VALUE, or a NAME that the ranks get anyway. With a `detail`, it is for all. */
static int set_variable(void *target, const struct phrase *phrase, char *const *values,
                        struct error *error)
{
    const char *sign = strchrnul(values[0], '=');
    const char *value = *sign ? sign + 1 : values[1];

    if (sign == values[0])
        return error_set(error, "'%s' names no variable", values[0]);
    char *name = xstrndup(values[0], (size_t)(sign - values[0]));
    if (value && phrase->detail)
        line_export(((struct call *)target)->line, name, value, true);
    else if (value)
        env_set(&current(target)->env, name, "%s", value);
    free(name);
    return 0;
}

static int set_parameter(void *target, const struct phrase *phrase, char *const *values,
                         struct error *error)
{
    struct call *call = target;

    if (!*values[0] || strchr(values[0], '='))
        return error_set(error, "'%s' is not the name of a parameter", values[0]);
    for (const struct setting *at = settings; at < settings + LENGTH(settings); at++) {
        if (strcmp(at->name, values[0]) == 0) {
            note_default(call, at->note, values[1]);
            return 0;
        }
    }
    char *name = xasprintf("%s%s", phrase->detail, values[0]);
    line_export(call->line, name, values[1], true);
    free(name);
    return 0;
}

static int export_value(void *call, const struct phrase *phrase, char *const *values,
                        struct error *error)
{
    line_export(((struct call *)call)->line, phrase->detail, values[0], true);
    return 0;
}

/* These are found in the folder's bin and lib, before all others. */
static int set_prefix(void *call, const struct phrase *phrase, char *const *values,
                      struct error *error)
{
    static const char *const paths[][2] = {{"PATH", "bin"}, {"LD_LIBRARY_PATH", "lib"}};

    for (size_t i = 0; i < LENGTH(paths); i++) {
        const char *rest = getenv(paths[i][0]);
        char *path = xasprintf("%s/%s%s%s", values[0], paths[i][1], rest && *rest ? ":" : "",
                               rest ? rest : "");

        line_export(((struct call *)call)->line, paths[i][0], path, true);
        free(path);
    }
    return 0;
}

static int set_tolerance(void *target, const struct phrase *phrase, char *const *values,
                         struct error *error)
{
    struct call *call = target;

    if (strcmp(values[0], "ulfm") == 0 || strcmp(values[0], "mpi") == 0)
        line_set(call->line, "keep-going", NULL);
    else if (strcmp(values[0], "no") != 0)
        return error_set(error, "'%s' is none of ulfm, mpi and no", values[0]);
    return 0;
}

static int set_display(void *target, const struct phrase *phrase, char *const *values,
                       struct error *error)
{
    static const char *const shown[] = {"map", "bind", "bindings", "allocation", NULL};
    struct strv words = {0};
    int result = 0;

    strv_split(&words, values[0], ",");
    for (size_t i = 0; result == 0 && i < words.count; i++) {
        const char *const *known = shown;

        while (*known && strcasecmp(*known, words.items[i]) != 0)
            known++;
        if (!*known)
            result =
                error_set(error, "'%s' is none of map, bindings and allocation", words.items[i]);
    }
    strv_release(&words);
    env_put(&((struct call *)target)->notes, "report=");
    return result;
}

// clang-format off
const struct phrase common_phrases[] = {
    {.help = "For each program"},
    {"-n -np", "N", "run N ranks", set_ranks},
    {"-host", "LIST", "use these hosts, each NAME[:SLOTS]", add_hosts},
    {"-hostfile -machinefile", "FILE", "use the hosts in FILE", note_own, "hostfile"},
    {"-wdir", "DIR", "run in DIR", note_own, "wdir"},
    {"-path", "DIRS", "look for the program there first", note_own, "path"},
    {.help = "For the job"},
    {"-map-by", "HOW", "slot, node, core, socket, ppr:N:socket, ...[:PE=N]", note, "map-by"},
    {"-bind-to", "LEVEL", "none, hwthread, core, l3cache, numa, socket, ...", note, "bind-to"},
    {"-configfile", "FILE", "read a program and its options from each line", note, "file"},
    {"-v -verbose", NULL, "show what the MPI library was told", phrase_set, "verbose"},
    {"-V -version -info", NULL, "name the launcher that this one stands in for", note, "version"},
    {"--conventions", "NAME", "openmpi or hydra, whatever else suggests", set_manner,
     .variable = "MUSTER_MPIRUN"},
    {"--explain", NULL, "print the 'muster run' line, and run nothing", phrase_explain},
    {"-soft", "LIST", "give one count with -n", phrase_refuse},
    {"-arch", "NAME", "choose nodes with -host", phrase_refuse},
    {"-file", "FILE", "use -configfile", phrase_refuse},
    {0},
};

const struct phrase openmpi_phrases[] = {
    {.help = "Open MPI's"},
    {"-c", "N", "as -n", set_ranks},
    {"-H", "LIST", "as -host", add_hosts},
    {"-wd", "DIR", "as -wdir", note_own, "wdir"},
    {"-x", "NAME[=VALUE]", "set a variable for this program", set_variable},
    {"--app", "FILE", "as -configfile", note, "file"},
    {"--default-hostfile", "FILE", "use these hosts if no others are named", note, "default-hostfile"},
    {"-rf --rankfile", "FILE", "put each rank where FILE says", note, "rankfile"},
    {"-N --npernode", "N", "run N ranks on each node", set_per_node},
    {"--pernode", NULL, "run one on each", set_per_node},
    {"--npersocket", "N", "run N on each socket", note, "map-by=ppr:%s:socket"},
    {"--ppr", "N:LEVEL", "run N on each of those", note, "map-by=ppr:%s"},
    {"--bynode", NULL, "--map-by node", note, "map-by=node"},
    {"--byslot", NULL, "--map-by slot", note, "map-by=slot"},
    {"--bycore", NULL, "--map-by core", note, "map-by=core"},
    {"--bysocket", NULL, "--map-by socket", note, "map-by=socket"},
    {"--rank-by", "HOW", "number them by slot, node, fill, core or the map's level", note, "rank-by"},
    {"--bind-to-core", NULL, "--bind-to core", note, "bind-to=core"},
    {"--bind-to-socket", NULL, "--bind-to socket", note, "bind-to=socket"},
    {"--bind-to-none", NULL, "--bind-to none", note, "bind-to=none"},
    {"--cpus-per-proc --cpus-per-rank", "N", "give each rank N cores", set_cores},
    {"--cpu-set --cpu-list", "LIST", "use only these cores", note, "cpu-set"},
    {"--use-hwthread-cpus", NULL, "count hardware threads in place of cores", note, "threads"},
    {"--nolocal", NULL, "run no rank on this machine", note, "nolocal"},
    {"--nooversubscribe", NULL, "refuse more ranks than slots", phrase_set, "no-oversubscribe"},
    {"--report-bindings --display-map --display-allocation", NULL,
     "show each rank's node and CPUs", note, "report"},
    {"--display", "WHAT", "the same, for map, bindings or allocation", set_display},
    {"--mca --gmca --omca --gomca", "KEY VALUE", "set OMPI_MCA_KEY", set_parameter, "OMPI_MCA_"},
    {"--pmixmca --gpmixmca", "KEY VALUE", "set PMIX_MCA_KEY", set_parameter, "PMIX_MCA_"},
    {"--prtemca", "KEY VALUE", "set PRTE_MCA_KEY", set_parameter, "PRTE_MCA_"},
    {"-am", "FILES", "have the library read these parameters", export_value,
     "OMPI_MCA_mca_base_param_file_prefix"},
    {"--prefix", "DIR", "put its bin and lib first on the ranks' paths", set_prefix},
    {"-s --preload-binary", NULL, "send the program to the nodes", note, "stage"},
    {"--preload-files", "FILES", "send these too", note, "stage-files"},
    {"--stdin", "WHO", "all, none or a rank", phrase_copy, "stdin"},
    {"--tag-output", NULL, "put the rank and stream in front of each line", note, "tag"},
    {"--output-filename", "DIR", "write to DIR/1/rank.N/stdout and stderr", note, "output-folder"},
    {"--output", "HOW", "tag, raw, dir=DIR or file=NAME", note, "output"},
    {"--timeout", "SECONDS", "end the job after so long", note, "timeout"},
    {"--enable-recovery", NULL, "let the others run on when a rank dies", phrase_set, "keep-going"},
    {"--with-ft", "KIND", "the same, for ulfm or mpi", set_tolerance},
    {"--allow-run-as-root --oversubscribe -q --quiet", NULL, NULL, phrase_ignore},
    {"--noprefix --novm --do-not-resolve --disable-recovery", NULL, NULL, phrase_ignore},
    {"--leave-session-attached --fwd-mpirun-port --use-regexp", NULL, NULL, phrase_ignore},
    {"--launch-agent --max-vm-size --tmpdir", "VALUE", NULL, phrase_ignore},
    {"--merge-stderr-to-stdout", NULL, "write 2>&1", phrase_refuse},
    {"--timestamp-output --xml --xml-file --xterm", NULL, "output is passed on as it is", phrase_refuse},
    {"--do-not-launch --display-topo --display-devel-map", NULL,
     "give the line of --explain to 'muster plan'", phrase_refuse},
    {"--get-stack-traces --report-state-on-timeout --debug --debugger -tv", NULL,
     "see 'muster stacks' and 'muster debug'", phrase_refuse},
    {"--report-pid --report-uri --output-proctable", NULL, "see 'muster ps'", phrase_refuse},
    {"--debug-daemons --debug-daemons-file --dvm --hnp --ompi-server", NULL,
     "Open MPI's daemons do not run", phrase_refuse},
    {"--continuous --max-restarts", NULL, "ranks are not restarted", phrase_refuse},
    {"--tune", NULL, "give its settings with --mca and -x", phrase_refuse},
    {"--runtime-options --personality --index-argv-by-rank --set-cwd-to-session-dir", NULL,
     "Muster has nothing like it", phrase_refuse},
    {0},
};

const struct phrase hydra_phrases[] = {
    {.help = "Hydra's"},
    {"-hosts -hostlist", "LIST", "as -host", add_hosts},
    {"-f", "FILE", "as -hostfile", note_own, "hostfile"},
    {"-ppn -perhost", "N", "put N ranks on each host in turn", set_per_node},
    {"-env", "NAME VALUE", "set a variable for this program", set_variable},
    {"-envlist", "NAMES", "pass it only these of the caller's", note_own, "export"},
    {"-envnone", NULL, "pass it none", note_own, "export=NONE"},
    {"-envall", NULL, "pass it all", note_own, "export=ALL"},
    {"-genv", "NAME VALUE", "set a variable for all programs", set_variable, "all"},
    {"-genvlist", "NAMES", "pass them only these", note, "export"},
    {"-genvnone", NULL, "pass them none", note, "export=NONE"},
    {"-genvall", NULL, "pass them all", note, "export=ALL"},
    {"-membind", "HOW", "none, firsttouch or bind:NODES", note, "membind"},
    {"-gpus-per-proc", "N", "give each rank N GPUs", phrase_copy, "gpus-per-task"},
    {"-skip-launch-node", NULL, "run no rank on this machine", note, "nolocal"},
    {"-launcher -bootstrap", "NAME", "ssh, rsh, fork, or the site's", note, "launcher"},
    {"-launcher-exec -bootstrap-exec", "PATH", "reach hosts with this", note, "agent"},
    {"-iface", "NAME", "tell MPICH to use this interface for TCP", export_value,
     "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE"},
    {"-l -prepend-rank -label", NULL, "put [RANK] in front of each line", note, "rank-label"},
    {"-prepend-pattern", "PATTERN", "the same in this form, with %r", note, "label"},
    {"-outfile-pattern", "PATTERN", "write to files: %r rank, %h host", note, "outfile"},
    {"-errfile-pattern", "PATTERN", "the same for stderr", note, "errfile"},
    {"-disable-auto-cleanup", NULL, "let the others run on when a rank dies", phrase_set, "keep-going"},
    {"-disable-x -disable-hostname-propagation -pmi-port", NULL, NULL, phrase_ignore},
    {"-rmk -topolib -demux -localhost", "VALUE", NULL, phrase_ignore},
    {"-enable-x", NULL, "give ssh -X as -launcher-exec", phrase_refuse},
    {"-print-all-exitcodes -profile", NULL, "see --report in 'muster run'", phrase_refuse},
    {"-nameserver", NULL, "one user's jobs meet without one", phrase_refuse},
    {"-order-nodes -rankmap", NULL, "list the hosts in the order wanted", phrase_refuse},
    {"-usize -hybrid-hosts -memory-alloc-kinds", NULL, "Muster has nothing like it", phrase_refuse},
    {.help = "Those of PALS"},
    {"-d --depth", "N", "give each rank N hardware threads", note, "depth"},
    {"--cpu-bind", "HOW", "none, depth, core, numa, list:0-3:4-7, mask:...", note, "cpu-bind"},
    {0},
};
// clang-format on
