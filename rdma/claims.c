#include "rdma/claims.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "rdma/network.h"

#define ROW "%-12s  %-16s  %-10s  %-4s  %-9s  %-8s  %-12s  %s\n"

static const char *const states[] = {"reserved", "ready", "running"};

json_t *claims_add(json_t *claims, const char *adapter, const char *mode, int64_t key,
                   bool dedicated)
{
    json_t *claim = json_pack("{so ss sI sb ss s[] s[]}", "adapter", wire_from_text(adapter),
                              "mode", mode, "key", (json_int_t)key, "dedicated", dedicated, "state",
                              states[CLAIMS_RESERVED], "windows", "ranks");

    json_array_append_new(claims, claim);
    return claim;
}

void claims_add_window(json_t *claim, int window, int rank)
{
    json_array_append_new(json_object_get(claim, "windows"), json_integer(window));
    json_array_append_new(json_object_get(claim, "ranks"), json_integer(rank));
}

void claims_set_state(json_t *claims, enum claims_state state)
{
    for (size_t i = 0; i < json_array_size(claims); i++)
        json_object_set_new(json_array_get(claims, i), "state", json_string(states[state]));
}

void claims_count(const json_t *claims, const char *adapter, struct claims_usage *usage)
{
    json_t *name = wire_from_text(adapter);

    for (size_t i = 0; i < json_array_size(claims); i++) {
        const json_t *claim = json_array_get(claims, i);
        const json_t *windows = json_object_get(claim, "windows");

        if (!json_equal(json_object_get(claim, "adapter"), name))
            continue;
        usage->count += (int)json_array_size(windows);
        usage->dedicated |= wire_bool(claim, "dedicated");
        for (size_t k = 0; usage->taken && k < json_array_size(windows); k++)
            if (wire_int_at(windows, k) >= 0 && wire_int_at(windows, k) < usage->size)
                usage->taken[wire_int_at(windows, k)] = true;
    }
    json_decref(name);
}

void claims_count_entries(const json_t *entries, const char *adapter, struct claims_usage *usage)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        int before = usage->count;

        claims_count(json_object_get(entry, CLAIMS_MEMBER), adapter, usage);
        if (usage->count > before)
            strv_add(&usage->jobs, wire_name(entry, "job"));
    }
}

static void list_windows(const json_t *claim, json_t *list)
{
    const json_t *windows = json_object_get(claim, "windows");

    for (size_t i = 0; i < json_array_size(windows); i++)
        json_array_append_new(
            list, json_pack("{ss si si ss sb ss}", "adapter", wire_name(claim, "adapter"), "window",
                            wire_int_at(windows, i), "rank",
                            wire_int_at(json_object_get(claim, "ranks"), i), "mode",
                            wire_name(claim, "mode"), "dedicated", wire_bool(claim, "dedicated"),
                            "state", wire_name(claim, "state")));
}

json_t *claims_list(const json_t *entries)
{
    json_t *jobs = json_array();

    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const json_t *claims = json_object_get(entry, CLAIMS_MEMBER);
        int64_t key = wire_int64(json_array_get(claims, 0), "key");
        json_t *windows = json_array();

        for (size_t k = 0; k < json_array_size(claims); k++)
            list_windows(json_array_get(claims, k), windows);
        if (json_array_size(windows) > 0)
            json_array_append_new(jobs,
                                  json_pack("{ss sI sI sO}", "job", wire_name(entry, "job"),
                                            "job_key", (json_int_t)key, "qkey",
                                            (json_int_t)network_qkey(key), "windows", windows));
        json_decref(windows);
    }
    return json_pack("{so}", "jobs", jobs);
}

/* Rising numbers, of which neighbours may be equal, as `0-2,5`. The caller frees the result. */
static char *format_numbers(const json_t *array)
{
    int *numbers = xcalloc(json_array_size(array), sizeof *numbers);
    struct buffer text = {0};
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(array); i++)
        if (count == 0 || wire_int_at(array, i) > numbers[count - 1])
            numbers[count++] = wire_int_at(array, i);
    hostrange_print_numbers(&text, numbers, count);
    free(numbers);
    return buffer_take(&text);
}

static void print_claim(const char *job, const json_t *claim, struct buffer *out)
{
    char *key = xasprintf("%" PRId64, wire_int64(claim, "key"));
    char *windows = format_numbers(json_object_get(claim, "windows"));
    char *ranks = format_numbers(json_object_get(claim, "ranks"));

    buffer_printf(out, ROW, job, key, wire_name(claim, "adapter"), wire_name(claim, "mode"),
                  wire_bool(claim, "dedicated") ? "dedicated" : "shared", wire_name(claim, "state"),
                  windows, ranks);
    free(ranks);
    free(windows);
    free(key);
}

void claims_print(const json_t *entries, struct buffer *out)
{
    size_t start = out->size;

    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const json_t *claims = json_object_get(entry, CLAIMS_MEMBER);

        for (size_t k = 0; k < json_array_size(claims); k++) {
            if (out->size == start)
                buffer_printf(out, ROW, "JOB", "KEY", "ADAPTER", "MODE", "USE", "STATE", "WINDOWS",
                              "RANKS");
            print_claim(wire_name(entry, "job"), json_array_get(claims, k), out);
        }
    }
    if (out->size == start)
        buffer_printf(out, "No job holds windows.\n");
}
