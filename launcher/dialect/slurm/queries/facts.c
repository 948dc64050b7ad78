#include "launcher/dialect/slurm/queries/facts.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/dialect/slurm/id.h"
#include "launcher/pattern.h"
#include "launcher/pool/commands/moment.h"
#include "launcher/protocol.h"

const struct job_state facts_states[] = {
    {"pending", "PENDING", "PD"},
    {"running", "RUNNING", "R"},
    {"completed", "COMPLETED", "CD", true},
    {"cancelled", "CANCELLED", "CA", true},
    {"failed", "FAILED", "F", true, "NonZeroExitCode"},
    {"timeout", "TIMEOUT", "TO", true, "TimeLimit"},
    {"out_of_memory", "OUT_OF_MEMORY", "OOM", true, "OutOfMemory"},
    {"node_failed", "NODE_FAIL", "NF", true, "NodeDown"},
    {0},
};

static int read_state(const char *word, struct strv *states, struct error *error)
{
    static const char *const others[] = {
        "BOOT_FAIL", "BF", "COMPLETING",   "CG", "CONFIGURING",   "CF", "DEADLINE",     "DL",
        "PREEMPTED", "PR", "REQUEUED",     "RQ", "REQUEUE_FED",   "RF", "REQUEUE_HOLD", "RH",
        "RESIZING",  "RS", "REVOKED",      "RV", "RESV_DEL_HOLD", "RD", "SIGNALING",    "SI",
        "STAGE_OUT", "SO", "SPECIAL_EXIT", "SE", "STOPPED",       "ST", "SUSPENDED",    "S"};
    size_t before = states->count;

    for (const struct job_state *state = facts_states; state->own; state++)
        if (strcasecmp(word, state->name) == 0 || strcasecmp(word, state->code) == 0 ||
            strcasecmp(word, "all") == 0)
            strv_add(states, state->own);
    for (size_t i = 0; i < LENGTH(others); i++)
        if (strcasecmp(word, others[i]) == 0)
            return 0;
    return states->count > before ? 0 : error_set(error, "Invalid job state specified: %s", word);
}

int facts_read_states(const char *list, struct strv *states, struct error *error)
{
    struct strv words = {0};

    strv_split(&words, list, ",");
    int result = words.count ? 0 : error_set(error, "the list of states is empty");
    for (size_t i = 0; result == 0 && i < words.count; i++)
        result = read_state(words.items[i], states, error);
    strv_release(&words);
    return result;
}

bool facts_is(const json_t *row, const char *state)
{
    return strcmp(wire_name(row, "state"), state) == 0;
}

bool facts_is_step(const json_t *row)
{
    return strchr(wire_name(row, "id"), '.');
}

bool facts_is_batch(const json_t *row)
{
    return !facts_is_step(row) && *wire_name(row, "output");
}

static bool has_started(const json_t *row)
{
    return *wire_name(row, "nodes") && !facts_is(row, "pending");
}

json_t *facts_batch_step(const json_t *row)
{
    if (!facts_is_batch(row) || !has_started(row))
        return NULL;
    json_t *step = json_copy((json_t *)row);
    json_object_update_new(step, json_pack("{so ss so* si si}", "id",
                                           json_sprintf("%s.batch", wire_name(row, "id")), "name",
                                           "batch", "nodes", fact_first_node(NULL, row),
                                           "node_count", 1, "ranks", 1));
    json_object_set_new(step, "cores",
                        json_real(ceil(wire_real(row, "cores") / wire_real(row, "node_count"))));
    if (facts_is(row, "timeout"))
        json_object_set_new(step, "state", json_string("cancelled"));
    return step;
}

void facts_each_task(json_t *row, void (*take)(void *context, json_t *row), void *context)
{
    const char *id = wire_name(row, "id");
    char *at = strchr(id, '[');

    if (!at) {
        take(context, row);
        return;
    }
    json_t *task = json_copy(row);
    while (*at == '[' || *at == ',') {
        long index = strtol(at + 1, &at, 10);
        long last = *at == '-' ? strtol(at + 1, &at, 10) : index;

        for (long stride = *at == ':' ? strtol(at + 1, &at, 10) : 1; index <= last;
             index += stride) {
            json_object_set_new(task, "id",
                                json_sprintf("%.*s%ld", (int)strcspn(id, "["), id, index));
            take(context, task);
        }
    }
    json_decref(task);
}

/* Takes the text. */
static json_t *adopt(char *text)
{
    json_t *value = wire_from_text(text);

    free(text);
    return value;
}

json_t *fact_number(const struct field *field, const json_t *row)
{
    const char *id = wire_name(row, "id");

    if (strchr(id, '['))
        return fact_array_number(field, row);
    char *number = slurm_id_from_pool(id);
    json_t *value = json_sprintf("%s%s", number, strchrnul(id, '.'));
    free(number);
    return value;
}

json_t *fact_array_number(const struct field *field, const json_t *row)
{
    return json_stringn(wire_name(row, "id"), strcspn(wire_name(row, "id"), "_."));
}

json_t *fact_array(const struct field *field, const json_t *row)
{
    return strchr(wire_name(row, "id"), '_') ? fact_array_number(field, row) : NULL;
}

json_t *fact_indexes(const struct field *field, const json_t *row)
{
    const char *at = strchrnul(wire_name(row, "id"), '_');

    at += strspn(at, "_[");
    return *at ? json_stringn(at, strcspn(at, "].")) : NULL;
}

static const struct job_state *state_of(const json_t *row)
{
    const struct job_state *state = facts_states;

    while (state->own && !facts_is(row, state->own))
        state++;
    return state;
}

json_t *fact_state(const struct field *field, const json_t *row)
{
    return json_string(state_of(row)->name);
}

json_t *fact_state_code(const struct field *field, const json_t *row)
{
    return json_string(state_of(row)->code);
}

static const char *reason_of(const json_t *row)
{
    static const char *const causes[][2] = {
        {"resources", "Resources"},     {"priority", "Priority"},
        {"nodes", "ReqNodeNotAvail"},   {"dependency", "Dependency"},
        {"begin", "BeginTime"},         {"reservation", "Reservation"},
        {"array", "JobArrayTaskLimit"}, {"limit", "AssociationResourceLimit"},
        {"disk", "SystemFailure"},      {"impossible", "PartitionConfig"}};

    for (size_t i = 0; i < LENGTH(causes); i++)
        if (strcmp(wire_name(row, "cause"), causes[i][0]) == 0)
            return causes[i][1];
    return state_of(row)->reason ? state_of(row)->reason : "None";
}

json_t *fact_reason(const struct field *field, const json_t *row)
{
    return json_string(reason_of(row));
}

json_t *fact_nodes_or_reason(const struct field *field, const json_t *row)
{
    return facts_is(row, "pending") || state_of(row)->reason
               ? json_sprintf("(%s)", reason_of(row))
               : json_incref(json_object_get(row, "nodes"));
}

json_t *fact_first_node(const struct field *field, const json_t *row)
{
    struct strv names = {0};

    hostrange_expand(wire_name(row, "nodes"), &names, &(struct error){0});
    json_t *name = names.count ? json_string(names.items[0]) : NULL;
    strv_release(&names);
    return name;
}

static json_t *positive(double number)
{
    return number > 0 ? json_real(number) : NULL;
}

static double start_of(const json_t *row)
{
    return wire_real(row, facts_is(row, "pending") ? "expected_start_time" : "start_time");
}

static double end_or_now(const json_t *row)
{
    return wire_real(row, "end_time") > 0 ? wire_real(row, "end_time") : moment_now();
}

/* Between whole seconds, so that it agrees with the times that are printed. */
static double elapsed(const json_t *row)
{
    return has_started(row) && start_of(row) > 0
               ? fmax(floor(end_or_now(row)) - floor(start_of(row)), 0)
               : 0;
}

json_t *fact_start(const struct field *field, const json_t *row)
{
    return positive(start_of(row));
}

json_t *fact_end(const struct field *field, const json_t *row)
{
    double limit = wire_real(row, "time_limit");

    return state_of(row)->is_end            ? positive(wire_real(row, "end_time"))
           : start_of(row) > 0 && limit > 0 ? json_real(start_of(row) + limit)
                                            : NULL;
}

json_t *fact_eligible(const struct field *field, const json_t *row)
{
    return strcmp(wire_name(row, "cause"), "dependency") == 0
               ? NULL
               : json_real(fmax(wire_real(row, "submit_time"), wire_real(row, "begin")));
}

json_t *fact_elapsed(const struct field *field, const json_t *row)
{
    return json_real(elapsed(row));
}

json_t *fact_waited(const struct field *field, const json_t *row)
{
    return json_real(
        fmax(floor(end_or_now(row)) - elapsed(row) - floor(wire_real(row, "submit_time")), 0));
}

json_t *fact_time_left(const struct field *field, const json_t *row)
{
    double limit = wire_real(row, "time_limit");

    return limit > 0 ? json_real(fmax(limit - elapsed(row), 0)) : NULL;
}

json_t *fact_core_seconds(const struct field *field, const json_t *row)
{
    return json_real(elapsed(row) * wire_real(row, "cores"));
}

json_t *fact_cpu_seconds(const struct field *field, const json_t *row)
{
    return json_real(wire_real(row, "user_seconds") + wire_real(row, "system_seconds"));
}

json_t *fact_cores_per_task(const struct field *field, const json_t *row)
{
    return json_real(fmax(wire_real(row, "cores") / fmax(wire_real(row, "ranks"), 1), 1));
}

static double memory_of(const json_t *row)
{
    return wire_real(row, "memory_bytes") * wire_real(row, "node_count");
}

json_t *fact_memory(const struct field *field, const json_t *row)
{
    return positive(memory_of(row));
}

json_t *fact_gpus_per_node(const struct field *field, const json_t *row)
{
    double each = ceil(wire_real(row, "gpus") / fmax(wire_real(row, "node_count"), 1));

    return each > 0 ? json_sprintf("gres:gpu:%.0f", each) : NULL;
}

json_t *fact_resources(const struct field *field, const json_t *row)
{
    struct buffer text = {0};
    char *memory = field_text(&(struct field){.kind = FIELD_MEMORY, .derive = fact_memory}, row,
                              FIELD_UNIT_FITTING);

    buffer_printf(&text, "cpu=%d%s%s,node=%d", wire_int(row, "cores"), *memory ? ",mem=" : "",
                  memory, wire_int(row, "node_count"));
    if (wire_int(row, "gpus") > 0)
        buffer_printf(&text, ",gres/gpu=%d", wire_int(row, "gpus"));
    free(memory);
    return adopt(buffer_take(&text));
}

/* A status of 128+N may as well be a script's own, so only a job that was ended shows a signal. */
json_t *fact_exit_code(const struct field *field, const json_t *row)
{
    int status = wire_int(row, "exit_status");

    if (facts_is(row, "out_of_memory"))
        return json_string("0:125");
    if (!facts_is(row, "cancelled") && !facts_is(row, "timeout"))
        return json_sprintf("%d:0", status);
    return json_sprintf("0:%d", !facts_is_step(row)      ? 0
                                : status > STATUS_SIGNAL ? status - STATUS_SIGNAL
                                                         : SIGTERM);
}

json_t *fact_restarts(const struct field *field, const json_t *row)
{
    return json_is_number(json_object_get(row, "attempts"))
               ? json_real(fmax(wire_real(row, "attempts") - 1, 0))
               : NULL;
}

json_t *fact_batch_flag(const struct field *field, const json_t *row)
{
    return json_integer(facts_is_batch(row));
}

json_t *fact_owner(const struct field *field, const json_t *row)
{
    return json_sprintf("%s(%.0f)", wire_name(row, "user"), wire_real(row, "uid"));
}

/* A pattern stays as it is while it cannot be told what it comes to. */
static char *expand(const char *pattern, const json_t *row)
{
    json_t *node = fact_first_node(NULL, row);
    char *name = wire_text(row, "name");
    const char *id = wire_name(row, "id");
    char *path =
        strchr(id, '[') || (!node && strstr(pattern, "%N"))
            ? xstrdup(pattern)
            : pattern_expand(pattern, (struct pattern_values){
                                          id, node ? json_string_value(node) : "", .name = name});

    free(name);
    json_decref(node);
    return path;
}

json_t *fact_path(const struct field *field, const json_t *row)
{
    if (!facts_is_batch(row))
        return NULL;
    char *pattern = wire_text(row, *wire_name(row, field->key) ? field->key : "output");
    char *directory = wire_text(row, "directory");
    char *path = expand(pattern, row);
    json_t *value = adopt(*path == '/' ? xstrdup(path) : xasprintf("%s/%s", directory, path));

    free(path);
    free(directory);
    free(pattern);
    return value;
}

json_t *fact_if_started(const struct field *field, const json_t *row)
{
    return json_real(has_started(row) ? wire_real(row, field->key) : 0);
}
