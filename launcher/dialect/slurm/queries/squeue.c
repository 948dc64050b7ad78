/* squeue */

#include "base/wire.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/slurm/queries/facts.h"
#include "launcher/dialect/slurm/queries/selection.h"
#include "launcher/pool/clusters.h"

#include <string.h>

static const struct field job_fields[] = {
    {"JobArrayID", 'i', "JOBID", "id"},
    {"JobID", 'A', "JOBID", .kind = FIELD_WHOLE, .derive = fact_number},
    {"Account", 'a', "ACCOUNT", "account", "(null)"},
    {"ArrayJobID", 'F', "ARRAY_JOB_ID", .derive = fact_array_number},
    {"ArrayTaskID", 'K', "ARRAY_TASK_ID", NULL, "N/A", .derive = fact_indexes},
    {"BatchFlag", 0, "BATCH_FLAG", .derive = fact_batch_flag},
    {"BatchHost", 'B', "EXEC_HOST", NULL, "n/a", .derive = fact_first_node},
    {"Cluster", 0, "CLUSTER", "cluster", "N/A"},
    {"Command", 'o', "COMMAND", "command", "(null)"},
    {"Comment", 'k', "COMMENT", "comment", "(null)"},
    {"cpus-per-task", 0, "CPUS_PER_TASK", .derive = fact_cores_per_task},
    {"Dependency", 'E', "DEPENDENCY", "dependency", "(null)"},
    {"EligibleTime", 0, "ELIGIBLE_TIME", NULL, "N/A", FIELD_TIME, fact_eligible},
    {"EndTime", 'e', "END_TIME", NULL, "N/A", FIELD_TIME, fact_end},
    {"Feature", 'f', "FEATURES", NULL, "(null)"},
    {"Licenses", 'W', "LICENSES", NULL, "(null)"},
    {"MinCpus", 'c', "MIN_CPUS", .derive = fact_cores_per_task},
    {"MinMemory", 'm', "MIN_MEMORY", "memory_bytes", "0", FIELD_MEMORY},
    {"Name", 'j', "NAME", "name"},
    {"Nice", 'y', "NICE", NULL, "0"},
    {"NodeList", 'N', "NODELIST", "nodes"},
    {"NumCPUs", 'C', "CPUS", "cores"},
    {"NumNodes", 'D', "NODES", "node_count"},
    {"NumTasks", 0, "TASKS", "ranks"},
    {"Partition", 'P', "PARTITION", "partition", "(null)"},
    {"PendingTime", 0, "PENDING_TIME", .derive = fact_waited},
    {"Priority", 'p', "PRIORITY", "priority"},
    {"PriorityLong", 'Q', "PRIORITY", "priority"},
    {"QOS", 'q', "QOS", NULL, "(null)"},
    {"Reason", 'r', "REASON", .derive = fact_reason},
    {"ReasonList", 'R', "NODELIST(REASON)", .derive = fact_nodes_or_reason},
    {"Reservation", 'v', "RESERVATION", "reservation", "(null)"},
    {"SchedNodes", 'Y', "SCHEDNODES", NULL, "(null)"},
    {"StartTime", 'S', "START_TIME", NULL, "N/A", FIELD_TIME, fact_start},
    {"State", 'T', "STATE", .derive = fact_state},
    {"StateCompact", 't', "ST", .derive = fact_state_code},
    {"StdErr", 0, "STDERR", "error", "N/A", .derive = fact_path},
    {"StdOut", 0, "STDOUT", "output", "N/A", .derive = fact_path},
    {"SubmitTime", 'V', "SUBMIT_TIME", "submit_time", "N/A", FIELD_TIME},
    {"TimeLeft", 'L', "TIME_LEFT", NULL, "UNLIMITED", FIELD_SPAN, fact_time_left},
    {"TimeLimit", 'l', "TIME_LIMIT", "time_limit", "UNLIMITED", FIELD_SPAN},
    {"TimeUsed", 'M', "TIME", NULL, NULL, FIELD_SPAN, fact_elapsed},
    {"tres-alloc", 0, "TRES_ALLOC", .derive = fact_resources},
    {"tres", 0, "TRES_ALLOC", .derive = fact_resources},
    {"tres-per-node", 'b', "TRES_PER_NODE", NULL, "N/A", .derive = fact_gpus_per_node},
    {"gres", 0, "TRES_PER_NODE", NULL, "N/A", .derive = fact_gpus_per_node},
    {"UserID", 'U', "UID", "uid"},
    {"UserName", 'u', "USER", "user"},
    {"WorkDir", 'Z', "WORK_DIR", "directory", "(null)"},
    {0},
};

static const struct field step_fields[] = {
    {"StepID", 'i', "STEPID", "id"},
    {"StepName", 'j', "NAME", "name"},
    {"Nodes", 'N', "NODELIST", "nodes"},
    {"NumCPUs", 0, "CPUS", "cores"},
    {"NumTasks", 'A', "TASKS", "ranks"},
    {"Partition", 'P', "PARTITION", "partition", "(null)"},
    {"StartTime", 'S', "START_TIME", "start_time", "N/A", FIELD_TIME},
    {"TimeLimit", 'l', "TIME_LIMIT", "time_limit", "UNLIMITED", FIELD_SPAN},
    {"TimeUsed", 'M', "TIME", NULL, NULL, FIELD_SPAN, fact_elapsed},
    {"UserID", 'U', "USER", "uid"},
    {"UserName", 'u', "USER", "user"},
    {0},
};

static const struct phrase phrases[] = {
    {.help = "Which jobs"},
    {"-j --jobs --job", "IDS", "those with these IDs", query_set, "jobs"},
    {"-t --states", "LIST", "those in these states, or all", query_set, "state", "SQUEUE_STATES"},
    {"-n --name", "LIST", "those with these names", query_set, "name", "SQUEUE_NAMES"},
    {"-p --partition --partitions", "LIST", "those in these partitions", query_set, "partition",
     "SQUEUE_PARTITION"},
    {"-u --user --users", "LIST", "those of these users", query_set, "users", "SQUEUE_USERS"},
    {"--me", NULL, "your own", query_set, "me"},
    {"-A --account --accounts", "LIST", "those of these accounts", query_set, "accounts",
     "SQUEUE_ACCOUNT"},
    {"-w --nodelist --nodes", "LIST", "those on these nodes", query_set, "hosts"},
    {"-R --reservation", "NAME", "those in this reservation", query_set, "reservation"},
    {"-s --steps", "[IDS]", "list steps", query_set, "steps"},
    {"--start", NULL, "those that wait, and when they should start", query_set, "start"},
    {.help = "Output"},
    {"-o --format", "FORMAT", "such as '%.18i %t'", query_format, NULL, "SQUEUE_FORMAT"},
    {"-O --Format", "FIELDS", "such as JobID:18,State", query_format, "names", "SQUEUE_FORMAT2"},
    {"-l --long", NULL, "more columns", query_set, "long"},
    {"-h --noheader", NULL, "no heading", query_set, "noheader"},
    {"-r --array", NULL, "a line for each task of an array", query_set, "array", "SQUEUE_ARRAY"},
    {"-S --sort", "FIELDS", "such as P,-i", query_set, "sort", "SQUEUE_SORT"},
    {"--noconvert", NULL, "sizes in megabytes", query_set, "noconvert"},
    {"-a --all", NULL, NULL, phrase_ignore},
    {"--hide", NULL, NULL, phrase_ignore},
    {"-P --priority", NULL, NULL, phrase_ignore},
    {"-i --iterate", "SECONDS", "use watch", phrase_refuse},
    {"-q --qos", "LIST", "a pool has no qualities of service", phrase_refuse},
    {"-L --licenses", "LIST", "a pool has no licenses", phrase_refuse},
    {"--array-unique", NULL, "use --array", phrase_refuse},
    {0},
};

static const struct phrasebook book = {
    "squeue",
    "squeue [OPTIONS]",
    "Lists a pool's jobs as Slurm's squeue does.",
    PHRASES_GETOPT,
    (const struct phrase *const[]){phrases, query_phrases, NULL},
    1,
};

struct view {
    const struct query *query;
    struct selection selection;
    struct sheet *sheet;
    size_t rows;
    bool checks_id; /* that the one ID is known */
};

static void show(void *context, json_t *row)
{
    struct view *view = context;

    view->rows++;
    sheet_add(view->sheet, row);
}

static void take_job(void *context, json_t *row)
{
    struct view *view = context;
    const char *reservation = query_get(view->query, "reservation");

    if (reservation && strcmp(reservation, wire_name(row, "reservation")) != 0)
        return;
    if (query_get(view->query, "array"))
        facts_each_task(row, show, view);
    else
        show(view, row);
}

static void take_step(void *context, json_t *row)
{
    const struct view *view = context;
    json_t *batch = facts_batch_step(row);

    if (batch)
        take_job(context, batch);
    else if (facts_is_step(row) && facts_is(row, "running") &&
             !selection_wants_only_batch(&view->selection, wire_name(row, "id")))
        take_job(context, row);
    json_decref(batch);
}

static const char *usual_format(const struct query *query)
{
    return query_get(query, "steps")   ? "%.15i %.8j %.9P %.8u %.9M %N"
           : query_get(query, "start") ? "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
           : query_get(query, "long")  ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
                                       : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
}

static int renew_sheet(struct view *view, struct query *query)
{
    sheet_destroy(view->sheet);
    view->sheet = query_sheet(query, query_get(query, "steps") ? step_fields : job_fields,
                              usual_format(query));
    return view->sheet ? 0 : -1;
}

static int list(void *context, struct query *query)
{
    struct view *view = context;
    bool steps = query_get(query, "steps");

    if (renew_sheet(view, query) < 0)
        return -1;
    json_object_set_new(view->selection.filter, "steps", json_boolean(steps));
    if (selection_list(&view->selection, query, !steps && query_get(query, "state"),
                       steps ? take_step : take_job, view) < 0)
        return -1;
    if (view->rows == 0 && view->checks_id && selection_check_ids(&view->selection, query) < 0)
        return -1;
    sheet_finish(view->sheet);
    return 0;
}

static int perform(struct query *query)
{
    const char *steps = query_get(query, "steps");
    struct view view = {query};

    if (steps && *steps)
        strv_add(&query->words, steps);
    if (query_get(query, "start") && !query_get(query, "state"))
        query_put(query, "state", "pending");
    if (query_get(query, "start") && !query_get(query, "sort"))
        query_put(query, "sort", "S");
    int result = selection_read(&view.selection, query, "queue");
    if (result == 0)
        result = renew_sheet(&view, query);
    /* Loops wait for this failure, which Slurm has only for a single ID. */
    view.checks_id = json_array_size(json_object_get(view.selection.filter, "ids")) == 1 &&
                     !clusters_are_several();
    if (result == 0 && !query_explains(query, view.selection.words.items))
        result = query_each_cluster(query, list, &view);
    sheet_destroy(view.sheet);
    selection_release(&view.selection);
    return result;
}

int command_squeue(int argc, char **argv)
{
    return query_main(&book, argv, perform);
}
