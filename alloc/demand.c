#include "alloc/demand.h"

#include <sys/param.h>

#include "base/rankmap.h"
#include "base/record.h"
#include "rdma/network.h"

#define FIELD(member, kind) RECORD_FIELD(demand, member, kind)

static const struct record_field fields[] = {
    FIELD(ranks, INT),
    FIELD(least_nodes, INT),
    FIELD(most_nodes, INT),
    FIELD(ranks_per_node, INT),
    FIELD(cores, INT),
    FIELD(memory, LONG),
    FIELD(memory_per_core, LONG),
    FIELD(gpus, INT),
    FIELD(gpus_per_rank, INT),
    FIELD(mics, INT),
    FIELD(windows, INT),
    FIELD(dedicated, FLAG),
    FIELD(registered_memory, LONG),
    FIELD(exclusive, FLAG),
    FIELD(least_loaded, FLAG),
    FIELD(hosts, LIST),
    FIELD(wishes, LIST),
    FIELD(excluded, LIST),
    FIELD(overlaps, FLAG),
    {0},
};

void demand_from_request(struct demand *demand, const struct request *request)
{
    const struct shape *shape = &request->shape;
    const struct wish *wish = &request->wish;
    struct network *network =
        request->network ? network_parse(request->network, &(struct error){0}) : NULL;

    *demand = (struct demand){shape->ranks,
                              shape->least_nodes,
                              shape->most_nodes,
                              shape->ranks_per_node,
                              0,
                              request->memory,
                              request->memory_per_core,
                              wish->gpus,
                              wish->gpus_per_rank,
                              wish->mics,
                              network ? network_windows_per_adapter(network) : 0,
                              network && network->dedicated,
                              request->registered_memory,
                              request->exclusive,
                              request->least_loaded};
    for (size_t i = 0; i < request->part_count; i++)
        demand->cores = MAX(demand->cores, request->parts[i].cores);
    for (size_t i = 0; request->hosts && i < hosts_count(request->hosts); i++)
        strv_add(&demand->hosts, hosts_at(request->hosts, i).name);
    strv_add_all(&demand->wishes, request->wishes.items);
    strv_add_all(&demand->excluded, request->excluded.items);
    demand->overlaps = request->overlaps;
    network_destroy(network);
}

void demand_release(struct demand *demand)
{
    record_release(demand, fields);
}

json_t *demand_to_json(const struct demand *demand)
{
    return record_to_json(demand, fields);
}

int demand_from_json(struct demand *demand, const json_t *object, struct error *error)
{
    *demand = (struct demand){0};
    record_from_json(demand, fields, object);
    demand->cores = MAX(demand->cores, 1);
    for (const struct record_field *field = fields; field->name; field++) {
        json_int_t value = json_integer_value(json_object_get(object, field->name));

        if (value < 0 || (field->kind == RECORD_INT && value > RANKMAP_MAX_RANKS))
            return error_set(error, "the job's %s cannot be %lld", field->name, (long long)value);
    }
    return 0;
}
