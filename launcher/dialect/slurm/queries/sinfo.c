/* sinfo. A line stands for a group of nodes that agree in every column that is not derived. Its row
 * is its first node's, with its partition's values and the group as "members". */

#include <string.h>

#include "base/hostrange.h"
#include "base/wire.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/slurm/queries/estate.h"

static json_t *count_nodes(const struct field *field, const json_t *row)
{
    return json_integer((json_int_t)json_array_size(json_object_get(row, "members")));
}

static json_t *name_nodes(const struct field *field, const json_t *row)
{
    const json_t *members = json_object_get(row, "members");
    struct strv names = {0};

    for (size_t i = 0; i < json_array_size(members); i++)
        strv_add(&names, wire_name(json_array_get(members, i), "name"));
    char *list = hostrange_compress(&names);
    json_t *value = json_string(list);
    free(list);
    strv_release(&names);
    return value;
}

/* Allocated, idle, other and all: of cores where the field has a key, and else of nodes. */
static json_t *tally(const struct field *field, const json_t *row)
{
    const json_t *members = json_object_get(row, "members");
    long used = 0;
    long idle = 0;
    long all = 0;

    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *node = json_array_get(members, i);
        int size = field->key ? wire_int(node, "cores") : 1;
        int busy = field->key ? wire_int(node, "used_cores") : wire_int(node, "used_cores") > 0;

        all += size;
        if (!estate_has_state(node, "down"))
            used += busy;
        if (!estate_has_state(node, "down") && !estate_has_state(node, "drain"))
            idle += size - busy;
    }
    return field->letter == 'A'
               ? json_sprintf("%ld/%ld", used, idle)
               : json_sprintf("%ld/%ld/%ld/%ld", used, idle, all - used - idle, all);
}

/* "4+" or "4-8" where the nodes differ. */
static json_t *spread(const struct field *field, const json_t *row, bool as_range)
{
    const json_t *members = json_object_get(row, "members");
    json_t *least = json_object_get(row, field->key);
    json_t *most = least;

    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *value = json_object_get(json_array_get(members, i), field->key);

        least = json_number_value(value) < json_number_value(least) ? value : least;
        most = json_number_value(value) > json_number_value(most) ? value : most;
    }
    char *low = field_format(field, least, 0);
    char *high = field_format(field, most, 0);
    json_t *value = strcmp(low, high) == 0 ? json_incref(least)
                    : as_range             ? json_sprintf("%s-%s", low, high)
                                           : json_sprintf("%s+", low);
    free(high);
    free(low);
    return value;
}

static json_t *at_least(const struct field *field, const json_t *row)
{
    return spread(field, row, false);
}

static json_t *range(const struct field *field, const json_t *row)
{
    return spread(field, row, true);
}

static const struct field fields[] = {
    {"AllocMem", 0, "ALLOCMEM", "used_memory_bytes", NULL, FIELD_MEGABYTES},
    {"Available", 'a', "AVAIL", NULL, "up"},
    {"Cluster", 'V', "CLUSTER", "cluster", "N/A"},
    {"Cores", 'Y', "CORES", NULL, "N/A"},
    {"CPUs", 'c', "CPUS", "cores", .derive = at_least},
    {"CPUsLoad", 'O', "CPU_LOAD", "load", "N/A", FIELD_LOAD, range},
    {"CPUsState", 'C', "CPUS(A/I/O/T)", "cores", .derive = tally},
    {"Disk", 'd', "TMP_DISK", NULL, "0"},
    {"Features", 'f', "AVAIL_FEATURES", NULL, "(null)"},
    {"features_act", 'b', "ACTIVE_FEATURES", NULL, "(null)"},
    {"FreeMem", 'e', "FREE_MEM", "free_memory_bytes", "N/A", FIELD_MEGABYTES, range},
    {"Gres", 'G', "GRES", "gres", "(null)"},
    {"GresUsed", 0, "GRES_USED", "gres_used", "(null)"},
    {"Groups", 'g', "GROUPS", NULL, "all"},
    {"MaxCPUsPerNode", 'B', "MAX_CPUS_PER_NODE", "max_cpus_per_node", "UNLIMITED"},
    {"Memory", 'm', "MEMORY", "memory_bytes", NULL, FIELD_MEGABYTES, at_least},
    {"NodeAddr", 'o', "NODE_ADDR", "name"},
    {"NodeAI", 'A', "NODES(A/I)", .derive = tally},
    {"NodeAIOT", 'F', "NODES(A/I/O/T)", .derive = tally},
    {"NodeHost", 'n', "HOSTNAMES", "name"},
    {"NodeList", 'N', "NODELIST", .derive = name_nodes},
    {"Nodes", 'D', "NODES", .derive = count_nodes},
    {"OverSubscribe", 'h', "OVERSUBSCRIBE", NULL, "NO"},
    {"Partition", 'P', "PARTITION", "marked_partition", "(null)"},
    {"PartitionName", 'R', "PARTITION", "partition", "(null)"},
    {"Reason", 'E', "REASON", "why", "none"},
    {"Root", 'r', "ROOT", NULL, "no"},
    {"Size", 's', "JOB_SIZE", NULL, "1-infinite"},
    {"SocketCoreThread", 'z', "S:C:T", NULL, "N/A"},
    {"Sockets", 'X', "SOCKETS", NULL, "N/A"},
    {"StateCompact", 't', "STATE", "short_state"},
    {"StateLong", 'T', "STATE", "long_state"},
    {"Threads", 'Z', "THREADS", NULL, "N/A"},
    {"Time", 'l', "TIMELIMIT", "time_limit", "infinite", FIELD_SPAN},
    {"TimeStamp", 'H', "TIMESTAMP", NULL, "Unknown"},
    {"User", 'u', "USER", NULL, "Unknown"},
    {"UserLong", 'U', "USER", NULL, "Unknown"},
    {"Weight", 'w', "WEIGHT", NULL, "1"},
    {0},
};

static const struct field reservation_fields[] = {
    {"", 'n', "RESV_NAME", "name"},
    {"", 't', "STATE", "state"},
    {"", 's', "START_TIME", "start_time", .kind = FIELD_TIME},
    {"", 'e', "END_TIME", "end_time", .kind = FIELD_TIME},
    {"", 'd', "DURATION", "duration", .kind = FIELD_CLOCK},
    {"", 'N', "NODELIST", "nodes"},
    {0},
};

static const struct phrase phrases[] = {
    {.help = "Which nodes"},
    {"-p --partition --partitions", "LIST", "those in these partitions", query_set, "partition",
     "SINFO_PARTITION"},
    {"-n --nodes", "LIST", "these", query_set, "nodes"},
    {"-t --states", "LIST", "those in these states", query_set, "state"},
    {"-d --dead", NULL, "those that are down", query_set, "health=down"},
    {"-r --responding", NULL, "those that are not", query_set, "health=idle,alloc,drain"},
    {"-R --list-reasons", NULL, "those that are down or drained, and why", query_set, "reasons"},
    {"-T --reservation", NULL, "list reservations", query_set, "reservations"},
    {.help = "Output"},
    {"-o --format", "FORMAT", "such as '%P %.6D'", query_format, NULL, "SINFO_FORMAT"},
    {"-O --Format", "FIELDS", "such as NodeList:30,CPUs", query_format, "names"},
    {"-N --Node", NULL, "a line for each node", query_set, "each"},
    {"-s --summarize", NULL, "a line for each partition", query_set, "summary"},
    {"-e --exact", NULL, "keep nodes of different sizes apart", query_set, "exact"},
    {"-l --long", NULL, "more columns", query_set, "long"},
    {"-h --noheader", NULL, "no heading", query_set, "noheader"},
    {"-S --sort", "FIELDS", "such as P,-t", query_set, "sort", "SINFO_SORT"},
    {"-a --all", NULL, NULL, phrase_ignore},
    {"--hide", NULL, NULL, phrase_ignore},
    {"--noconvert", NULL, NULL, phrase_ignore},
    {"-i --iterate", "SECONDS", "use watch", phrase_refuse},
    {0},
};

static const struct phrasebook book = {
    "sinfo",
    "sinfo [OPTIONS]",
    "Lists a pool's partitions and nodes as Slurm's sinfo does.",
    PHRASES_GETOPT,
    (const struct phrase *const[]){phrases, query_phrases, NULL},
    1,
};

struct view {
    struct query *query;
    struct sheet *sheet;
    struct strv partitions;
    struct strv states;
    struct strv health;
    json_t *names;  /* of the chosen nodes, as keys; or NULL */
    json_t *groups; /* by what their nodes agree in */
};

static int read_choice(struct view *view, struct query *query)
{
    const char *states = query_get(query, "state");
    struct strv names = {0};
    int result = 0;

    strv_split(&view->partitions, query_get(query, "partition"), ",");
    strv_split(&view->health, query_get(query, "health"), ",");
    strv_split(&view->states, states || !query_get(query, "reasons") ? states : "down,drain", ",");
    for (size_t i = 0; i < view->states.count; i++)
        if (estate_has_state(NULL, view->states.items[i]) < 0)
            return error_set(&query->error, "'%s' is not a node's state", view->states.items[i]);
    if (query_get(query, "nodes")) {
        view->names = json_object();
        result = hostrange_expand(query_get(query, "nodes"), &names, &query->error);
    }
    for (size_t i = 0; i < names.count; i++)
        json_object_set_new_nocheck(view->names, names.items[i], json_true());
    strv_release(&names);
    return result;
}

static bool has_any(const json_t *node, const struct strv *states)
{
    for (size_t i = 0; i < states->count; i++)
        if (estate_has_state(node, states->items[i]))
            return true;
    return states->count == 0;
}

/* The caller frees the result. */
static char *name_group(const struct view *view, const json_t *row)
{
    bool is_exact = query_get(view->query, "exact");
    struct buffer key = {0};
    const struct field *field;

    buffer_printf(&key, "%s", query_get(view->query, "each") ? wire_name(row, "name") : "");
    for (size_t i = 0; (field = sheet_field(view->sheet, i)); i++) {
        if (field->derive && !(is_exact && (field->derive == at_least || field->derive == range)))
            continue;
        char *text = field_text(field, row, 0);
        buffer_printf(&key, "\n%s", text);
        free(text);
    }
    return buffer_take(&key);
}

/* A node counts once in a group, in however many of its partitions. */
static void join(struct view *view, json_t *node, json_t *partition, size_t place)
{
    json_t *row = json_copy(node);

    json_object_set_new(row, "place", json_integer((json_int_t)place));
    if (partition) {
        json_object_update_missing(row, partition);
        json_object_set(row, "partition", json_object_get(partition, "name"));
        json_object_set_new(row, "marked_partition",
                            json_sprintf("%s%s", wire_name(partition, "name"),
                                         wire_bool(partition, "default") ? "*" : ""));
    }
    char *key = name_group(view, row);
    if (!json_object_get(view->groups, key)) {
        json_object_set_new(row, "members", json_array());
        json_object_set_nocheck(view->groups, key, row);
    }
    json_t *members = json_object_get(json_object_get(view->groups, key), "members");
    if (json_array_get(members, json_array_size(members) - 1) != node)
        json_array_append(members, node);
    free(key);
    json_decref(row);
}

static void sort_in(struct view *view, json_t *node, const json_t *partitions)
{
    if ((view->names && !json_object_get(view->names, wire_name(node, "name"))) ||
        !has_any(node, &view->states) || !has_any(node, &view->health))
        return;
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const char *name = wire_name(json_array_get(partitions, i), "name");

        if (estate_is_in(node, name) &&
            (view->partitions.count == 0 || strv_contains(&view->partitions, name)))
            join(view, node, json_array_get(partitions, i), i);
    }
    if (view->partitions.count == 0 && json_array_size(json_object_get(node, "partitions")) == 0)
        join(view, node, NULL, json_array_size(partitions));
}

static int compare_groups(const void *a, const void *b)
{
    const json_t *one = *(json_t *const *)a;
    const json_t *other = *(json_t *const *)b;
    int order = wire_int(one, "place") - wire_int(other, "place");

    if (order == 0)
        order = wire_int(one, "rank") - wire_int(other, "rank");
    return order ? order : strverscmp(wire_name(one, "name"), wire_name(other, "name"));
}

static void show_groups(struct view *view)
{
    void **rows = xcalloc(json_object_size(view->groups) + 1, sizeof *rows);
    size_t count = 0;

    for (void *at = json_object_iter(view->groups); at;
         at = json_object_iter_next(view->groups, at))
        rows[count++] = json_object_iter_value(at);
    qsort(rows, count, sizeof *rows, compare_groups);
    for (size_t i = 0; i < count; i++)
        sheet_add(view->sheet, rows[i]);
    sheet_finish(view->sheet);
    free(rows);
}

static const char *usual_format(const struct query *query)
{
    bool is_long = query_get(query, "long");

    if (query_get(query, "summary"))
        return "%#P %.5a %.10l %.16F %N";
    if (query_get(query, "each"))
        return is_long ? "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                       : "%#N %.6D %.#P %6t";
    if (query_get(query, "reasons"))
        return is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
    return is_long ? "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
                   : "%#P %.5a %.10l %.6D %.6t %N";
}

static int list_nodes(void *context, struct query *query)
{
    struct view *view = context;

    json_object_clear(view->groups);
    sheet_destroy(view->sheet);
    view->sheet = query_sheet(query, fields, usual_format(query));
    json_t *partitions = estate_partitions(query);
    json_t *nodes = partitions ? estate_nodes(query) : NULL;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        if (*query_get(query, "cluster"))
            json_object_set_new(json_array_get(nodes, i), "cluster",
                                json_string(query_get(query, "cluster")));
        sort_in(view, json_array_get(nodes, i), partitions);
    }
    if (nodes)
        show_groups(view);
    json_decref(partitions);
    json_decref(nodes);
    return nodes ? 0 : -1;
}

static int list_reservations(void *context, struct query *query)
{
    json_t *rows = estate_reservations(query);
    struct sheet *sheet =
        sheet_create(reservation_fields,
                     &(struct sheet_style){SHEET_LETTERS, "%#n  %.8t  %.19s  %.19e  %.11d  %N",
                                           .has_no_heading = query_get(query, "noheader")},
                     &query->error);

    for (size_t i = 0; i < json_array_size(rows); i++)
        sheet_add(sheet, json_array_get(rows, i));
    if (json_array_size(rows) > 0)
        sheet_finish(sheet);
    sheet_destroy(sheet);
    json_decref(rows);
    return rows ? 0 : -1;
}

static int perform(struct query *query)
{
    if (query->words.count > 0)
        return error_set(&query->error, "unexpected word '%s'", query->words.items[0]);
    if (query_get(query, "reservations"))
        return query_explains(query, (char *[]){"reserve", "list", NULL})
                   ? 0
                   : query_each_cluster(query, list_reservations, NULL);
    if (query_get(query, "each") && !query_get(query, "sort"))
        query_put(query, "sort", "N");
    struct view view = {query, query_sheet(query, fields, usual_format(query)),
                        .groups = json_object()};
    int result = view.sheet ? read_choice(&view, query) : -1;

    if (result == 0 && !query_explains(query, (char *[]){"nodes", NULL}))
        result = query_each_cluster(query, list_nodes, &view);
    sheet_destroy(view.sheet);
    strv_release(&view.partitions);
    strv_release(&view.states);
    strv_release(&view.health);
    json_decref(view.names);
    json_decref(view.groups);
    return result;
}

int command_sinfo(int argc, char **argv)
{
    return query_main(&book, argv, perform);
}
