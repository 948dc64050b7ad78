#include "pool/filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "pool/job.h"

enum {
    PAGE_ROWS = 256,
    MOST_IDS = 2 * TASKS_MOST,
};

struct filter {
    char *sql;
    json_t *values; /* with the ID of the last row read */
    struct id *ids; /* in order */
    size_t id_count;
    json_t *nodes; /* as keys */
    bool steps;
    bool live;
    bool done;
};

static int add_id(struct filter *filter, struct id id, struct error *error)
{
    if (filter->id_count == MOST_IDS)
        return error_set(error, "more than %d jobs are named", MOST_IDS);
    filter->ids = xextend(filter->ids, filter->id_count, sizeof id);
    filter->ids[filter->id_count++] = id;
    return 0;
}

/* An ID, or tasks as a listing names them. */
static int parse_ids(struct filter *filter, const char *text, struct error *error)
{
    const char *bracket = strstr(text, "_[");
    struct id id;

    if (!bracket || text[strlen(text) - 1] != ']')
        return id_parse(text, &id, error) < 0 ? -1 : add_id(filter, id, error);
    char *array = xstrndup(text, (size_t)(bracket - text));
    char *indexes = xstrndup(bracket + 2, strlen(bracket) - 3);
    struct tasks *tasks =
        id_parse(array, &id, error) < 0 ? NULL : tasks_parse(indexes, NULL, error);
    int result = tasks ? 0 : -1;
    while (result == 0 && tasks_count(tasks) > 0)
        result = add_id(filter, (struct id){id.number, tasks_take_first(tasks), ID_NONE}, error);
    tasks_destroy(tasks);
    free(indexes);
    free(array);
    return result;
}

static int read_ids(struct filter *filter, const json_t *body, struct error *error)
{
    struct strv texts = {0};
    json_t *numbers = json_array();
    int result = 0;

    wire_to_strv(json_object_get(body, "ids"), &texts);
    for (size_t i = 0; result == 0 && i < texts.count; i++)
        result = parse_ids(filter, texts.items[i], error);
    if (filter->id_count > 0)
        qsort(filter->ids, filter->id_count, sizeof *filter->ids, id_compare);
    for (size_t i = 0; i < filter->id_count; i++)
        if (i == 0 || filter->ids[i].number != filter->ids[i - 1].number)
            json_array_append_new(numbers, json_integer(filter->ids[i].number));
    json_object_set_new(filter->values, "numbers", numbers);
    strv_release(&texts);
    return result;
}

static int read_nodes(struct filter *filter, const json_t *body, struct error *error)
{
    struct strv lists = {0};
    struct strv names = {0};
    int result = hostrange_expand(wire_name(body, "nodes"), &names, error);

    wire_to_strv(json_object_get(body, "nodes"), &lists);
    for (size_t i = 0; result == 0 && i < lists.count; i++)
        result = hostrange_expand(lists.items[i], &names, error);
    for (size_t i = 0; i < names.count; i++)
        json_object_set_new_nocheck(filter->nodes, names.items[i], json_true());
    strv_release(&lists);
    strv_release(&names);
    return result;
}

static int check_states(const json_t *body, struct error *error)
{
    struct strv names = {0};
    enum job_state state;
    int result = 0;

    wire_to_strv(json_object_get(body, "states"), &names);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = job_parse_state(names.items[i], &state, error);
    strv_release(&names);
    return result;
}

static char *compose_query(const struct filter *filter)
{
    static const char *const columns[] = {"number", "state", "name", "partition", "account"};
    struct buffer sql = {0};

    buffer_printf(&sql,
                  "SELECT number, task, step, %s AND (number, task, step) > "
                  "(:number, :task, :step)",
                  filter->live ? "nodes FROM jobs INDEXED BY live_jobs WHERE end_time IS NULL"
                               : JOB_RECORD_COLUMNS " FROM jobs WHERE tasks IS NOT ''");
    for (size_t i = 0; i < LENGTH(columns); i++) {
        char *list = xasprintf("%ss", columns[i]);

        if (json_array_size(json_object_get(filter->values, list)) > 0)
            buffer_printf(&sql, " AND %s IN (SELECT value FROM json_each(:%s))", columns[i], list);
        free(list);
    }
    if (json_array_size(json_object_get(filter->values, "users")) > 0)
        buffer_printf(&sql, " AND (user IN (SELECT value FROM json_each(:users))"
                            " OR CAST(uid AS TEXT) IN (SELECT value FROM json_each(:users)))");
    if (json_object_get(filter->values, "owner"))
        buffer_printf(&sql, " AND uid = :owner");
    if (wire_real(filter->values, "since") > 0)
        buffer_printf(&sql, " AND (end_time IS NULL OR end_time >= :since)");
    if (wire_real(filter->values, "until") > 0)
        buffer_printf(&sql, " AND submit_time <= :until");
    if (json_object_size(filter->nodes) > 0)
        buffer_printf(&sql, " AND nodes IS NOT NULL");
    if (!filter->steps && filter->id_count == 0)
        buffer_printf(&sql, " AND step < 0");
    buffer_printf(&sql, " ORDER BY number, task, step LIMIT %d", PAGE_ROWS);
    return buffer_take(&sql);
}

struct filter *filter_create(const json_t *body, bool live, struct error *error)
{
    struct filter *filter = xmalloc(sizeof *filter);
    struct id before = {wire_int64(body, "from"), ID_NONE - 1, 0};

    *filter = (struct filter){.values = id_to_row(before),
                              .nodes = json_object(),
                              .steps = wire_bool(body, "steps"),
                              .live = live};
    json_object_update_missing(filter->values, (json_t *)body);
    if (read_ids(filter, body, error) < 0 || read_nodes(filter, body, error) < 0 ||
        check_states(body, error) < 0) {
        filter_destroy(filter);
        return NULL;
    }
    filter->sql = compose_query(filter);
    return filter;
}

void filter_destroy(struct filter *filter)
{
    if (!filter)
        return;
    json_decref(filter->values);
    json_decref(filter->nodes);
    free(filter->ids);
    free(filter->sql);
    free(filter);
}

static bool names(const struct filter *filter, struct id id)
{
    return filter->id_count > 0 &&
           bsearch(&id, filter->ids, filter->id_count, sizeof id, id_compare);
}

bool filter_passes(const struct filter *filter, struct id id)
{
    if (names(filter, id))
        return true;
    if (id.step != ID_NONE && !filter->steps)
        return false;
    return filter->id_count == 0 || names(filter, (struct id){id.number, ID_NONE, ID_NONE}) ||
           names(filter, (struct id){id.number, id.task, ID_NONE});
}

static bool passes_nodes(const struct filter *filter, const char *list)
{
    struct strv nodes = {0};
    struct error ignored;
    bool passes = json_object_size(filter->nodes) == 0;

    if (!passes)
        hostrange_expand(list, &nodes, &ignored);
    for (size_t i = 0; i < nodes.count && !passes; i++)
        passes = json_object_get(filter->nodes, nodes.items[i]);
    strv_release(&nodes);
    return passes;
}

bool filter_admits(const struct filter *filter, const json_t *row)
{
    struct id id = id_from_row(row);
    bool may_have_tasks =
        filter->live ? id.task == ID_NONE && id.step == ID_NONE : *wire_name(row, "tasks");

    return (filter_passes(filter, id) || may_have_tasks) &&
           passes_nodes(filter, wire_name(row, "nodes"));
}

json_t *filter_values(const struct filter *filter)
{
    return filter->values;
}

json_t *filter_read(struct filter *filter, struct store *store, struct error *error)
{
    json_t *page = store_read(store, filter->sql, json_incref(filter->values), error);
    json_t *rows = page ? json_array() : NULL;

    filter->done = json_array_size(page) < PAGE_ROWS;
    for (size_t i = 0; i < json_array_size(page); i++) {
        json_t *row = json_array_get(page, i);

        if (filter_admits(filter, row))
            json_array_append(rows, row);
        if (i + 1 == PAGE_ROWS)
            json_object_update_new(filter->values, id_to_row(id_from_row(row)));
    }
    json_decref(page);
    return rows;
}

bool filter_is_done(const struct filter *filter)
{
    return filter->done;
}

struct question {
    const struct filter *filter;
    int64_t number;
};

static bool wants_task(void *context, int index)
{
    const struct question *question = context;

    return filter_passes(question->filter, (struct id){question->number, index, ID_NONE});
}

struct tasks *filter_take_tasks(const struct filter *filter, int64_t number, struct tasks *tasks)
{
    return tasks_take(tasks, wants_task, &(struct question){filter, number});
}

json_t *filter_name_tasks(const struct filter *filter, int64_t number, const char *tasks)
{
    char *text = xstrdup(tasks);
    json_t *name = NULL;

    if (*text && !filter_passes(filter, (struct id){number, ID_NONE, ID_NONE})) {
        struct error ignored;
        struct tasks *all = tasks_parse(text, NULL, &ignored);
        struct tasks *taken = all ? filter_take_tasks(filter, number, all) : tasks_create();

        free(text);
        text = tasks_format(taken);
        tasks_destroy(taken);
        tasks_destroy(all);
    }
    if (*text)
        name = json_sprintf(strpbrk(text, ",-") ? "%lld_[%s]" : "%lld_%s", (long long)number, text);
    free(text);
    return name;
}
