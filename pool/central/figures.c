#include "pool/central/figures.h"

#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/wire.h"
#include "pool/central/central.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/requests.h"

static void introduce(struct buffer *text, const char *name, const char *type, const char *help)
{
    buffer_printf(text, "# HELP muster_%s %s\n# TYPE muster_%s %s\n", name, help, name, type);
}

static void add_gauge(struct buffer *text, const char *name, const char *help, int64_t value)
{
    introduce(text, name, "gauge", help);
    buffer_printf(text, "muster_%s %lld\n", name, (long long)value);
}

static void add_by_state(struct buffer *text, const char *name, const char *state, int64_t value)
{
    buffer_printf(text, "muster_%s{state=\"%s\"} %lld\n", name, state, (long long)value);
}

static void add_jobs(struct buffer *text, struct pool *pool)
{
    struct jobs_tally jobs = jobs_count(pool->jobs);

    introduce(text, "jobs", "gauge", "Jobs and tasks in the queue.");
    add_by_state(text, "jobs", "pending", jobs.pending);
    add_by_state(text, "jobs", "running", jobs.running);
    introduce(text, "jobs_ended_total", "counter", "Jobs and tasks that have ended.");
    for (enum job_state state = JOB_COMPLETED; state < JOB_STATES; state++)
        add_by_state(text, "jobs_ended_total", job_state_name(state),
                     journal_count_ended(pool->journal, state));
}

static void add_node_states(struct buffer *text, const json_t *nodes)
{
    static const char *const states[] = {"idle", "mixed", "full", "draining", "drained", "down"};

    introduce(text, "nodes", "gauge", "Nodes.");
    for (size_t i = 0; i < LENGTH(states); i++) {
        int64_t count = 0;

        for (size_t k = 0; k < json_array_size(nodes); k++)
            count += strcmp(wire_name(json_array_get(nodes, k), "state"), states[i]) == 0;
        add_by_state(text, "nodes", states[i], count);
    }
}

static void add_resource(struct buffer *text, const json_t *nodes, const char *name,
                         const char *free_name)
{
    int64_t used = 0, idle = 0, absent = 0;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const char *state = wire_name(node, "state");
        bool is_absent = strcmp(state, "down") == 0 || strstr(state, "drain");

        used += wire_int64(node, name) - wire_int64(node, free_name);
        *(is_absent ? &absent : &idle) += wire_int64(node, free_name);
    }
    introduce(text, name, "gauge", "What the nodes have.");
    add_by_state(text, name, "allocated", used);
    add_by_state(text, name, "free", idle);
    add_by_state(text, name, "unavailable", absent);
}

char *figures_write(struct pool *pool)
{
    json_t *nodes = scheduler_list_nodes(pool->scheduler);
    json_t *database = central_describe(requests_central(pool->requests));
    struct buffer text = {0};

    add_gauge(&text, "start_time_seconds", "When musterd started.", (int64_t)pool->since);
    add_gauge(&text, "state_writable", "Whether its state can be stored.",
              !journal_trouble(pool->journal));
    add_jobs(&text, pool);
    add_node_states(&text, nodes);
    add_resource(&text, nodes, "cores", "free_cores");
    add_resource(&text, nodes, "gpus", "free_gpus");
    add_resource(&text, nodes, "memory_bytes", "free_memory_bytes");
    if (json_is_object(database)) {
        add_gauge(&text, "database_up", "Whether the central database works.",
                  wire_bool(database, "up"));
        add_gauge(&text, "database_unsent_records", "Records that wait for it.",
                  wire_int64(database, "unsent"));
    }
    json_decref(database);
    json_decref(nodes);
    return buffer_take(&text);
}
