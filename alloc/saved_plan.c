#include "alloc/saved_plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "topo/indexes.h"

static json_t *load(const char *path, struct error *error)
{
    struct strv lines = {0};
    json_error_t flaw;

    if (file_read_lines(path, &lines, error) < 0) {
        strv_release(&lines);
        return NULL;
    }
    char *text = strv_join(&lines, "\n");
    json_t *plan = json_loads(text, JSON_REJECT_DUPLICATES, &flaw);
    if (!plan)
        error_set(error, "%s:%d: %s", path, flaw.line, flaw.text);
    free(text);
    strv_release(&lines);
    return plan;
}

static bool is_list_of_texts(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i)))
            return false;
    return !list || json_is_array(list);
}

/* Returns the entry's rank. */
static int check_entry(json_t *entry, size_t count, struct error *error)
{
    json_int_t rank;
    const char *text;
    json_t *lists[2] = {NULL};
    json_error_t flaw;

    if (json_unpack_ex(entry, &flaw, JSON_STRICT, "{sI ss s?s s?s s?o s?o}", "rank", &rank, "node",
                       &text, "cpus", &text, "mems", &text, "devices", &lists[0], "adapters",
                       &lists[1]) < 0)
        return error_set(error, "%s", flaw.text);
    if (!is_list_of_texts(lists[0]) || !is_list_of_texts(lists[1]))
        return error_set(error, "\"devices\" and \"adapters\" are lists of names");
    if (rank < 0 || (size_t)rank >= count)
        return error_set(error, "rank %lld is not one of 0 to %zu, so another is missing",
                         (long long)rank, count - 1);
    return (int)rank;
}

static int add_host(struct hosts *hosts, json_t *entry, struct error *error)
{
    if (hosts_add(hosts, wire_name(entry, "node"), 1, error) < 0)
        return error_set(error, "rank %d: %s", wire_int(entry, "rank"), error->text);
    json_object_del(entry, "rank");
    json_object_del(entry, "node");
    char *slot = xcheck(json_dumps(entry, JSON_COMPACT));
    hosts_pin_last(hosts, slot);
    free(slot);
    return 0;
}

static int read_ranks(struct request *request, const json_t *ranks, struct error *error)
{
    size_t count = json_array_size(ranks);
    json_t **by_rank = xcalloc(count, sizeof(json_t *));
    int result = count > 0 ? 0 : error_set(error, "it has no list of \"ranks\"");

    for (size_t i = 0; result == 0 && i < count; i++) {
        int rank = check_entry(json_array_get(ranks, i), count, error);

        if (rank < 0)
            result = error_set(error, "entry %zu of \"ranks\": %s", i + 1, error->text);
        else if (by_rank[rank])
            result = error_set(error, "rank %d is there twice", rank);
        else
            by_rank[rank] = json_array_get(ranks, i);
    }
    request->hosts = hosts_create();
    for (size_t rank = 0; result == 0 && rank < count; rank++)
        result = add_host(request->hosts, by_rank[rank], error);
    free(by_rank);
    if (result == 0 && request->shape.ranks && (size_t)request->shape.ranks != count)
        return error_set(error, "it has %zu ranks, but the command line has %d", count,
                         request->shape.ranks);
    request->shape = (struct shape){(int)count, .distribution = LAYOUT_ARBITRARY};
    return result;
}

static int read_options(struct request *request, const json_t *plan, struct error *error)
{
    struct strv all = {0};
    int cores = wire_int(plan, "cpus_per_task");

    if (!is_list_of_texts(json_object_get(plan, "options")))
        return error_set(error, "\"options\" is a list such as [\"mem-bind=local\"]");
    if (cores < 0 || cores > REQUEST_MAX_CORES)
        return error_set(error, "\"cpus_per_task\" is not from 1 to %d", REQUEST_MAX_CORES);
    for (size_t i = 0; i < request->part_count; i++)
        if (!request->parts[i].cores)
            request->parts[i].cores = cores;
    wire_to_strv(json_object_get(plan, "options"), &all);
    return request_put_wishes_first(request, &all, error);
}

static int refuse_rivals(const struct request *request, struct error *error)
{
    static const char *const compatible[] = {"mem-bind", "thread-order", "gpu-visibility",
                                             "cpu-bind", NULL};

    if (request->hosts || request->shape.most_nodes || request->shape.ranks_per_node ||
        request->ranks_per_card || request->shape.distribution != LAYOUT_BLOCK ||
        request->shape.fill != LAYOUT_EVEN)
        return error_set(error, "a plan names each rank's node, so no other option may");
    for (size_t i = 0; i < request->wishes.count; i++)
        if (!env_entry_matches(request->wishes.items[i], compatible) ||
            (request->wish.cpu_bind > WISH_CPU_NONE &&
             strncmp(request->wishes.items[i], "cpu-", 4) == 0))
            return error_set(error, "a plan names each rank's CPUs and devices, so --%s may not",
                             request->wishes.items[i]);
    return 0;
}

int saved_plan_read(struct request *request, const char *path, struct error *error)
{
    json_t *plan = refuse_rivals(request, error) < 0 ? NULL : load(path, error);
    int result = 0;

    if (!plan)
        return -1;
    if (wire_int(plan, "format") > SAVED_PLAN_FORMAT)
        result = error_set(error, "%s has format %d, which takes a newer Muster", path,
                           wire_int(plan, "format"));
    else if (read_ranks(request, json_object_get(plan, "ranks"), error) < 0 ||
             read_options(request, plan, error) < 0)
        result = error_set(error, "%s: %s", path, error->text);
    json_decref(plan);
    return result;
}

/* Takes the reference, and returns an object's text without its opening brace. */
static char *members_of(json_t *object)
{
    char *text = xcheck(json_dumps(object, 0));

    memmove(text, text + 1, strlen(text));
    json_decref(object);
    return text;
}

void saved_plan_begin(const struct request *request, struct buffer *out)
{
    json_t *head = json_pack("{si so}", "format", SAVED_PLAN_FORMAT, "options",
                             wire_from_strv(&request->wishes));
    int cores = request->parts[0].cores;

    for (size_t i = 1; i < request->part_count; i++)
        cores = request->parts[i].cores == cores ? cores : 0;
    if (cores)
        json_object_set_new(head, "cpus_per_task", json_integer(cores));
    char *members = members_of(head);
    buffer_printf(out, "{%.*s, \"ranks\": [\n", (int)strlen(members) - 1, members);
    free(members);
}

static void add_names(json_t *names, const struct placement *placement, int rank,
                      enum device_kind kind)
{
    const struct device *device;

    for (int i = 0; (device = placement_device(placement, rank, kind, i)); i++)
        json_array_append_new(names, wire_from_text(device->name));
}

char *saved_plan_seat(const struct allotment *allotment, int local_rank)
{
    const struct seat *seat = placement_seat(allotment->placement, local_rank);
    char *cpus = indexes_format(seat->share);
    char *mems = indexes_format(seat->mems);
    json_t *devices = json_array();
    json_t *adapters = json_array();

    add_names(devices, allotment->placement, local_rank, DEVICE_GPU);
    add_names(devices, allotment->placement, local_rank, DEVICE_MIC);
    add_names(adapters, allotment->placement, local_rank, DEVICE_ADAPTER);
    char *members = members_of(json_pack("{ss ss so so}", "cpus", cpus, "mems", mems, "devices",
                                         devices, "adapters", adapters));
    free(mems);
    free(cpus);
    return members;
}
