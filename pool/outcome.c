#include "pool/outcome.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/protocol.h"

#define LATEST_TIME 1e11
#define MOST_USE 1e17

enum joining {
    SUM,
    HIGHEST,
    FIRST,
};

static const struct {
    const char *name;
    enum joining joining;
} uses[] = {
    {"user_seconds", SUM},          {"system_seconds", SUM},  {"energy_joules", SUM},
    {"peak_memory_bytes", HIGHEST}, {"frequency_khz", FIRST},
};

/* What is out of range counts as unknown. */
static void keep_number(json_t *outcome, const json_t *told, const char *name, double most)
{
    json_t *number = json_object_get(told, name);

    if (json_is_number(number) && json_number_value(number) >= 0 &&
        json_number_value(number) <= most)
        json_object_set(outcome, name, number);
}

static json_t *cut_reason(const json_t *told)
{
    char *text = wire_text(told, "reason");
    json_t *reason = wire_from_bytes(text, strnlen(text, sizeof(struct error)));

    free(text);
    return reason;
}

json_t *outcome_check(const json_t *told)
{
    json_t *outcome = json_object();

    keep_number(outcome, told, "exit_status", INT_MAX);
    keep_number(outcome, told, "start_time", LATEST_TIME);
    keep_number(outcome, told, "end_time", LATEST_TIME);
    for (size_t i = 0; i < LENGTH(uses); i++)
        keep_number(outcome, told, uses[i].name, MOST_USE);
    if (*wire_name(told, "reason"))
        json_object_set_new(outcome, "reason", cut_reason(told));
    if (wire_bool(told, "nested"))
        json_object_set_new(outcome, "nested", json_true());
    return outcome;
}

enum job_state outcome_state(const json_t *outcome)
{
    const char *reason = wire_name(outcome, "reason");

    if (strcmp(reason, "timeout") == 0)
        return JOB_TIMEOUT;
    if (strcmp(reason, "memory") == 0)
        return JOB_OUT_OF_MEMORY;
    if (strcmp(reason, "cancelled") == 0)
        return JOB_CANCELLED;
    return *reason || wire_int(outcome, "exit_status") ? JOB_FAILED : JOB_COMPLETED;
}

void outcome_add(json_t *total, const json_t *step)
{
    for (size_t i = 0; i < LENGTH(uses); i++) {
        const char *name = uses[i].name;
        json_t *part = json_object_get(step, name);

        if (!part || (uses[i].joining == SUM && wire_bool(step, "nested")))
            continue;
        if (uses[i].joining == SUM)
            json_object_set_new(total, name,
                                json_real(wire_real(total, name) + json_number_value(part)));
        else if (!json_object_get(total, name) ||
                 (uses[i].joining == HIGHEST && json_number_value(part) > wire_real(total, name)))
            json_object_set(total, name, part);
    }
}

void outcome_keep_worst(json_t *array, enum job_state state, const json_t *task)
{
    int status = outcome_exit_status(state, task);

    if (!json_object_get(array, "state") || status > wire_int(array, "exit_status"))
        json_object_update_new(
            array, json_pack("{ss si}", "state", job_state_name(state), "exit_status", status));
}

int outcome_exit_status(enum job_state state, const json_t *outcome)
{
    int status = wire_int(outcome, "exit_status");

    if (state == JOB_TIMEOUT)
        return STATUS_TIME_LIMIT;
    if (status || state == JOB_COMPLETED)
        return status;
    return state == JOB_CANCELLED ? STATUS_SIGNAL + SIGTERM : STATUS_ERROR;
}
