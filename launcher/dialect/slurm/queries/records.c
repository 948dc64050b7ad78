#include "launcher/dialect/slurm/queries/records.h"

#include <ctype.h>
#include <string.h>

#include "base/hostrange.h"
#include "base/wire.h"
#include "launcher/dialect/slurm/queries/estate.h"
#include "launcher/dialect/slurm/queries/facts.h"
#include "launcher/dialect/slurm/queries/selection.h"
#include "launcher/dialect/slurm/queries/times.h"
#include "launcher/pool/commands/moment.h"
#include "launcher/pool/protocol.h"

enum {
    MOST_TASKS = 1000000 /* of an array: the pool has the same in pool/tasks.h */
};

static json_t *join_list(const struct field *field, const json_t *row)
{
    struct strv names = {0};

    wire_to_strv(json_object_get(row, field->key), &names);
    char *list = strv_join(&names, ",");
    json_t *value = *list ? wire_from_text(list) : NULL;
    free(list);
    strv_release(&names);
    return value;
}

static json_t *yes_or_no(const struct field *field, const json_t *row)
{
    return json_string(wire_bool(row, field->key) ? "YES" : "NO");
}

static json_t *configured(const struct field *field, const json_t *node)
{
    return json_sprintf("cpu=%d,mem=%lldM", wire_int(node, "cores"),
                        (long long)wire_int64(node, "memory_bytes") / (1 << 20));
}

static const struct field job_fields[] = {
    {"JobId", .derive = fact_number},
    {"ArrayJobId", .derive = fact_array},
    {"ArrayTaskId", .derive = fact_indexes},
    {"JobName", .key = "name"},
    {"\n"},
    {"UserId", .derive = fact_owner},
    {"\n"},
    {"Priority", .key = "priority"},
    {"Nice", .absent = "0"},
    {"Account", .key = "account", "(null)"},
    {"QOS", .absent = "(null)"},
    {"\n"},
    {"JobState", .derive = fact_state},
    {"Reason", .derive = fact_reason},
    {"Dependency", .key = "dependency", "(null)"},
    {"\n"},
    {"Restarts", .derive = fact_restarts},
    {"BatchFlag", .derive = fact_batch_flag},
    {"ExitCode", .derive = fact_exit_code},
    {"\n"},
    {"RunTime", .kind = FIELD_CLOCK, fact_elapsed},
    {"TimeLimit", .key = "time_limit", "UNLIMITED", FIELD_CLOCK},
    {"TimeMin", .absent = "N/A"},
    {"\n"},
    {"SubmitTime", .key = "submit_time", "Unknown", FIELD_TIME},
    {"EligibleTime", .absent = "Unknown", FIELD_TIME, fact_eligible},
    {"\n"},
    {"StartTime", .absent = "Unknown", FIELD_TIME, fact_start},
    {"EndTime", .absent = "Unknown", FIELD_TIME, fact_end},
    {"Deadline", .absent = "N/A"},
    {"\n"},
    {"Partition", .key = "partition", "(null)"},
    {"\n"},
    {"NodeList", .key = "nodes", ""},
    {"\n"},
    {"BatchHost", .derive = fact_first_node},
    {"\n"},
    {"NumNodes", .key = "node_count"},
    {"NumCPUs", .key = "cores"},
    {"NumTasks", .key = "ranks"},
    {"CPUs/Task", .derive = fact_cores_per_task},
    {"\n"},
    {"TRES", .derive = fact_resources},
    {"\n"},
    {"MinCPUsNode", .derive = fact_cores_per_task},
    {"MinMemoryNode", .key = "memory_bytes", "0", FIELD_MEMORY},
    {"\n"},
    {"Reservation", .key = "reservation"},
    {"\n"},
    {"Command", .key = "command", "(null)"},
    {"\n"},
    {"WorkDir", .key = "directory", "(null)"},
    {"\n"},
    {"Comment", .key = "comment"},
    {"\n"},
    {"StdErr", .key = "error", .derive = fact_path},
    {"\n"},
    {"StdOut", .key = "output", .derive = fact_path},
    {"\n"},
    {"TresPerNode", .derive = fact_gpus_per_node},
    {0},
};

static const struct field node_fields[] = {
    {"NodeName", .key = "name"},
    {"\n"},
    {"CPUAlloc", .key = "used_cores"},
    {"CPUEfctv", .key = "cores"},
    {"CPUTot", .key = "cores"},
    {"CPULoad", .key = "load", "N/A", FIELD_LOAD},
    {"\n"},
    {"AvailableFeatures", .absent = "(null)"},
    {"\n"},
    {"ActiveFeatures", .absent = "(null)"},
    {"\n"},
    {"Gres", .key = "gres", "(null)"},
    {"\n"},
    {"NodeAddr", .key = "name"},
    {"NodeHostName", .key = "name"},
    {"\n"},
    {"RealMemory", .key = "memory_bytes", .kind = FIELD_MEGABYTES},
    {"AllocMem", .key = "used_memory_bytes", .kind = FIELD_MEGABYTES},
    {"FreeMem", .key = "free_memory_bytes", .kind = FIELD_MEGABYTES},
    {"\n"},
    {"State", .key = "flags"},
    {"ThreadsPerCore", .absent = "1"},
    {"\n"},
    {"Partitions", .key = "partitions", .derive = join_list},
    {"\n"},
    {"CfgTRES", .derive = configured},
    {"\n"},
    {"Reason", .key = "why"},
    {0},
};

static const struct field partition_fields[] = {
    {"PartitionName", .key = "name"},
    {"\n"},
    {"AllocNodes", .absent = "ALL"},
    {"Default", .key = "default", .derive = yes_or_no},
    {"QoS", .absent = "N/A"},
    {"\n"},
    {"MaxNodes", .absent = "UNLIMITED"},
    {"MaxTime", .key = "time_limit", "UNLIMITED", FIELD_CLOCK},
    {"MinNodes", .absent = "0"},
    {"MaxCPUsPerNode", .key = "max_cpus_per_node", "UNLIMITED"},
    {"\n"},
    {"Nodes", .key = "nodes", "(null)"},
    {"\n"},
    {"State", .absent = "UP"},
    {"TotalCPUs", .key = "cores", "0"},
    {"TotalNodes", .key = "node_count", "0"},
    {"\n"},
    {"DefMemPerNode", .absent = "UNLIMITED"},
    {"MaxMemPerNode", .absent = "UNLIMITED"},
    {0},
};

static const struct field reservation_fields[] = {
    {"ReservationName", .key = "name"},
    {"StartTime", .key = "start_time", .kind = FIELD_TIME},
    {"EndTime", .key = "end_time", .kind = FIELD_TIME},
    {"Duration", .key = "duration", .kind = FIELD_CLOCK},
    {"\n"},
    {"Nodes", .key = "nodes"},
    {"NodeCnt", .key = "node_count"},
    {"CoreCnt", .key = "cores"},
    {"\n"},
    {"Users", .key = "users", "(null)", .derive = join_list},
    {"Groups", .key = "groups", "(null)", .derive = join_list},
    {"State", .key = "state"},
    {0},
};

struct shown {
    const struct query *query;
    size_t count;
};

static void show_job(void *context, json_t *row)
{
    struct shown *shown = context;

    shown->count++;
    field_print_record(job_fields, row, query_get(shown->query, "oneliner"));
}

int records_show_jobs(struct query *query, const char *ids)
{
    struct selection selection;
    struct shown shown = {query};

    if (ids)
        query_put(query, "jobs", ids);
    int result = selection_read(&selection, query, "queue");
    if (result == 0 && !query_explains(query, selection.words.items) &&
        (result = selection_list(&selection, query, true, show_job, &shown)) == 0 &&
        shown.count == 0) {
        if (ids)
            result = error_set(&query->error, "Invalid job id specified");
        else
            puts("No jobs in the system");
    }
    selection_release(&selection);
    return result;
}

/* Takes the rows. Like Slurm, it says on stdout what it has not found. */
static int show_named(struct query *query, const char *noun, const struct field *fields,
                      json_t *rows, const char *list)
{
    bool on_one_line = query_get(query, "oneliner");
    json_t *by_name = json_object();
    struct strv names = {0};
    int status = !rows ? -1 : list ? hostrange_expand(list, &names, &query->error) : 0;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);

        json_object_set(by_name, wire_name(row, "name"), row);
        if (!list)
            field_print_record(fields, row, on_one_line);
    }
    for (size_t i = 0; status >= 0 && i < names.count; i++) {
        const json_t *row = json_object_get(by_name, names.items[i]);

        if (row)
            field_print_record(fields, row, on_one_line);
        else
            printf("%s %s not found\n", noun, names.items[i]);
        status |= !row;
    }
    if (rows && !list && json_array_size(rows) == 0)
        printf("No %c%ss in the system\n", tolower((unsigned char)*noun), noun + 1);
    strv_release(&names);
    json_decref(by_name);
    json_decref(rows);
    return status;
}

int records_show_nodes(struct query *query, const char *list)
{
    return query_explains(query, (char *[]){"nodes", NULL})
               ? 0
               : show_named(query, "Node", node_fields, estate_nodes(query), list);
}

static void add_totals(json_t *partition, const json_t *nodes)
{
    int count = 0;
    int cores = 0;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        if (estate_is_in(json_array_get(nodes, i), wire_name(partition, "name"))) {
            count++;
            cores += wire_int(json_array_get(nodes, i), "cores");
        }
    }
    json_object_update_new(partition, json_pack("{si si}", "node_count", count, "cores", cores));
}

int records_show_partitions(struct query *query, const char *name)
{
    if (query_explains(query, (char *[]){"pool", "status", NULL}))
        return 0;
    json_t *nodes = estate_nodes(query);
    json_t *partitions = nodes ? estate_partitions(query) : NULL;

    for (size_t i = 0; i < json_array_size(partitions); i++)
        add_totals(json_array_get(partitions, i), nodes);
    json_decref(nodes);
    return show_named(query, "Partition", partition_fields, partitions, name);
}

int records_show_reservations(struct query *query, const char *name)
{
    return query_explains(query, (char *[]){"reserve", "list", NULL})
               ? 0
               : show_named(query, "Reservation", reservation_fields, estate_reservations(query),
                            name);
}

int records_show_config(struct query *query, const char *unused)
{
    if (query_explains(query, (char *[]){"pool", "status", NULL}))
        return 0;
    json_t *status = query_ask(query, POOL_STATUS, json_object());
    if (!status)
        return -1;
    char *now = times_spell(moment_now());
    printf("Configuration data as of %s\n"
           "ClusterName             = %s\n"
           "MaxArraySize            = %d\n"
           "MinJobAge               = %d sec\n"
           "MpiDefault              = pmix\n"
           "SchedulerType           = sched/backfill\n"
           "SelectType              = select/cons_tres\n"
           "SelectTypeParameters    = CR_CORE_MEMORY\n"
           "SlurmctldHost[0]        = %s\n"
           "MUSTER_VERSION          = %s\n",
           now, *wire_name(status, "cluster") ? wire_name(status, "cluster") : "muster", MOST_TASKS,
           SELECTION_RECENT_SECONDS, wire_name(status, "host"), wire_name(status, "version"));
    free(now);
    json_decref(status);
    return 0;
}
