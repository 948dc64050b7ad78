#include "pmix-server/pmi_spawn.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"

/* The two versions differ only in the names of their fields. */
static const struct names {
    const char *program, *count, *argument;
    int first_argument;
    const char *preput_key, *preput_value, *info_key, *info_value;
} names[] = {
    [1] = {"execname", "nprocs", "arg", 1, "preput_key_", "preput_val_", "info_key_", "info_val_"},
    [2] = {"subcmd", "maxprocs", "argv", 0, "ppkey", "ppval", "infokey", "infoval"},
};

static json_t *numbered(const json_t *object, const char *stem, int number)
{
    char *key = xasprintf("%s%d", stem, number);
    json_t *value = json_object_get(object, key);

    free(key);
    return value;
}

/* Returns a new object of the numbered keys and values. */
static json_t *read_pairs(const json_t *object, const char *key_stem, const char *value_stem)
{
    json_t *pairs = json_object();
    json_t *key;

    for (int i = 0; (key = numbered(object, key_stem, i)); i++)
        json_object_set(pairs, json_string_value(key), numbered(object, value_stem, i));
    return pairs;
}

static json_t *read_part(const struct names *name, const json_t *program)
{
    json_t *argv = json_pack("[O?]", json_object_get(program, name->program));
    json_t *info = read_pairs(program, name->info_key, name->info_value);
    json_t *hosts = json_object_get(info, json_object_get(info, "host") ? "host" : "hosts");
    json_t *argument;

    for (int i = name->first_argument; (argument = numbered(program, name->argument, i)); i++)
        json_array_append(argv, argument);
    json_t *part = json_pack("{so si sO* sO* sO*}", "argv", argv, "ranks",
                             (int)strtol(wire_name(program, name->count), NULL, 10), "directory",
                             json_object_get(info, "wdir"), "hosts", hosts, "hostfile",
                             json_object_get(info, "hostfile"));
    json_decref(info);
    return part;
}

json_t *pmi_spawn_request(int version, const json_t *message)
{
    const struct names *name = &names[version];
    const json_t *programs = json_object_get(message, "programs");
    json_t *parts = json_array();

    for (size_t i = 0; i < json_array_size(programs); i++)
        json_array_append_new(parts, read_part(name, json_array_get(programs, i)));
    return json_pack("{ss so so}", "op", "spawn", "parts", parts, "preput",
                     read_pairs(version == 1 ? json_array_get(programs, 0) : message,
                                name->preput_key, name->preput_value));
}
