#include "launcher/dialect/slurm/queries/estate.h"

#include <string.h>

#include "base/hostrange.h"
#include "base/wire.h"
#include "launcher/pool/commands/moment.h"
#include "launcher/pool/protocol.h"

static const struct node_state {
    const char *own;
    const char *brief;
    const char *full;
    const char *flags;
    const char *words; /* that choose it, each between commas */
} states[] = {
    {"down", "down*", "down*", "DOWN+NOT_RESPONDING", ",down,no_respond,"},
    {"draining", "drng", "draining", "ALLOCATED+DRAIN", ",drain,draining,drng,alloc,allocated,"},
    {"drained", "drain", "drained", "IDLE+DRAIN", ",drain,drained,"},
    {"mixed", "mix", "mixed", "MIXED", ",mix,mixed,alloc,allocated,"},
    {"full", "alloc", "allocated", "ALLOCATED", ",alloc,allocated,"},
    {"idle", "idle", "idle", "IDLE", ",idle,"},
    {"", "unk", "unknown", "UNKNOWN",
     ",unk,unknown,comp,completing,fail,failing,future,maint,planned,power_down,powered_down,"
     "powering_down,powering_up,reboot,reserved,resv,"},
};

static const struct node_state *state_of(const json_t *node)
{
    const struct node_state *state = states;

    while (*state->own && strcmp(state->own, wire_name(node, "state")) != 0)
        state++;
    return state;
}

int estate_has_state(const json_t *node, const char *word)
{
    char *between = xasprintf(",%s,", word);
    int found = strcasecmp(word, "all") == 0 ? 1 : -1;

    for (size_t i = 0; found < 1 && i < LENGTH(states); i++)
        if (strcasestr(states[i].words, between))
            found = state_of(node) == &states[i];
    free(between);
    return found;
}

bool estate_is_in(const json_t *node, const char *partition)
{
    const json_t *names = json_object_get(node, "partitions");

    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), partition) == 0)
            return true;
    return false;
}

static json_t *describe_devices(const json_t *node, bool used)
{
    static const char *const kinds[][3] = {{"gpu", "gpus", "free_gpus"},
                                           {"mic", "mics", "free_mics"}};
    struct buffer text = {0};

    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (wire_int(node, kinds[i][1]) > 0)
            buffer_printf(&text, "%s%s:%d", text.size ? "," : "", kinds[i][0],
                          wire_int(node, kinds[i][1]) - (used ? wire_int(node, kinds[i][2]) : 0));
    json_t *value = wire_from_text(text.data);
    buffer_release(&text);
    return value;
}

json_t *estate_nodes(struct query *query)
{
    json_t *nodes = query_gather(query, POOL_NODES, json_object());

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        const struct node_state *state = state_of(node);

        json_object_update_new(
            node,
            json_pack("{ss ss ss si so so si sf}", "short_state", state->brief, "long_state",
                      state->full, "flags", state->flags, "rank", (int)(state - states), "gres",
                      describe_devices(node, false), "gres_used", describe_devices(node, true),
                      "used_cores", wire_int(node, "cores") - wire_int(node, "free_cores"),
                      "used_memory_bytes",
                      wire_real(node, "memory_bytes") - wire_real(node, "free_memory_bytes")));
    }
    return nodes;
}

json_t *estate_partitions(struct query *query)
{
    static const char *const limits[] = {"time_limit", "max_cpus_per_node"};
    json_t *status = query_ask(query, POOL_STATUS, json_object());
    json_t *partitions = json_incref(json_object_get(status, "partitions"));

    for (size_t i = 0; i < json_array_size(partitions); i++)
        for (size_t k = 0; k < LENGTH(limits); k++)
            if (wire_real(json_array_get(partitions, i), limits[k]) <= 0)
                json_object_del(json_array_get(partitions, i), limits[k]);
    json_decref(status);
    return partitions;
}

json_t *estate_reservations(struct query *query)
{
    json_t *rows = query_gather(query, POOL_RESERVATIONS, json_object());

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        double start = wire_real(row, "start_time");
        struct strv names = {0};

        hostrange_expand(wire_name(row, "nodes"), &names, &(struct error){0});
        json_object_update_new(row, json_pack("{sf ss si}", "duration",
                                              wire_real(row, "end_time") - start + 0.5, "state",
                                              start <= moment_now() ? "ACTIVE" : "INACTIVE",
                                              "node_count", (int)names.count));
        strv_release(&names);
    }
    return rows;
}
