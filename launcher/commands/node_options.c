#include "launcher/commands/node_options.h"

#include <stdlib.h>
#include <strings.h>

#include "alloc/request.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/rankmap.h"
#include "base/size.h"
#include "launcher/pattern.h"
#include "launcher/usage/speed.h"
#include "launcher/usage/tracker.h"
#include "rdma/network.h"

#define WISH(function, name)                                                                       \
    static int function(void *request, const char *value, struct error *error)                     \
    {                                                                                              \
        return request_add_wish(request, name, value, error);                                      \
    }
WISH(set_cpu_bind, "cpu-bind")
WISH(set_cpu_map, "cpu-map")
WISH(set_core_list, "core-list")
WISH(set_mem_bind, "mem-bind")
WISH(set_hint, "hint")
WISH(set_threads_per_core, "threads-per-core")
WISH(set_ranks_per_socket, "ntasks-per-socket")
WISH(set_core_kind, "core-kind")
WISH(set_thread_order, "thread-order")
WISH(set_gres, "gres")
WISH(set_gpus_per_rank, "gpus-per-task")
WISH(set_gpu_bind, "gpu-bind")
WISH(set_gpu_visibility, "gpu-visibility")

OPTION_SWITCH(set_overcommit, request, overcommit, true)
OPTION_SWITCH(set_keeps_to_slots, request, shape.keeps_to_slots, true)
OPTION_SWITCH(set_summary, request, summary, true)

OPTION_TEXT(keep_network, request, network)
OPTION_TEXT(set_plan, request, plan)
OPTION_TEXT(set_card_prefix, request, card_prefix)
OPTION_TEXT(set_card_postfix, request, card_postfix)
OPTION_TEXT(set_card_agent, request, card_agent)
OPTION_TEXT(keep_frequency, request, frequency)
OPTION_TEXT(keep_tracker, request, tracker)
OPTION_TEXT(keep_report, request, report)

static int set_immediate(void *target, const char *value, struct error *error)
{
    struct request *request = target;

    request->patience = 0;
    if (value && quantity_parse_seconds(value, &request->patience, error) < 0)
        return -1;
    request->immediate = request->patience <= 0;
    return 0;
}

static int set_ranks_per_card(void *request, const char *value, struct error *error)
{
    return quantity_parse_int(value, 1, RANKMAP_MAX_PER_NODE,
                              &((struct request *)request)->ranks_per_card, error);
}

static int set_fill(void *request, const char *value, struct error *error)
{
    static const char *const names[] = {
        [LAYOUT_EVEN] = "even", [LAYOUT_SLOTS] = "slots", [LAYOUT_LAPS] = "laps"};

    for (size_t i = 0; i < LENGTH(names); i++) {
        if (strcasecmp(value, names[i]) == 0) {
            ((struct request *)request)->shape.fill = (enum fill)i;
            return 0;
        }
    }
    return error_set(error, "'%s' is none of even, slots and laps", value);
}

static int set_memory(void *target, const char *value, struct error *error)
{
    struct request *request = target;

    return request->memory_per_core ? error_set(error, "it cannot go with --mem-per-cpu")
                                    : size_parse(value, SIZE_MIB, &request->memory, error);
}

static int set_memory_per_core(void *target, const char *value, struct error *error)
{
    struct request *request = target;

    return request->memory ? error_set(error, "it cannot go with --mem")
                           : size_parse(value, SIZE_MIB, &request->memory_per_core, error);
}

static int set_network(void *request, const char *value, struct error *error)
{
    struct network *network = network_parse(value, error);

    if (!network)
        return -1;
    network_destroy(network);
    ((struct request *)request)->job_key = network_create_key();
    return keep_network(request, value, error);
}

static int set_registered_memory(void *request, const char *value, struct error *error)
{
    return size_parse(value, 1, &((struct request *)request)->registered_memory, error);
}

static int set_frequency(void *request, const char *value, struct error *error)
{
    return speed_parse(value, &(struct speed_request){0}, error) < 0
               ? -1
               : keep_frequency(request, value, error);
}

static int set_tracker(void *request, const char *value, struct error *error)
{
    return tracker_check_backend(value, error) < 0 ? -1 : keep_tracker(request, value, error);
}

static int set_report(void *request, const char *value, struct error *error)
{
    if (pattern_check(value, error) < 0)
        return -1;
    return pattern_is_per_node(value)
               ? error_set(error, "a job has one report, so its name takes only %%j")
               : keep_report(request, value, error);
}

const struct option_row node_option_rows[] = {
    {"fill", 0, "HOW", "even, slots: host after host, or laps of the list", set_fill},
    {"no-oversubscribe", 0, NULL, "refuse more ranks than the hosts have slots",
     set_keeps_to_slots},
    {.help = "Cores and memory"},
    {"cpu-bind", 0, "HOW", "none, cores, sockets, map_cpu:LIST, verbose, ...", set_cpu_bind},
    {"cpu-map", 0, "LEVEL[:N]", "go round sockets, ldoms, cores, ...; N ranks on each",
     set_cpu_map},
    {"core-list", 0, "LIST", "use only these cores, by their logical numbers", set_core_list},
    {"mem-bind", 0, "HOW", "local, hbm, prefer, map_mem:LIST, ...", set_mem_bind},
    {"hint", 0, "HINT", "[no]multithread, compute_bound or memory_bound", set_hint},
    {"threads-per-core", 0, "N", "use at most N hardware threads of a core", set_threads_per_core},
    {"ntasks-per-socket", 0, "N", "put at most N ranks on a socket", set_ranks_per_socket},
    {"core-kind", 0, "KIND", "use any, only fast or only slow cores", set_core_kind},
    {"thread-order", 0, "ORDER", "OpenMP threads: compact, scatter or balanced", set_thread_order},
    {"overcommit", 'O', NULL, "let -c ask for more than the node has", set_overcommit},
    {"plan", 0, "FILE", "place the ranks as 'muster plan --json' wrote", set_plan},
    {.help = "Devices"},
    {"gres", 0, "LIST", "take these on each node: gpu[:TYPE]:N, mic:N", set_gres},
    {"gpus-per-task", 0, "[TYPE:]N", "give each rank N GPUs of its own", set_gpus_per_rank},
    {"gpu-bind", 0, "HOW", "closest, none, single:N, map_gpu:LIST, ...", set_gpu_bind},
    {"gpu-visibility", 0, "WHICH", "mine, or all with the rank's own first", set_gpu_visibility},
    {"ntasks-per-mic", 0, "N", "run N ranks on each node that is a MIC card", set_ranks_per_card},
    {"mic-prefix", 0, "TEXT", "put before the program's name on a card", set_card_prefix},
    {"mic-postfix", 0, "TEXT", "put after it", set_card_postfix},
    {"mic-agent", 0, "PATH", "the cards' own build of Muster", set_card_agent},
    {.help = "Interconnect"},
    {"network", 0, "WORDS", "take windows: ip or us, sn_single, devname=NAME, ...", set_network},
    {"immediate", 'I', "[SECONDS]", "wait not at all, or only so long, for other jobs",
     set_immediate},
    {"reg-mem", 0, "SIZE", "run only if each rank can register so much", set_registered_memory},
    {.help = "Accounting and control"},
    {"mem", 0, "SIZE", "limit the job's memory on each node", set_memory},
    {"mem-per-cpu", 0, "SIZE", "the same, for each core that it asks for", set_memory_per_core},
    {"cpu-freq", 0, "FORM", "SPEED, GOVERNOR or LEAST-MOST[:GOVERNOR]", set_frequency},
    {"tracker", 0, "KIND", "follow processes by cgroup, procfs or auto", set_tracker},
    {"report", 0, "FILE", "write what the job has used, as JSON", set_report},
    {"summary", 0, NULL, "print that in short", set_summary},
    {0},
};
