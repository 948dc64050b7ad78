#include "launcher/commands/net.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/rankmap.h"
#include "base/size.h"
#include "base/wire.h"
#include "rdma/adapters.h"
#include "rdma/registration.h"

struct limits_options {
    struct net_options common;
    struct strv names;
    struct allowance allowance;
    struct registration_job job;
    bool elsewhere; /* the allowance is not this process's */
    bool probe;
};

static int set_adapter(void *options, const char *value, struct error *error)
{
    if (!*value)
        return error_set(error, "it needs a name, such as mlx5_0");
    strv_add(&((struct limits_options *)options)->names, value);
    return 0;
}

static int set_ram(void *target, const char *value, struct error *error)
{
    struct limits_options *options = target;

    options->elsewhere = true;
    options->allowance.cgroup_memory = ALLOWANCE_UNLIMITED;
    if (size_parse(value, 1, &options->allowance.ram, error) < 0)
        return -1;
    return options->allowance.ram > 0 ? 0 : error_set(error, "it must be more than 0");
}

static int set_local_ranks(void *options, const char *value, struct error *error)
{
    return quantity_parse_int(value, 1, RANKMAP_MAX_PER_NODE,
                              &((struct limits_options *)options)->job.ranks, error);
}

static int set_memlock(void *target, const char *value, struct error *error)
{
    struct limits_options *options = target;
    int64_t bytes = ALLOWANCE_UNLIMITED;

    if (strcasecmp(value, "unlimited") != 0 && size_parse(value, 1, &bytes, error) < 0)
        return -1;
    options->elsewhere = true;
    options->allowance.memlock = options->allowance.memlock_hard = bytes;
    options->allowance.ipc_lock = false;
    return 0;
}

static int set_probe(void *options, const char *value, struct error *error)
{
    ((struct limits_options *)options)->probe = true;
    return 0;
}

static const struct option_table table = {
    "muster net limits [OPTIONS]",
    "Says how much memory each rank can register, what binds, and what would lift it.\n",
    (const struct option_row[]){
        {"local-ranks", 0, "N", "for N ranks that have the whole node (default 1)",
         set_local_ranks},
        {"probe", 0, NULL, "also measure it, by registering up to 1 GiB", set_probe},
        {"json", 0, NULL, "print JSON", net_set_json},
        {.help = "Another machine"},
        {"adapter", 0, "NAME", "for this adapter, which need not be present", set_adapter},
        {"ram", 0, "SIZE", "with this much memory, such as 64G", set_ram},
        {"memlock", 0, "SIZE", "with this limit or 'unlimited', and no CAP_IPC_LOCK", set_memlock},
        {0},
    },
};

static json_t *amount(int64_t number)
{
    return number == ALLOWANCE_UNLIMITED ? json_null() : json_integer(number);
}

/* Takes the text, which may be NULL. */
static json_t *sentence(char *text)
{
    json_t *value = wire_from_text(text);

    free(text);
    return value;
}

static json_t *describe(const char *name, const struct registration *limits, int ranks)
{
    return json_pack(
        "{so sI sI sI ss so sI sb si so so}", "name", wire_from_text(name), "table_bytes",
        (json_int_t)limits->table_bytes, "share_bytes",
        (json_int_t)limits->terms[REGISTRATION_TABLE], "rank_bytes", (json_int_t)limits->rank_bytes,
        "limited_by", registration_term_name(limits->limited_by), "memlock_bytes",
        amount(limits->terms[REGISTRATION_MEMLOCK]), "memory_bytes",
        (json_int_t)limits->terms[REGISTRATION_MEMORY], "cap_ipc_lock", limits->allowance.ipc_lock,
        "local_ranks", ranks, "advice", sentence(registration_advice(limits, limits->limited_by)),
        "warning", sentence(registration_warning(limits, name)));
}

/* `present` is NULL for an adapter that is not. Returns the largest region that it takes. */
static int64_t describe_regions(const char *name, const struct adapter *present, json_t *object)
{
    struct verbs_attributes has;
    struct error error;
    int64_t regions = allowance_objects(name);
    int64_t largest = ALLOWANCE_UNLIMITED;

    if (present && verbs_query(name, &has, &error) == 0) {
        regions = MIN(regions, has.regions);
        largest = has.region_bytes;
        json_object_set_new(
            object, "largest_region_bytes",
            json_integer(regions ? MIN(largest, wire_int64(object, "rank_bytes")) : 0));
    } else {
        json_object_set_new(object, "largest_region_bytes", json_null());
    }
    json_object_set_new(object, "regions", amount(regions));
    return largest;
}

static int probe(const char *name, int64_t largest, int64_t page, json_t *object,
                 struct error *error)
{
    int64_t safe = allowance_safe_to_pin();
    int64_t bound = MIN(safe, largest) / page * page;
    int64_t bytes = verbs_probe(name, bound, error);

    if (bytes < 0)
        return -1;
    return json_object_update_new(object, json_pack("{sI sI}", "probed_bytes", (json_int_t)bytes,
                                                    "probe_bound_bytes", (json_int_t)bound));
}

static int add_adapter(const struct limits_options *options, const char *name,
                       const struct adapter *present, json_t *all, struct error *error)
{
    struct capacity capacity = capacity_read(name);
    struct registration limits =
        registration_compute(&options->allowance, &capacity, &options->job);
    json_t *object = describe(name, &limits, options->job.ranks);
    int64_t largest = describe_regions(name, present, object);

    json_array_append_new(all, object);
    return options->probe ? probe(name, largest, options->allowance.page, object, error) : 0;
}

static void print_size(const char *label, const json_t *object, const char *key, const char *absent)
{
    char *size = size_format(wire_int64(object, key));

    if (json_is_integer(json_object_get(object, key)))
        printf("  %-16s%s (%" PRId64 " bytes)\n", label, size, wire_int64(object, key));
    else
        printf("  %-16s%s\n", label, absent);
    free(size);
}

static void print_limits(const json_t *object)
{
    char *size = size_format(wire_int64(object, "rank_bytes"));
    int ranks = wire_int(object, "local_ranks");

    printf("%s: with %d rank%s on the node, each can register %s, limited by %s\n",
           wire_name(object, "name"), ranks, ranks == 1 ? "" : "s", size,
           wire_name(object, "limited_by"));
    free(size);
    print_size("table", object, "table_bytes", "");
    print_size("share of table", object, "share_bytes", "");
    print_size("memlock", object, "memlock_bytes",
               wire_bool(object, "cap_ipc_lock") ? "lifted by CAP_IPC_LOCK" : "unlimited");
    print_size("memory", object, "memory_bytes", "");
    print_size("largest region", object, "largest_region_bytes", "unknown");
    if (json_is_integer(json_object_get(object, "regions")))
        printf("  %-16s%" PRId64 "\n", "regions", wire_int64(object, "regions"));
    if (json_object_get(object, "probed_bytes"))
        print_size(wire_int64(object, "probed_bytes") < wire_int64(object, "probe_bound_bytes")
                       ? "probed"
                       : "probed at least",
                   object, "probed_bytes", "");
    printf("  %-16s%s\n", "to lift it", wire_name(object, "advice"));
}

static void print_all(const json_t *listing, bool as_json)
{
    const json_t *all = json_object_get(listing, "adapters");

    if (as_json)
        net_print_json(listing);
    else if (json_array_size(all) == 0)
        puts("There is no RDMA adapter. To ask about another machine's, use --adapter.");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *object = json_array_get(all, i);

        if (!as_json)
            print_limits(object);
        fflush(stdout);
        if (*wire_name(object, "warning"))
            fprintf(stderr, "muster: warning: %s\n", wire_name(object, "warning"));
    }
}

static int list(struct limits_options *options)
{
    struct adapters *adapters = adapters_find(false);
    struct strv *names = &options->names;
    json_t *all = json_array();
    json_t *listing = json_pack("{so}", "adapters", all);
    bool none_named = names->count == 0;
    struct error error;
    int result = 0;

    for (size_t i = 0; none_named && i < adapters->count; i++)
        strv_add(names, adapters->items[i].name);
    for (size_t i = 0; result == 0 && i < names->count; i++)
        result = add_adapter(options, names->items[i], adapters_named(adapters, names->items[i]),
                             all, &error);
    if (result == 0)
        print_all(listing, options->common.json);
    json_decref(listing);
    adapters_destroy(adapters);
    return result == 0 ? 0 : net_fail(&error);
}

int net_limits(int argc, char **argv, const json_t *entries)
{
    struct limits_options options = {.allowance = allowance_read(), .job.ranks = 1};
    const char *root = getenv("MUSTER_SYSROOT");
    struct error error;
    int parsed = net_parse(&table, argc, argv, &options, &error);

    if (parsed >= 0 && options.probe && (options.elsewhere || (root && *root)))
        parsed = error_set(&error, "--probe measures this machine as it is, so it does not go with "
                                   "--ram, --memlock or MUSTER_SYSROOT");
    int status = parsed < 0 ? options_status(parsed, "net limits", &error) : list(&options);
    strv_release(&options.names);
    return status;
}
