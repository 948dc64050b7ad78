/* The hosts of a call, how they are reached, and how many ranks each gets. */
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc/hostfile.h"
#include "alloc/site.h"
#include "base/env.h"
#include "launcher/dialect/mpirun/call.h"
#include "launcher/dialect/mpirun/holding.h"
#include "launcher/pool/link.h"

long long berths_count_ranks(const struct call *call)
{
    long long ranks = 0;

    for (size_t i = 0; i < call->program_count; i++)
        ranks +=
            call->program_count > 1 ? MAX(call->programs[i].ranks, 1) : call->programs[i].ranks;
    return ranks;
}

static bool names_hosts(const struct program *program)
{
    return env_get(&program->notes, "hosts") || env_get(&program->notes, "hostfile");
}

/* A list on the command line chooses among the file's hosts. The caller destroys the result. */
static struct hosts *read_hosts(const struct program *program, struct error *error)
{
    const char *list = env_get(&program->notes, "hosts");
    struct hosts *hosts = hosts_create();
    bool names_ranks;

    if ((list ? hosts_add_list(hosts, list, error)
              : hostfile_read(hosts, env_get(&program->notes, "hostfile"), &names_ranks, error)) ==
        0)
        return hosts;
    hosts_destroy(hosts);
    return NULL;
}

static void spell_host(struct host host, int slots, struct buffer *list)
{
    bool is_address = strchr(host.name, ':');

    buffer_printf(list, "%s%s%s%s%s%s:%d", list->size ? "," : "", host.user ? host.user : "",
                  host.user ? "@" : "", is_address ? "[" : "", host.name, is_address ? "]" : "",
                  slots);
}

/* Appends the program's hosts with a count for each mention: each once, or in laps until they have
 * `ranks`. Returns how many ranks that makes. */
static int spell_hosts(const struct program *program, int ranks, int each, struct buffer *list,
                       struct error *error)
{
    struct hosts *hosts = read_hosts(program, error);
    size_t count;
    long long given = 0;

    if (!hosts)
        return -1;
    const struct host_mention *mentions = hosts_mentions(hosts, &count);
    for (size_t i = 0; ranks ? given < ranks : i < count; i++) {
        int slots = each ? each : mentions[i % count].ranks;

        slots = ranks ? (int)MIN(slots, ranks - given) : slots;
        spell_host(hosts_at(hosts, mentions[i % count].host), slots, list);
        given += slots;
    }
    hosts_destroy(hosts);
    return (int)MIN(given, INT_MAX);
}

static int give_each_its_own(struct call *call, struct error *error)
{
    struct buffer list = {0};
    int result = 0;

    if (call->ranks_by_node || call->counts_by_place)
        return error_set(error, "programs with hosts of their own cannot be mapped by node or ppr");
    for (struct program *at = call->programs;
         result >= 0 && at < call->programs + call->program_count; at++)
        result = at->ranks =
            names_hosts(at)
                ? spell_hosts(at, at->ranks, call->ranks_per_node, &list, error)
                : error_set(error, "name hosts for the first program only, or for each");
    if (result >= 0)
        line_set(call->line, "hosts", list.data);
    buffer_release(&list);
    call->ranks_per_node = 0;
    call->is_sequential = true;
    return result < 0 ? -1 : 0;
}

/* A pool does not read a list's slots, so they have to become the number of ranks. */
static int count_for_pool(struct call *call, const struct holding *holding, struct error *error)
{
    struct hosts *hosts = read_hosts(call->programs, error);
    long long ranks = 0;

    if (!hosts)
        return -1;
    for (size_t i = 0; i < hosts_count(hosts); i++) {
        struct host host = hosts_at(hosts, i);
        int held = host.slots || !holding ? -1 : holding_find(holding, host.name);

        ranks += held >= 0 && call->manner == CONVENTION_OPENMPI &&
                         !env_get(&call->programs->notes, "hosts")
                     ? holding->ranks[held]
                     : MAX(host.slots, 1);
    }
    call->programs->ranks = (int)MIN(ranks, INT_MAX);
    hosts_destroy(hosts);
    return 0;
}

/* Left alone, a step has the job's shape, or packs onto as few of its nodes as it can. */
static void fit_to_job(struct call *call, const struct holding *holding)
{
    long long ranks = berths_count_ranks(call), slots = 0, room = 0;
    long long nodes = (long long)holding->nodes.count;
    bool exceeds_slots = false, exceeds_cores = false;

    for (size_t i = 0; i < holding->nodes.count; i++) {
        int fitting = holding->cores[i] / MAX(call->cores, 1);

        slots += holding->ranks[i];
        room += fitting;
        exceeds_slots |= call->ranks_per_node > holding->ranks[i];
        exceeds_cores |= call->ranks_per_node > fitting;
    }
    if (!ranks && !call->ranks_per_node && call->cores)
        ranks = call->programs->ranks = (int)MAX(room, 1);
    else if (!ranks && !call->ranks_per_node && !names_hosts(call->programs) &&
             holding->has_spare_slots)
        ranks = call->programs->ranks = (int)MIN(slots, INT_MAX);
    if (!call->cores && (exceeds_slots || ranks > slots))
        call->cores = 1; /* and not the job's own -c */
    if (call->cores <= 1 && (exceeds_cores || ranks > room) && !line_get(call->line, "hint") &&
        !line_get(call->line, "no-oversubscribe")) {
        line_set(call->line, "overcommit", NULL);
        line_set(call->line, "overlap", NULL);
    } else if (!names_hosts(call->programs) &&
               (ranks ? call->maps_by_node : call->ranks_per_node)) {
        line_setf(call->line, "nodes", "%lld", ranks ? MIN(ranks, nodes) : nodes);
    }
}

static int fit_to_pool(struct call *call, struct error *error)
{
    struct holding holding;
    bool is_step = holding_read_own(&holding);
    bool names_cores = env_get(&call->notes, "rankfile") || line_get(call->line, "core-list");
    int result = 0;

    /* Cores can be named, and sockets counted, only by a launch that sees all of them. */
    if (call->counts_by_place || names_cores)
        line_set(call->line, is_step ? "overlap" : "exclusive", NULL);
    if (call->counts_by_place) {
        line_set(call->line, "overcommit", NULL);
    } else if (!call->is_sequential) {
        if (names_hosts(call->programs) && !berths_count_ranks(call) && !call->ranks_per_node)
            result = count_for_pool(call, is_step ? &holding : NULL, error);
        if (is_step)
            fit_to_job(call, &holding);
    }
    holding_release(&holding);
    return result;
}

static int give_all_the_same(struct call *call, struct error *error)
{
    struct program *first = call->programs;
    const char *ranks = env_get(&call->notes, "rankfile");
    const char *usual = env_get(&call->notes, "default-hostfile");
    bool is_in_pool = !getenv("MUSTER_RANK") && pool_exists();
    struct buffer list = {0};

    if (ranks) {
        line_set(call->line, "hostfile", ranks);
        call->is_sequential = true;
        return is_in_pool ? fit_to_pool(call, error) : 0;
    }
    if (usual && !names_hosts(first) && !is_in_pool && site_detect() == SITE_NONE)
        env_set(&first->notes, "hostfile", "%s", usual);
    if (call->is_sequential && !names_hosts(first))
        return error_set(error, "--map-by seq and rankfile need a file or a list of hosts");
    if (env_get(&first->notes, "hosts")) {
        if (spell_hosts(first, 0, 0, &list, error) < 0)
            return -1;
        line_set(call->line, "hosts", list.data);
        buffer_release(&list);
    } else if (names_hosts(first)) {
        line_set(call->line, "hostfile", env_get(&first->notes, "hostfile"));
    }
    return is_in_pool ? fit_to_pool(call, error) : 0;
}

static int spell_remote_shell(struct call *call, struct error *error)
{
    static const char *const sites[] = {"ssh", "slurm", "lsf", "sge", "pbs", NULL};
    const char *launcher = env_get(&call->notes, "launcher");
    const char *agent = env_get(&call->notes, "agent");
    const char *arguments = env_get(&call->notes, "agent-args");

    if (launcher && strcmp(launcher, "rsh") == 0)
        agent = agent ? agent : launcher;
    else if (launcher && strcmp(launcher, "fork") == 0 && names_hosts(call->programs))
        return error_set(error, "-launcher fork: not supported with a list of hosts");
    else if (launcher && strcmp(launcher, "fork") != 0 &&
             !strv_contains(&(struct strv){(char **)sites, LENGTH(sites) - 1}, launcher))
        return error_set(error, "-launcher: '%s' is not supported", launcher);
    if (!agent && !arguments)
        return 0;
    agent = agent ? agent : "ssh";
    /* Open MPI's may list others to fall back on. */
    const char *others = strstr(agent, " : ");
    line_setf(call->line, "rsh", "%.*s%s%s",
              (int)(others ? (size_t)(others - agent) : strlen(agent)), agent, arguments ? " " : "",
              arguments ? arguments : "");
    return 0;
}

static void spell_shape(struct call *call)
{
    const char *nodes = call->is_sequential   ? "arbitrary"
                        : call->ranks_by_node ? "cyclic"
                                              : "block";

    if (call->is_sequential || call->ranks_by_node || call->goes_round_places)
        line_setf(call->line, "distribution", "%s%s", nodes,
                  call->goes_round_places ? ":cyclic" : "");
    if (!call->is_sequential && !call->maps_by_node)
        line_set(call->line, "fill",
                 call->manner == CONVENTION_HYDRA && !call->ranks_by_node && !call->counts_by_place
                     ? "laps"
                     : "slots");
    if (call->ranks_per_node)
        line_setf(call->line, "ntasks-per-node", "%d", call->ranks_per_node);
    if (env_get(&call->notes, "nolocal")) {
        char name[HOST_NAME_MAX + 1] = "";

        gethostname(name, sizeof name - 1);
        line_setf(call->line, "exclude", "%s,%.*s,localhost", name, (int)strcspn(name, "."), name);
    }
}

int berths_translate(struct call *call, struct error *error)
{
    bool differ = false;

    for (size_t i = 1; i < call->program_count; i++)
        differ |= names_hosts(&call->programs[i]);
    if (differ && env_get(&call->notes, "rankfile"))
        return error_set(error, "a rank file cannot go with hosts for each program");
    if ((differ ? give_each_its_own(call, error) : give_all_the_same(call, error)) < 0)
        return -1;
    spell_shape(call);
    return spell_remote_shell(call, error);
}
