#include "launcher/pool/commands/totals.h"

#include <string.h>

#include "base/wire.h"

static json_t *create_row(const char *state)
{
    return json_pack("{s:s, s:i, s:n, s:n, s:n, s:n, s:n, s:i}", "state", state, "jobs", 0,
                     "elapsed_seconds", "core_seconds", "cpu_seconds", "peak_memory_bytes",
                     "energy_joules", "jobs_with_energy", 0);
}

json_t *totals_create(void)
{
    return json_pack("[o]", create_row("all"));
}

static void increase(json_t *row, const char *key, const json_t *amount, double factor)
{
    if (json_is_number(amount))
        json_object_set_new(row, key,
                            json_real(wire_real(row, key) + factor * json_number_value(amount)));
}

static void add_to_row(json_t *row, const json_t *job)
{
    const json_t *elapsed = json_object_get(job, "elapsed_seconds");
    const json_t *energy = json_object_get(job, "energy_joules");
    json_t *memory = json_object_get(job, "peak_memory_bytes");

    json_integer_set(json_object_get(row, "jobs"), wire_int64(row, "jobs") + 1);
    json_integer_set(json_object_get(row, "jobs_with_energy"),
                     wire_int64(row, "jobs_with_energy") + json_is_number(energy));
    increase(row, "elapsed_seconds", elapsed, 1);
    increase(row, "core_seconds", elapsed, wire_real(job, "cores"));
    increase(row, "cpu_seconds", json_object_get(job, "cpu_seconds"), 1);
    increase(row, "energy_joules", energy, 1);
    if (json_is_number(memory) && json_number_value(memory) >= wire_real(row, "peak_memory_bytes"))
        json_object_set(row, "peak_memory_bytes", memory);
}

void totals_add(json_t *totals, const json_t *job)
{
    const char *state = wire_name(job, "state");
    size_t last = json_array_size(totals) - 1;
    size_t at = 0;

    add_to_row(json_array_get(totals, last), job);
    while (at < last && strcmp(wire_name(json_array_get(totals, at), "state"), state) != 0)
        at++;
    if (at == last)
        json_array_insert_new(totals, at, create_row(state));
    add_to_row(json_array_get(totals, at), job);
}
