#include "launcher/pool/commands/totals.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/wire.h"

struct totals {
    const struct strv *keys;
    json_t *groups; /* by their values, joined */
    json_t *all;
};

/* Without a job, the row for all. */
static json_t *create_row(const struct strv *keys, const json_t *job)
{
    json_t *row = json_object();

    for (size_t i = 0; i < keys->count; i++) {
        const char *value = job ? wire_name(job, keys->items[i]) : "all";

        json_object_set_new(row, keys->items[i], *value ? json_string(value) : json_null());
    }
    json_object_update_new(row,
                           json_pack("{s:i, s:n, s:n, s:n, s:n, s:n, s:i}", "jobs", 0,
                                     "elapsed_seconds", "core_seconds", "cpu_seconds",
                                     "peak_memory_bytes", "energy_joules", "jobs_with_energy", 0));
    return row;
}

struct totals *totals_create(const struct strv *keys)
{
    struct totals *totals = xmalloc(sizeof *totals);

    *totals = (struct totals){keys, json_object(), create_row(keys, NULL)};
    return totals;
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

void totals_add(struct totals *totals, const json_t *job)
{
    struct buffer name = {0};

    /* The separator is no text's byte: see base/wire.h. */
    for (size_t i = 0; i < totals->keys->count; i++)
        buffer_printf(&name, "%s\xff", wire_name(job, totals->keys->items[i]));
    if (!json_object_get(totals->groups, name.data))
        json_object_set_new_nocheck(totals->groups, name.data, create_row(totals->keys, job));
    add_to_row(json_object_get(totals->groups, name.data), job);
    add_to_row(totals->all, job);
    buffer_release(&name);
}

/* As if the separator were the lowest byte. */
static int compare_names(const void *a, const void *b)
{
    const char *one = *(char *const *)a, *other = *(char *const *)b;

    for (; *one && *one == *other; one++)
        other++;
    return (unsigned char)(*one + 1) - (unsigned char)(*other + 1);
}

json_t *totals_finish(struct totals *totals)
{
    json_t *rows = json_array();
    struct strv names = {0};

    for (void *at = json_object_iter(totals->groups); at;
         at = json_object_iter_next(totals->groups, at))
        strv_add(&names, json_object_iter_key(at));
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    for (size_t i = 0; i < names.count; i++)
        json_array_append(rows, json_object_get(totals->groups, names.items[i]));
    json_array_append_new(rows, totals->all);
    strv_release(&names);
    json_decref(totals->groups);
    free(totals);
    return rows;
}
