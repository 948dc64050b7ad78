#include "launcher/job/describe.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hostrange.h"
#include "base/wire.h"
#include "launcher/job/cards.h"
#include "launcher/job/linkage.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/job/tuning.h"

static void count_one(json_t *counts, const char *key, int amount)
{
    json_object_set_new(counts, key, json_integer(wire_int(counts, key) + amount));
}

static void tell_oversubscription(const struct job *job, const json_t *addresses)
{
    json_t *over = json_array();
    const struct node_record *example = NULL;

    for (size_t i = 0; i < json_array_size(addresses); i++) {
        const struct node_record *node = nodes_at(job->nodes, wire_int_at(addresses, i));

        if (node->ranks > wire_int(node->hello, "cores")) {
            json_array_append(over, json_array_get(addresses, i));
            example = example ? example : node;
        }
    }
    if (example) {
        char *names = nodes_list(job->nodes, over);
        int cores = wire_int(example->hello, "cores");

        output_say(job->output, "oversubscribed: %d ranks share %d core%s on %s", example->ranks,
                   cores, cores == 1 ? "" : "s", names);
        free(names);
    }
    json_decref(over);
}

/* Hosts that are containers on one machine crowd each other too. */
static json_t *find_crowded(const struct job *job, const json_t *addresses)
{
    json_t *ranks_by_machine = json_object();
    json_t *crowded = json_array();

    for (int address = 0; address < nodes_count(job->nodes); address++) {
        const struct node_record *node = nodes_at(job->nodes, address);

        count_one(ranks_by_machine, wire_name(node->hello, "machine"), node->ranks);
    }
    for (size_t i = 0; i < json_array_size(addresses); i++) {
        const json_t *hello = nodes_at(job->nodes, wire_int_at(addresses, i))->hello;

        if (wire_int(ranks_by_machine, wire_name(hello, "machine")) > wire_int(hello, "cores"))
            json_array_append(crowded, json_array_get(addresses, i));
    }
    json_decref(ranks_by_machine);
    return crowded;
}

static json_t *find_shared_addresses(const struct job *job)
{
    json_t *holders = json_object();
    json_t *shared = json_array();

    for (int address = 0; address < nodes_count(job->nodes); address++) {
        const json_t *interfaces =
            json_object_get(nodes_at(job->nodes, address)->hello, "interfaces");

        for (size_t i = 0; i < json_array_size(interfaces); i++) {
            const char *ip = wire_name(json_array_get(interfaces, i), "address");

            count_one(holders, ip, 1);
            if (wire_int(holders, ip) == 2)
                json_array_append_new(shared, json_string(ip));
        }
    }
    json_decref(holders);
    return shared;
}

static void add_tuning(const struct job *job, json_t *description)
{
    unsigned fabric = 0;
    struct strv env = {0};

    for (int address = 0; address < nodes_count(job->nodes); address++)
        fabric |= (unsigned)wire_int(nodes_at(job->nodes, address)->hello, "fabric");
    tuning_choose(job->tuning, fabric, &env);
    json_object_update_new(description,
                           json_pack("{so sb sb so so}", "tuning", wire_from_strv(&env),
                                     "interfaces_chosen", tuning_has_chosen_interfaces(job->tuning),
                                     "mpich", job->linkage->is_mpich, "libpmix",
                                     wire_from_text(job->linkage->pmix), "avoid",
                                     find_shared_addresses(job)));
    strv_release(&env);
}

/* A terminal is forwarded even to a local rank, which is outside the terminal's session. */
static const char *stdin_way(const struct job *job, const struct world_order *order)
{
    int rank = job->request->stdin_rank;

    if (order->parent || rank == STDIN_NONE)
        return "none";
    return rank >= 0 && order->node_of_rank[rank] == nodes_local(job->nodes) &&
                   !isatty(STDIN_FILENO) && !job->request->pty
               ? "inherit"
               : "forward";
}

static int count_universe(const struct job *job, int tasks)
{
    long long slots = 0;

    for (int address = 0; address < nodes_count(job->nodes); address++)
        slots += nodes_host(job->nodes, address).slots;
    return slots < tasks ? tasks : slots > RANKMAP_MAX_RANKS ? RANKMAP_MAX_RANKS : (int)slots;
}

/* Whether some node might refuse its part after others have started theirs. */
static bool needs_gate(const struct job *job, const struct world_order *order,
                       const json_t *description)
{
    const struct request *request = job->request;
    bool demands = order->slots || request->wishes.count > 0 || request->memory ||
                   request->memory_per_core || request->registered_memory;

    for (size_t i = 0; i < order->part_count; i++)
        demands |= order->parts[i].cores > 0;
    return request->network || json_array_size(json_object_get(description, "cards")) > 0 ||
           (demands && json_array_size(json_object_get(description, "nodes")) > 1);
}

json_t *describe_world(const struct job *job, const struct world_order *order,
                       const struct rankmap *map, json_t *addresses, int number, int first_task)
{
    json_t *hosts = json_array();
    json_t *parts = json_array();
    json_t *slots = json_array();

    for (size_t i = 0; i < json_array_size(addresses); i++)
        json_array_append_new(
            hosts, wire_from_text(nodes_host(job->nodes, wire_int_at(addresses, i)).name));
    for (size_t i = 0; i < order->part_count; i++)
        json_array_append_new(parts, part_to_json(&order->parts[i]));
    for (int rank = 0; order->slots && rank < order->size; rank++)
        json_array_append_new(slots, wire_from_text(order->slots[rank]));
    if (number == 1)
        tell_oversubscription(job, addresses);
    /* Open MPI 5 tells a job's worlds apart by the number behind the @. */
    json_t *description = json_pack(
        "{so si so so so so so so si ss sO* sO*}", "name",
        json_sprintf("muster-%s@%d", job->id, number), "universe", count_universe(job, order->size),
        "map", rankmap_to_json(map), "crowded", find_crowded(job, addresses), "nodes", addresses,
        "hosts", hosts, "parts", parts, "slots", slots, "first_task", first_task, "stdin",
        stdin_way(job, order), "parent", order->parent, "preput", order->preput);
    json_object_set_new(description, "cards", cards_describe(job->nodes, addresses));
    json_object_set_new(description, "gated", json_boolean(needs_gate(job, order, description)));
    add_tuning(job, description);
    return description;
}
