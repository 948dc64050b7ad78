/* sacct */

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/wire.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/slurm/queries/facts.h"
#include "launcher/dialect/slurm/queries/selection.h"
#include "launcher/pool/commands/survey.h"
#include "launcher/pool/protocol.h"

#define USUAL_FORMAT "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FORMAT "JobID,State,ExitCode"
#define LONG_FORMAT                                                                                \
    "JobID,JobIDRaw,JobName,Partition,MaxRSS,NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,"  \
    "ReqMem,ConsumedEnergy,ReqTRES,AllocTRES"

static json_t *granted(const struct field *field, const json_t *row)
{
    return *wire_name(row, "nodes") ? fact_resources(field, row) : NULL;
}

/* In order, since a name's beginning stands for the first that fits. Those with only a width are
 * not measured here. */
static const struct field fields[] = {
    {"Account", .key = "account", .width = 10},
    {"AllocCPUS", .key = "cores", .derive = fact_if_started, .width = 10},
    {"AllocNodes", .key = "node_count", .derive = fact_if_started, .width = 10},
    {"AllocTRES", .derive = granted, .width = 10},
    {"AveCPU", .width = 10},
    {"AveCPUFreq", .key = "frequency_khz", .width = 10},
    {"AveDiskRead", .width = 14},
    {"AveDiskWrite", .width = 14},
    {"AveRSS", .width = 10},
    {"AveVMSize", .width = 10},
    {"Cluster", .key = "cluster", .width = 10},
    {"Comment", .key = "comment", .width = 14},
    {"ConsumedEnergy", .key = "energy_joules", .width = 14},
    {"ConsumedEnergyRaw", .key = "energy_joules", .width = 17},
    {"CPUTime", .kind = FIELD_CLOCK, .derive = fact_core_seconds, .width = 10},
    {"CPUTimeRAW", .derive = fact_core_seconds, .width = 10},
    {"DerivedExitCode", .width = 15},
    {"Elapsed", .kind = FIELD_CLOCK, .derive = fact_elapsed, .width = 10},
    {"ElapsedRaw", .derive = fact_elapsed, .width = 10},
    {"Eligible", .kind = FIELD_TIME, .derive = fact_eligible, .width = 19},
    {"End", 0, NULL, "end_time", "Unknown", FIELD_TIME, .width = 19},
    {"ExitCode", .derive = fact_exit_code, .width = 8},
    {"JobID", .key = "id", .width = -12},
    {"JobIDRaw", .kind = FIELD_WHOLE, .derive = fact_number, .width = -12},
    {"JobName", .key = "name", .width = 10},
    {"MaxDiskRead", .width = 12},
    {"MaxDiskWrite", .width = 12},
    {"MaxRSS", .key = "peak_memory_bytes", .kind = FIELD_RSS, .width = 10},
    {"MaxRSSNode", .width = 10},
    {"MaxVMSize", .width = 10},
    {"NCPUS", .key = "cores", .width = 10},
    {"NNodes", .key = "node_count", .width = 8},
    {"NodeList", 0, NULL, "nodes", "None assigned", .width = 15},
    {"NTasks", .key = "ranks", .width = 8},
    {"Partition", .key = "partition", .width = 10},
    {"Planned", .kind = FIELD_CLOCK, .derive = fact_waited, .width = 10},
    {"Priority", .key = "priority", .width = 10},
    {"QOS", .width = 10},
    {"Reason", 0, NULL, "reason", "None", .width = 22},
    {"ReqCPUS", .key = "cores", .width = 8},
    {"ReqMem", .kind = FIELD_MEMORY, .derive = fact_memory, .width = 10},
    {"ReqNodes", .key = "node_count", .width = 8},
    {"ReqTRES", .derive = fact_resources, .width = 10},
    {"Reservation", .key = "reservation", .width = 20},
    {"Reserved", .kind = FIELD_CLOCK, .derive = fact_waited, .width = 10},
    {"Restarts", .derive = fact_restarts, .width = 8},
    {"Start", 0, NULL, NULL, "Unknown", FIELD_TIME, fact_start, 19},
    {"State", .derive = fact_state, .width = 10},
    {"StdErr", .key = "error", .derive = fact_path, .width = 20},
    {"StdOut", .key = "output", .derive = fact_path, .width = 20},
    {"Submit", .key = "submit_time", .kind = FIELD_TIME, .width = 19},
    {"Suspended", .absent = "00:00:00", .width = 10},
    {"SystemCPU", 0, NULL, "system_seconds", "00:00:00", FIELD_CPU_TIME, .width = 10},
    {"Timelimit", 0, NULL, "time_limit", "UNLIMITED", FIELD_CLOCK, .width = 10},
    {"TimelimitRaw", 0, NULL, "time_limit", "UNLIMITED", FIELD_MINUTES, .width = 10},
    {"TotalCPU", .kind = FIELD_CPU_TIME, .derive = fact_cpu_seconds, .width = 10},
    {"UID", .key = "uid", .width = 6},
    {"User", .key = "user", .width = 9},
    {"UserCPU", 0, NULL, "user_seconds", "00:00:00", FIELD_CPU_TIME, .width = 10},
    {"WorkDir", .key = "directory", .width = 20},
    {0},
};

static int print_fields(void *target, const struct phrase *phrase, char *const *values,
                        struct error *error)
{
    for (size_t i = 0; fields[i].name; i++)
        printf("%-19s%c", fields[i].name, i % 4 == 3 || !fields[i + 1].name ? '\n' : ' ');
    return OPTIONS_ANSWERED;
}

static int set_unit(void *target, const struct phrase *phrase, char *const *values,
                    struct error *error)
{
    char unit[] = {(char)toupper((unsigned char)values[0][0]), '\0'};

    if (!*unit || !strchr("KMGTP", *unit))
        return error_set(error, "'%s' is none of K, M, G, T and P", values[0]);
    query_put(target, "unit", unit);
    return 0;
}

static const struct phrase phrases[] = {
    {.help = "Which jobs"},
    {"-j --jobs --job", "IDS", "those with these IDs, of any time", query_append, "jobs"},
    {"-s --state", "LIST", "those in these states", query_append, "state"},
    {"--name", "LIST", "those with these names", query_append, "name"},
    {"-r --partition", "LIST", "those in these partitions", query_append, "partition"},
    {"-u --user --uid", "LIST", "those of these users", query_append, "users"},
    {"-a --allusers", NULL, "those of every user", query_set, "allusers"},
    {"-A --accounts", "LIST", "those of these accounts", query_append, "accounts"},
    {"-N --nodelist", "LIST", "those on these nodes", query_set, "hosts"},
    {"-S --starttime --start", "TIME", "those since TIME, and not midnight", query_set, "since"},
    {"-E --endtime --end", "TIME", "those until TIME", query_set, "until"},
    {"-X --allocations", NULL, "no steps", query_set, "allocations"},
    {"-L --allclusters", NULL, "those of every cluster", query_set, "clusters=all"},
    {.help = "Output"},
    {"-o --format --fields", "FIELDS", "such as JobID%20,State", query_append, "format",
     "SACCT_FORMAT"},
    {"-e --helpformat", NULL, "list the fields", print_fields},
    {"-b --brief", NULL, "fewer columns", query_set, "preset=" BRIEF_FORMAT},
    {"-l --long", NULL, "more columns", query_set, "preset=" LONG_FORMAT},
    {"-n --noheader", NULL, "no heading", query_set, "noheader"},
    {"-p --parsable", NULL, "a bar after each column", query_set, "parsable=after"},
    {"-P --parsable2", NULL, "a bar between columns", query_set, "parsable"},
    {"--delimiter", "TEXT", "this in place of the bar", query_set, "delimiter"},
    {"--array", NULL, "a line for each task of an array", query_set, "array"},
    {"--units", "UNIT", "sizes in K, M, G, T or P", set_unit},
    {"--noconvert", NULL, "sizes in K or M", query_set, "unit=-"},
    {"-D --duplicates", NULL, NULL, phrase_ignore},
    {"-T --truncate", NULL, "times are always the job's own", phrase_refuse},
    {"-c --completion -f --file", NULL, "a pool has one set of accounts", phrase_refuse},
    {"-B --batch-script --env-vars", NULL, "the accounts do not keep that", phrase_refuse},
    {"-g --gid --group -q --qos -W --wckeys -x --associations -C --constraints -F --flags", "LIST",
     "the accounts do not keep that", phrase_refuse},
    {"-i --nnodes -I --ncpus -k --timelimit-min -K --timelimit-max -R --reason", "VALUE",
     "filter the output", phrase_refuse},
    {0},
};

static const struct phrasebook book = {
    "sacct",
    "sacct [OPTIONS]",
    "Lists a pool's accounts as Slurm's sacct does.",
    PHRASES_GETOPT,
    (const struct phrase *const[]){phrases, query_phrases, NULL},
    1,
};

struct view {
    const struct query *query;
    struct selection selection;
    struct sheet *sheet;
    bool has_steps;
    bool has_rows;
    char *hidden; /* the job whose steps are left out */
};

static void show(void *sheet, json_t *row)
{
    sheet_add(sheet, row);
}

static void show_step(struct view *view, json_t *step)
{
    static const char *const jobs_only[] = {"user",      "uid",         "partition",    "priority",
                                            "directory", "reservation", "memory_bytes", "comment"};

    for (size_t i = 0; i < LENGTH(jobs_only); i++)
        json_object_del(step, jobs_only[i]);
    json_object_set_new(step, "time_limit", json_string(""));
    sheet_add(view->sheet, step);
}

static void show_job(struct view *view, json_t *row)
{
    json_t *batch = view->has_steps ? facts_batch_step(row) : NULL;

    json_object_del(row, "ranks");
    if (batch)
        json_object_del(row, "peak_memory_bytes");
    if (query_get(view->query, "array") && strchr(wire_name(row, "id"), '['))
        facts_each_task(row, show, view->sheet);
    else if (!selection_wants_only_batch(&view->selection, wire_name(row, "id")))
        sheet_add(view->sheet, row);
    if (batch)
        show_step(view, batch);
    json_decref(batch);
}

/* Steps follow their job, and are chosen with it, whatever their own names and states. */
static void take(void *context, json_t *row)
{
    struct view *view = context;
    const char *id = wire_name(row, "id");

    view->has_rows = true;
    if (facts_is_step(row)) {
        if ((!view->hidden || strncmp(id, view->hidden, strlen(view->hidden)) != 0) &&
            !selection_wants_only_batch(&view->selection, id))
            show_step(view, row);
    } else if (selection_allows(&view->selection, "names", wire_name(row, "name")) &&
               selection_allows(&view->selection, "states", wire_name(row, "state"))) {
        free(view->hidden);
        view->hidden = NULL; /* another cluster may have had the same ID */
        show_job(view, row);
    } else {
        free(view->hidden);
        view->hidden = xasprintf("%s.", id);
    }
}

static int list(struct view *view, struct query *query)
{
    json_t *body = json_copy(view->selection.filter);

    if (view->has_steps) {
        json_object_del(body, "names");
        json_object_del(body, "states");
        json_object_set_new(body, "steps", json_true());
    }
    int result = view->selection.is_empty
                     ? 0
                     : survey_list(POOL_ACCT, json_incref(body), &(struct survey_taker){take, view},
                                   &query->error);
    if (result == 0 || view->has_rows)
        sheet_finish(view->sheet);
    json_decref(body);
    return result;
}

static struct sheet *create_sheet(struct query *query)
{
    const char *preset = query_get(query, "preset");
    const char *given = query_get(query, "format");
    const char *parsable = query_get(query, "parsable");
    const char *delimiter = query_get(query, "delimiter") ? query_get(query, "delimiter") : "|";

    if (!preset && !given && !(given = query_get(query, "inherited format")))
        given = USUAL_FORMAT;
    char *format = xasprintf("%s,%s", preset ? preset : "", given ? given : "");
    struct sheet_style style = {
        SHEET_ACCOUNTS, format, .has_no_heading = query_get(query, "noheader"),
        .delimiter = parsable ? delimiter : NULL, .ends_with_delimiter = parsable && *parsable};
    if (query_get(query, "unit"))
        style.unit = *query_get(query, "unit");
    struct sheet *sheet = sheet_create(fields, &style, &query->error);
    free(format);
    return sheet;
}

static int perform(struct query *query)
{
    struct view view = {query, .has_steps = !query_get(query, "allocations")};

    if (query->words.count > 0)
        return error_set(&query->error, "unexpected word '%s'", query->words.items[0]);
    if (!query_get(query, "jobs") && !query_get(query, "since"))
        query_put(query, "since", "today");
    if (!query_get(query, "jobs") && !query_get(query, "users") && !query_get(query, "allusers") &&
        getuid() != 0)
        query_put(query, "me", "");
    int result = selection_read(&view.selection, query, "acct");
    if (view.has_steps)
        strv_add(&view.selection.words, "--steps");
    if (result == 0 && !(view.sheet = create_sheet(query)))
        result = -1;
    if (result == 0 && !query_explains(query, view.selection.words.items))
        result = list(&view, query);
    free(view.hidden);
    sheet_destroy(view.sheet);
    selection_release(&view.selection);
    return result;
}

int command_sacct(int argc, char **argv)
{
    return query_main(&book, argv, perform);
}
