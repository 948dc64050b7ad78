#include "launcher/inspect/gauge.h"

#include <string.h>

#include "base/wire.h"
#include "launcher/inspect/answer.h"

/* In percent of a CPU. A rank is out of balance below that share of the busiest one. */
#define IDLE_BELOW 5.0
#define BUSY_FROM 20.0
#define BALANCED_SHARE 0.6
#define NEARLY_ALL_PINNED 0.9

static int compare_rows(const void *a, const void *b, void *key)
{
    return wire_int(*(json_t *const *)a, key) - wire_int(*(json_t *const *)b, key);
}

/* A new array of copies. */
static json_t *sort_rows(const json_t *rows, const char *key)
{
    size_t count = json_array_size(rows);
    json_t **items = xcalloc(count, sizeof(json_t *));
    json_t *sorted = json_array();

    for (size_t i = 0; i < count; i++)
        items[i] = json_array_get(rows, i);
    qsort_r(items, count, sizeof(json_t *), compare_rows, (void *)key);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(sorted, json_copy(items[i]));
    free(items);
    return sorted;
}

/* Rows by the number in one of their members. */
static json_t *look_up(json_t *index, const json_t *row, const char *key, json_t *entry)
{
    char name[16];

    snprintf(name, sizeof name, "%d", wire_int(row, key));
    if (entry)
        json_object_set(index, name, entry);
    return json_object_get(index, name);
}

static json_t *index_rows(const json_t *rows, const char *key)
{
    json_t *index = json_object();

    for (size_t i = 0; i < json_array_size(rows); i++)
        look_up(index, json_array_get(rows, i), key, json_array_get(rows, i));
    return index;
}

static double number(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

static json_t *rate(const json_t *before, const json_t *now, const char *key, double seconds)
{
    double growth = number(now, key) - number(before, key);

    return before && json_is_number(json_object_get(now, key)) && seconds > 0 && growth >= 0
               ? json_integer((json_int_t)(growth / seconds + 0.5))
               : json_null();
}

static json_t *gauge_node(const json_t *before, const json_t *now)
{
    static const char *const counters[] = {"rdma_received", "rdma_sent", "ip_received", "ip_sent"};
    double seconds = before ? number(now, "clock") - number(before, "clock") : 0;
    json_t *node = json_pack("{sO si sf s[] so}", "host", json_object_get(now, "host"), "node",
                             wire_int(now, "node"), "seconds", seconds, "rows", "watts",
                             rate(before, now, "joules", seconds));

    for (size_t i = 0; i < LENGTH(counters); i++) {
        char *key = xasprintf("%s_bytes_per_second", counters[i]);

        json_object_set_new(node, key, rate(before, now, counters[i], seconds));
        free(key);
    }
    return node;
}

static void sum_up(json_t *node, const json_t *rows)
{
    size_t count = json_array_size(rows);
    const json_t *most = json_array_get(rows, 0);
    double percent = 0;
    json_int_t memory = 0;

    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(rows, i);

        percent += number(row, "cpu_percent");
        memory += wire_int64(row, "memory_bytes");
        most = number(row, "pinned_bytes") > number(most, "pinned_bytes") ? row : most;
    }
    json_object_update_new(node,
                           json_pack("{si so sI sO? sO?}", "ranks", (int)count, "cpu_percent",
                                     count && number(node, "seconds") > 0
                                         ? json_integer((json_int_t)(percent / (double)count + 0.5))
                                         : json_null(),
                                     "memory_bytes", memory, "pinned_bytes",
                                     json_object_get(most, "pinned_bytes"), "pinned_limit_bytes",
                                     json_object_get(most, "pinned_limit_bytes")));
}

/* Ranks share where more of them are confined to some rank's cores than it has cores. */
static void find_sharing(const json_t *rows, hwloc_bitmap_t sharing)
{
    json_t *groups = json_object();
    const char *text;
    json_t *unused;

    for (size_t i = 0; i < json_array_size(rows); i++)
        if (*wire_name(json_array_get(rows, i), "cores"))
            answer_add_rank(groups, wire_name(json_array_get(rows, i), "cores"),
                            wire_int(json_array_get(rows, i), "rank"));
    hwloc_bitmap_t *cores = xcalloc(json_object_size(groups), sizeof(hwloc_bitmap_t));
    hwloc_bitmap_t *ranks = xcalloc(json_object_size(groups), sizeof(hwloc_bitmap_t));
    hwloc_bitmap_t inside = answer_read_set(NULL);
    size_t count = 0;
    json_object_foreach (groups, text, unused) {
        hwloc_bitmap_list_sscanf(cores[count] = answer_read_set(NULL), text);
        ranks[count++] = answer_read_set(unused);
    }
    for (size_t outer = 0; outer < count; outer++) {
        hwloc_bitmap_zero(inside);
        for (size_t i = 0; i < count; i++)
            if (hwloc_bitmap_isincluded(cores[i], cores[outer]))
                hwloc_bitmap_or(inside, inside, ranks[i]);
        if (hwloc_bitmap_weight(inside) > hwloc_bitmap_weight(cores[outer]))
            hwloc_bitmap_or(sharing, sharing, inside);
    }
    for (size_t i = 0; i < count; i++) {
        hwloc_bitmap_free(cores[i]);
        hwloc_bitmap_free(ranks[i]);
    }
    hwloc_bitmap_free(inside);
    free(ranks);
    free(cores);
    json_decref(groups);
}

enum finding {
    BLOCKED,
    STOPPED,
    IDLE,
    IMBALANCE,
    SHARED,
    PINNED,
    FINDINGS
};

static const struct {
    const char *kind;
    const char *text;
} wording[FINDINGS] = {
    {"blocked", "blocked in the kernel (state D)"},
    {"stopped", "stopped"},
    {"idle", "idle"},
    {"imbalance", "imbalance: far less CPU than the busiest rank"},
    {"shared", "sharing cores"},
    {"pinned", "near the limit of pinned memory"},
};

static void judge(const json_t *ranks, hwloc_bitmap_t *found)
{
    double busiest = 0;

    for (size_t i = 0; i < json_array_size(ranks); i++)
        if (number(json_array_get(ranks, i), "cpu_percent") > busiest)
            busiest = number(json_array_get(ranks, i), "cpu_percent");
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *row = json_array_get(ranks, i);
        const char *state = wire_name(row, "state");
        unsigned rank = (unsigned)wire_int(row, "rank");
        double percent = number(row, "cpu_percent");
        bool is_known = json_is_number(json_object_get(row, "cpu_percent"));

        if (strcmp(state, "blocked") == 0)
            hwloc_bitmap_set(found[BLOCKED], rank);
        else if (strcmp(state, "stopped") == 0 || strcmp(state, "traced") == 0)
            hwloc_bitmap_set(found[STOPPED], rank);
        else if (is_known && percent < IDLE_BELOW && strcmp(state, "running") != 0)
            hwloc_bitmap_set(found[IDLE], rank);
        else if (is_known && busiest >= BUSY_FROM && percent < BALANCED_SHARE * busiest)
            hwloc_bitmap_set(found[IMBALANCE], rank);
        if (number(row, "pinned_limit_bytes") > 0 &&
            number(row, "pinned_bytes") >= NEARLY_ALL_PINNED * number(row, "pinned_limit_bytes"))
            hwloc_bitmap_set(found[PINNED], rank);
    }
}

static void gauge_ranks(const json_t *before, json_t *ranks, json_t *nodes)
{
    json_t *earlier = index_rows(json_object_get(before, "ranks"), "rank");
    json_t *by_address = index_rows(nodes, "node");

    for (size_t i = 0; i < json_array_size(ranks); i++) {
        json_t *row = json_array_get(ranks, i);
        json_t *node = look_up(by_address, row, "node", NULL);

        json_object_set_new(row, "cpu_percent",
                            rate(look_up(earlier, row, "rank", NULL), row, "cpu_seconds",
                                 number(node, "seconds") / 100));
        json_array_append(json_object_get(node, "rows"), row);
        json_object_del(row, "node");
    }
    json_decref(by_address);
    json_decref(earlier);
}

static json_t *list_unread(const json_t *answer)
{
    json_t *list = json_array();
    const char *why;
    json_t *ranks;

    json_object_foreach (json_object_get(answer, "unread"), why, ranks) {
        json_array_append_new(list,
                              json_pack("{sO so}", "ranks", ranks, "why", wire_from_text(why)));
    }
    return list;
}

json_t *gauge_compare(const json_t *before, const json_t *now)
{
    json_t *ranks = sort_rows(json_object_get(now, "ranks"), "rank");
    json_t *nodes = sort_rows(json_object_get(now, "nodes"), "node");
    json_t *earlier = index_rows(json_object_get(before, "nodes"), "node");
    json_t *findings = json_array();
    hwloc_bitmap_t found[FINDINGS];

    for (size_t i = 0; i < FINDINGS; i++)
        found[i] = answer_read_set(NULL);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);

        json_array_set_new(nodes, i, gauge_node(look_up(earlier, node, "node", NULL), node));
    }
    gauge_ranks(before, ranks, nodes);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);

        sum_up(node, json_object_get(node, "rows"));
        find_sharing(json_object_get(node, "rows"), found[SHARED]);
        json_object_del(node, "rows");
        json_object_del(node, "seconds");
        json_object_del(node, "node");
    }
    judge(ranks, found);
    for (size_t i = 0; i < FINDINGS; i++) {
        if (!hwloc_bitmap_iszero(found[i]))
            json_array_append_new(findings,
                                  json_pack("{ss so ss}", "kind", wording[i].kind, "ranks",
                                            answer_write_set(found[i]), "text", wording[i].text));
        hwloc_bitmap_free(found[i]);
    }
    json_decref(earlier);
    return json_pack("{so so so so}", "ranks", ranks, "nodes", nodes, "findings", findings,
                     "unread", list_unread(now));
}

json_t *gauge_read(struct launch *launch, json_t **previous, double apart, struct error *error)
{
    double began = ev_time();

    if (!*previous) {
        if (!(*previous = launch_ask(launch, json_pack("{ss}", "what", "ranks"), error)))
            return NULL;
        frame_unref(launch_receive(launch, began + apart, error));
    }
    json_t *now = launch_ask(launch, json_pack("{ss}", "what", "ranks"), error);
    if (!now)
        return NULL;
    json_t *view = gauge_compare(*previous, now);
    json_decref(*previous);
    *previous = now;
    return view;
}
