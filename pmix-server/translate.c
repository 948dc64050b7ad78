#include "pmix-server/translate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pmix-server/infos.h"
#include "pmix-server/library.h"

pmix_status_t translate_status(const json_t *answer)
{
    const char *error = wire_name(answer, "error");

    if (!*error)
        return PMIX_SUCCESS;
    if (strcmp(error, "not found") == 0)
        return PMIX_ERR_NOT_FOUND;
    if (strcmp(error, "exists") == 0)
        return PMIX_ERR_DUPLICATE_KEY;
    return strcmp(error, "timeout") == 0 ? PMIX_ERR_TIMEOUT : PMIX_ERROR;
}

json_t *translate_strings(char *const *strings)
{
    json_t *array = json_array();

    for (; strings && *strings; strings++)
        json_array_append_new(array, wire_from_text(*strings));
    return array;
}

/* The wildcard is among the highest ranks, so it comes last in its namespace. */
static int compare_procs(const void *left, const void *right)
{
    const pmix_proc_t *a = left;
    const pmix_proc_t *b = right;
    int order = strcmp(a->nspace, b->nspace);

    return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

json_t *translate_members(const pmix_proc_t procs[], size_t count)
{
    pmix_proc_t *sorted = memcpy(xcalloc(count, sizeof *sorted), procs, count * sizeof *sorted);
    json_t *members = json_object();

    qsort(sorted, count, sizeof *sorted, compare_procs);
    for (size_t i = 0; i < count; i++) {
        const char *world = sorted[i].nspace;

        if (sorted[i].rank > PMIX_RANK_VALID)
            json_object_set_new(members, world, json_null());
        else if (!json_object_get(members, world))
            json_object_set_new(members, world, json_pack("[i]", (int)sorted[i].rank));
        else if (sorted[i].rank != sorted[i - 1].rank)
            json_array_append_new(json_object_get(members, world), json_integer(sorted[i].rank));
    }
    free(sorted);
    return members;
}

static json_t *from_proc(const pmix_proc_t *proc)
{
    return json_pack("{so sI}", "world", wire_from_text(proc->nspace), "rank",
                     (json_int_t)proc->rank);
}

static pmix_proc_t to_proc(const json_t *object)
{
    return infos_proc(wire_name(object, "world"), (pmix_rank_t)wire_int64(object, "rank"));
}

json_t *translate_from_procs(const pmix_proc_t procs[], size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, from_proc(&procs[i]));
    return list;
}

pmix_proc_t *translate_to_procs(const json_t *list, size_t *count)
{
    pmix_proc_t *procs = xcalloc(json_array_size(list), sizeof *procs);

    for (*count = 0; *count < json_array_size(list); ++*count)
        procs[*count] = to_proc(json_array_get(list, *count));
    return procs;
}

/* A published value of any type travels in libpmix's own encoding, beside its owner. */
static json_t *pack_value(const pmix_proc_t *owner, const pmix_value_t *value)
{
    pmix_data_buffer_t packed = {0};
    json_t *object = from_proc(owner);

    libpmix.Data_pack(NULL, &packed, (void *)value, 1, PMIX_VALUE);
    json_object_set_new(object, "packed", wire_from_bytes(packed.base_ptr, packed.bytes_used));
    free(packed.base_ptr);
    return object;
}

static void unpack_value(const json_t *object, pmix_value_t *value)
{
    size_t size;
    char *bytes = wire_to_bytes(json_object_get(object, "packed"), &size);
    pmix_data_buffer_t packed = {bytes, bytes + size, bytes, size, size};

    if (bytes)
        libpmix.Data_unpack(NULL, &packed, value, &(int32_t){1}, PMIX_VALUE);
    free(packed.base_ptr);
}

json_t *translate_publish(const pmix_proc_t *owner, const pmix_info_t info[], size_t count)
{
    const pmix_value_t *persistence = infos_find(info, count, PMIX_PERSISTENCE);
    json_t *names = json_object();

    for (size_t i = 0; i < count; i++) {
        if (strncmp(info[i].key, "pmix.", strlen("pmix.")) == 0)
            continue; /* a directive */
        json_t *key = wire_from_text(info[i].key);
        json_object_set_new(names, json_string_value(key), pack_value(owner, &info[i].value));
        json_decref(key);
    }
    return json_pack("{ss so sb}", "op", "publish", "names", names, "once",
                     persistence && persistence->data.persist == PMIX_PERSIST_FIRST_READ);
}

pmix_pdata_t *translate_found_names(const json_t *answer, size_t *count)
{
    json_t *names = json_object_get(answer, "names");
    pmix_pdata_t *found = xcalloc(json_object_size(names), sizeof *found);
    const char *key;
    json_t *value;

    *count = 0;
    json_object_foreach (names, key, value) {
        pmix_pdata_t *next = &found[(*count)++];
        json_t *wire_key = json_string(key);
        char *plain_key = wire_to_text(wire_key);

        snprintf(next->key, sizeof next->key, "%s", plain_key);
        next->proc = to_proc(value);
        if (json_is_string(value)) /* published through PMI */
            next->value = (pmix_value_t){PMIX_STRING, .data.string = wire_to_text(value)};
        else
            unpack_value(value, &next->value);
        free(plain_key);
        json_decref(wire_key);
    }
    return found;
}

/* A program's own hint outranks the job's. */
static json_t *hint(const pmix_app_t *app, const pmix_info_t info[], size_t count, const char *key)
{
    const char *text = infos_text(app->info, app->ninfo, key);

    if (!text)
        text = infos_text(info, count, key);
    return text ? wire_from_text(text) : NULL;
}

json_t *translate_spawn(const pmix_info_t info[], size_t count, const pmix_app_t apps[],
                        size_t app_count)
{
    json_t *parts = json_array();

    for (const pmix_app_t *app = apps; app < apps + app_count; app++) {
        json_t *argv = translate_strings(app->argv);
        json_t *directory = hint(app, info, count, PMIX_WDIR);
        json_t *hosts = hint(app, info, count, PMIX_HOST);

        if (app->cmd) {
            json_array_remove(argv, 0);
            json_array_insert_new(argv, 0, wire_from_text(app->cmd));
        }
        json_array_append_new(
            parts, json_pack("{so si so so so* so*}", "argv", argv, "ranks", app->maxprocs, "env",
                             translate_strings(app->env), "directory",
                             directory ? directory : wire_from_text(app->cwd), "hosts",
                             hosts ? hosts : hint(app, info, count, PMIX_ADD_HOST), "hostfile",
                             hint(app, info, count, PMIX_HOSTFILE)));
    }
    return json_pack("{ss so}", "op", "spawn", "parts", parts);
}
