#include "alloc/request.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/wire.h"

enum kind {
    FLAG,
    INT,
    LONG,
    TEXT,
    LIST
};

struct field {
    const char *name;
    size_t offset;
    enum kind kind;
};

#define FIELD(type, member, kind)                                                                  \
    {                                                                                              \
#member, offsetof(struct type, member), kind                                               \
    }

static const struct field part_fields[] = {
    FIELD(part, argv, LIST),
    FIELD(part, ranks, INT),
    FIELD(part, cores, INT),
    FIELD(part, directory, TEXT),
    FIELD(part, clean_env, FLAG),
    FIELD(part, env, LIST),
    {0},
};

static const struct field request_fields[] = {
    FIELD(request, stage, FLAG),
    FIELD(request, stage_files, LIST),
    FIELD(request, keep_going, FLAG),
    FIELD(request, env, LIST),
    FIELD(request, umask, INT),
    FIELD(request, stack_limit, LONG),
    FIELD(request, core_limit, LONG),
    FIELD(request, wishes, LIST),
    FIELD(request, overcommit, FLAG),
    FIELD(request, memory, LONG),
    FIELD(request, memory_per_core, LONG),
    FIELD(request, card_prefix, TEXT),
    FIELD(request, card_postfix, TEXT),
    FIELD(request, network, TEXT),
    FIELD(request, job_key, LONG),
    FIELD(request, registered_memory, LONG),
    FIELD(request, frequency, TEXT),
    FIELD(request, tracker, TEXT),
    FIELD(request, report, TEXT),
    FIELD(request, summary, FLAG),
    FIELD(request, tune, FLAG),
    FIELD(request, verbose, FLAG),
    FIELD(request, stdin_rank, INT),
    FIELD(request, output, TEXT),
    FIELD(request, error, TEXT),
    FIELD(request, label, FLAG),
    FIELD(request, unbuffered, FLAG),
    FIELD(request, terminal, FLAG),
    {0},
};

static json_t *encode(const void *member, enum kind kind)
{
    switch (kind) {
    case FLAG:
        return json_boolean(*(const bool *)member);
    case INT:
        return json_integer(*(const int *)member);
    case LONG:
        return json_integer(*(const int64_t *)member);
    case TEXT:
        return wire_from_text(*(char *const *)member);
    default:
        return wire_from_strv(member);
    }
}

static void decode(void *member, enum kind kind, const json_t *value)
{
    switch (kind) {
    case FLAG:
        *(bool *)member = json_is_true(value);
        break;
    case INT:
        *(int *)member = (int)json_integer_value(value);
        break;
    case LONG:
        *(int64_t *)member = json_integer_value(value);
        break;
    case TEXT:
        *(char **)member = wire_to_text(value);
        break;
    default:
        wire_to_strv(value, member);
    }
}

static json_t *encode_all(const void *record, const struct field *fields)
{
    json_t *object = json_object();

    for (; fields->name; fields++)
        json_object_set_new(object, fields->name,
                            encode((const char *)record + fields->offset, fields->kind));
    return object;
}

static void decode_all(void *record, const struct field *fields, const json_t *object)
{
    for (; fields->name; fields++)
        decode((char *)record + fields->offset, fields->kind,
               json_object_get(object, fields->name));
}

static void release_all(void *record, const struct field *fields)
{
    for (; fields->name; fields++) {
        void *member = (char *)record + fields->offset;

        if (fields->kind == TEXT)
            free(*(char **)member);
        else if (fields->kind == LIST)
            strv_release(member);
    }
}

static long long soft_limit(int resource)
{
    struct rlimit limit;

    getrlimit(resource, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? -1 : (long long)limit.rlim_cur;
}

struct request *request_create(void)
{
    struct request *request = xmalloc(sizeof *request);

    *request = (struct request){
        .node_timeout = 300,
        .grace = 10,
        .umask = (int)umask(0),
        .stack_limit = soft_limit(RLIMIT_STACK),
        .core_limit = soft_limit(RLIMIT_CORE),

        .tune = true,
    };
    umask((mode_t)request->umask);
    strv_add_all(&request->env, environ);
    return request;
}

void request_destroy(struct request *request)
{
    if (!request)
        return;
    for (size_t i = 0; i < request->part_count; i++)
        part_release(&request->parts[i]);
    free(request->parts);
    hosts_destroy(request->hosts);
    strv_release(&request->rsh);
    free(request->plan);
    free(request->card_agent);
    wish_release(&request->wish);
    release_all(request, request_fields);
    free(request);
}

struct part *request_add_part(struct request *request)
{
    request->parts = xextend(request->parts, request->part_count, sizeof *request->parts);
    return &request->parts[request->part_count++];
}

int request_add_wish(struct request *request, const char *name, const char *value,
                     struct error *error)
{
    strv_addf(&request->wishes, "%s=%s", name, value);
    return wish_set(&request->wish, name, value, error);
}

int request_read_wishes(const struct strv *wishes, struct wish *wish, struct error *error)
{
    int result = 0;

    *wish = (struct wish){0};
    for (size_t i = 0; result == 0 && i < wishes->count; i++) {
        const char *value = strchrnul(wishes->items[i], '=');
        char *name = xstrndup(wishes->items[i], (size_t)(value - wishes->items[i]));

        result = wish_set(wish, name, value + (*value == '='), error);
        free(name);
    }
    return result;
}

void request_visible_env(const struct request *request, const struct part *part, struct strv *env)
{
    strv_add_all(env, request->env.items);
    env_merge(env, &part->env);
}

json_t *request_to_json(const struct request *request)
{
    return encode_all(request, request_fields);
}

struct request *request_from_json(const json_t *object)
{
    struct request *request = xcalloc(1, sizeof *request);

    decode_all(request, request_fields, object);
    request_read_wishes(&request->wishes, &request->wish, &(struct error){0});
    return request;
}

json_t *part_to_json(const struct part *part)
{
    return encode_all(part, part_fields);
}

void part_from_json(struct part *part, const json_t *object)
{
    *part = (struct part){0};
    decode_all(part, part_fields, object);
}

void part_release(struct part *part)
{
    release_all(part, part_fields);
}
