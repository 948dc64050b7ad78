#include "base/env.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The name ends at a NUL or at `=`. */
static char **find(const struct strv *env, const char *name)
{
    size_t length = strcspn(name, "=");

    for (size_t i = 0; i < env->count; i++)
        if (strncmp(env->items[i], name, length) == 0 && env->items[i][length] == '=')
            return &env->items[i];
    return NULL;
}

const char *env_get(const struct strv *env, const char *name)
{
    char **entry = find(env, name);

    return entry ? strchr(*entry, '=') + 1 : NULL;
}

void env_put(struct strv *env, const char *entry)
{
    char **old = find(env, entry);

    if (!old) {
        strv_add(env, entry);
        return;
    }
    char *copy = xstrdup(entry); /* which may be the old one */
    free(*old);
    *old = copy;
}

void env_set(struct strv *env, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *value = xvasprintf(format, arguments);
    va_end(arguments);
    char *entry = xasprintf("%s=%s", name, value);
    env_put(env, entry);
    free(entry);
    free(value);
}

enum {
    FEW_ENTRIES = 32 /* for more, an index of the names pays */
};

void env_merge(struct strv *env, const struct strv *entries)
{
    if (entries->count <= FEW_ENTRIES) {
        for (size_t i = 0; i < entries->count; i++)
            env_put(env, entries->items[i]);
        return;
    }
    json_t *places = json_object();
    for (size_t i = env->count; i-- > 0;)
        json_object_setn_new_nocheck(places, env->items[i], strcspn(env->items[i], "="),
                                     json_integer((json_int_t)i));
    for (size_t i = 0; i < entries->count; i++) {
        const char *entry = entries->items[i];
        const json_t *place = json_object_getn(places, entry, strcspn(entry, "="));

        if (place) {
            free(env->items[json_integer_value(place)]);
            env->items[json_integer_value(place)] = xstrdup(entry);
        } else {
            json_object_setn_new_nocheck(places, entry, strcspn(entry, "="),
                                         json_integer((json_int_t)env->count));
            strv_add(env, entry);
        }
    }
    json_decref(places);
}

bool env_entry_matches(const char *entry, const char *const *patterns)
{
    for (; *patterns; patterns++) {
        if (**patterns != *entry && **patterns != '*')
            continue;
        size_t length = strcspn(*patterns, "*");

        if (strncmp(entry, *patterns, length) == 0 &&
            ((*patterns)[length] == '*' || entry[length] == '='))
            return true;
    }
    return false;
}

void env_remove(struct strv *env, const char *const *patterns)
{
    size_t kept = 0;

    for (size_t i = 0; i < env->count; i++) {
        if (env_entry_matches(env->items[i], patterns))
            free(env->items[i]);
        else
            env->items[kept++] = env->items[i];
    }
    env->count = kept;
    if (env->items)
        env->items[kept] = NULL;
}
