#include "launcher/inspect/vitals.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/wire.h"
#include "launcher/inspect/answer.h"
#include "launcher/pool/route.h"

enum {
    VERBS_COUNTER_UNIT = 4 /* bytes */
};

static const char *name_state(char state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'D':
        return "blocked";
    case 'T':
        return "stopped";
    case 't':
        return "traced";
    default:
        return "sleeping";
    }
}

/* Those of any of its threads, since OpenMP gives each a part. */
static void add_places(const struct node *node, pid_t pid, json_t *row)
{
    hwloc_topology_t topology = node->hardware->topology;
    hwloc_bitmap_t cpus = answer_read_set(NULL);
    hwloc_bitmap_t cores = answer_read_set(NULL);

    hwloc_get_proc_cpubind(topology, pid, cpus, HWLOC_CPUBIND_PROCESS);
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_covering_cpuset_by_type(topology, cpus, HWLOC_OBJ_CORE, core));)
        hwloc_bitmap_set(cores, core->logical_index);
    json_object_set_new(row, "cpus", answer_write_set(cpus));
    json_object_set_new(row, "cores", answer_write_set(cores));
    hwloc_bitmap_free(cores);
    hwloc_bitmap_free(cpus);
}

/* The kernel holds registered and locked memory to the limit separately. */
static void add_pinned(pid_t pid, json_t *row)
{
    char *folder = xasprintf("/proc/%d", pid);
    char *status = knob_read(folder, "status");
    int64_t kilobytes = MAX(knob_field(status, "VmPin:"), knob_field(status, "VmLck:"));
    struct rlimit limit;
    bool is_limited =
        prlimit(pid, RLIMIT_MEMLOCK, NULL, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;

    json_object_set_new(row, "pinned_bytes",
                        kilobytes < 0 ? json_null() : json_integer(kilobytes * SIZE_KIB));
    json_object_set_new(row, "pinned_limit_bytes",
                        is_limited ? json_integer((json_int_t)limit.rlim_cur) : json_null());
    free(status);
    free(folder);
}

json_t *vitals_of_rank(const struct node *node, const struct subject *subject)
{
    const struct relative *process = &subject->process;
    json_t *row =
        json_pack("{si so si si so ss sf sI}", "rank", subject->rank, "host",
                  wire_from_text(node->name), "node", node->index, "pid", process->pid, "program",
                  wire_from_text(process->name), "state", name_state(process->state), "cpu_seconds",
                  subject->cpu_seconds, "memory_bytes", (json_int_t)subject->resident_bytes);

    add_places(node, process->pid, row);
    add_pinned(process->pid, row);
    return row;
}

/* A member of a bond or bridge counts there. */
static bool is_counted(const char *folder)
{
    char *master = xasprintf("%s/master", folder);
    bool counted = strcmp(basename(folder), "lo") != 0 && access(master, F_OK) < 0;

    free(master);
    return counted;
}

static json_t *add_up(const char *folders, const char *counter, int unit)
{
    char *pattern = file_system_path("%s", folders);
    glob_t found = {0};
    int64_t sum = -1;

    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int64_t value =
            is_counted(found.gl_pathv[i]) ? knob_number(found.gl_pathv[i], counter) : -1;

        if (value >= 0)
            sum = MAX(sum, 0) + value * unit;
    }
    globfree(&found);
    free(pattern);
    return sum < 0 ? json_null() : json_integer(sum);
}

json_t *vitals_of_node(const struct node *node, double joules)
{
    const char *ports = "/sys/class/infiniband/*/ports/*";
    const char *interfaces = "/sys/class/net/*";

    return json_pack("{so si sf so so so so so}", "host", wire_from_text(node->name), "node",
                     node->index, "clock", route_clock(), "joules",
                     joules < 0 ? json_null() : json_real(joules), "rdma_received",
                     add_up(ports, "counters/port_rcv_data", VERBS_COUNTER_UNIT), "rdma_sent",
                     add_up(ports, "counters/port_xmit_data", VERBS_COUNTER_UNIT), "ip_received",
                     add_up(interfaces, "statistics/rx_bytes", 1), "ip_sent",
                     add_up(interfaces, "statistics/tx_bytes", 1));
}
