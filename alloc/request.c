#include "alloc/request.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/record.h"

static const struct record_field part_fields[] = {
    RECORD_FIELD(part, argv, LIST),
    RECORD_FIELD(part, ranks, INT),
    RECORD_FIELD(part, cores, INT),
    RECORD_FIELD(part, directory, TEXT),
    RECORD_FIELD(part, clean_env, FLAG),
    RECORD_FIELD(part, env, LIST),
    {0},
};

static const struct record_field request_fields[] = {
    RECORD_FIELD(request, stage, FLAG),
    RECORD_FIELD(request, stage_files, LIST),
    RECORD_FIELD(request, keep_going, FLAG),
    RECORD_FIELD(request, convention, INT),
    RECORD_FIELD(request, tells_first_end, FLAG),
    RECORD_FIELD(request, env, LIST),
    RECORD_FIELD(request, umask, INT),
    RECORD_FIELD(request, stack_limit, LONG),
    RECORD_FIELD(request, core_limit, LONG),
    RECORD_FIELD(request, wishes, LIST),
    RECORD_FIELD(request, overcommit, FLAG),
    RECORD_FIELD(request, memory, LONG),
    RECORD_FIELD(request, memory_per_core, LONG),
    RECORD_FIELD(request, card_prefix, TEXT),
    RECORD_FIELD(request, card_postfix, TEXT),
    RECORD_FIELD(request, network, TEXT),
    RECORD_FIELD(request, job_key, LONG),
    RECORD_FIELD(request, registered_memory, LONG),
    RECORD_FIELD(request, frequency, TEXT),
    RECORD_FIELD(request, tracker, TEXT),
    RECORD_FIELD(request, report, TEXT),
    RECORD_FIELD(request, summary, FLAG),
    RECORD_FIELD(request, tune, FLAG),
    RECORD_FIELD(request, verbose, FLAG),
    RECORD_FIELD(request, stdin_rank, INT),
    RECORD_FIELD(request, output, TEXT),
    RECORD_FIELD(request, error, TEXT),
    RECORD_FIELD(request, append, FLAG),
    RECORD_FIELD(request, label, TEXT),
    RECORD_FIELD(request, unbuffered, FLAG),
    RECORD_FIELD(request, terminal, FLAG),
    RECORD_FIELD(request, pty, FLAG),
    RECORD_FIELD(request, rows, INT),
    RECORD_FIELD(request, columns, INT),
    RECORD_FIELD(request, pool_id, TEXT),
    {0},
};

static long long soft_limit(int resource)
{
    struct rlimit limit;

    getrlimit(resource, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? -1 : (long long)limit.rlim_cur;
}

static void set_soft_limit(int resource, int64_t wanted)
{
    struct rlimit limit;

    getrlimit(resource, &limit);
    limit.rlim_cur =
        wanted < 0 || (rlim_t)wanted > limit.rlim_max ? limit.rlim_max : (rlim_t)wanted;
    setrlimit(resource, &limit);
}

void request_impose(const struct request *request)
{
    umask((mode_t)request->umask);
    set_soft_limit(RLIMIT_STACK, request->stack_limit);
    set_soft_limit(RLIMIT_CORE, request->core_limit);
    set_soft_limit(RLIMIT_MEMLOCK, -1);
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
        .stdout_rank = STDOUT_ALL,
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
    free(request->name);
    free(request->clusters);
    free(request->partition);
    free(request->reservation);
    free(request->account);
    free(request->comment);
    free(request->within);
    free(request->hosts_record);
    strv_release(&request->excluded);
    free(request->card_agent);
    wish_release(&request->wish);
    record_release(request, request_fields);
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

int request_put_wishes_first(struct request *request, struct strv *wishes, struct error *error)
{
    strv_add_all(wishes, request->wishes.items);
    strv_release(&request->wishes);
    request->wishes = *wishes;
    wish_release(&request->wish);
    return request_read_wishes(&request->wishes, &request->wish, error);
}

void request_visible_env(const struct request *request, const struct part *part, struct strv *env)
{
    strv_add_all(env, request->env.items);
    env_merge(env, &part->env);
}

json_t *request_to_json(const struct request *request)
{
    return record_to_json(request, request_fields);
}

struct request *request_from_json(const json_t *object)
{
    struct request *request = xcalloc(1, sizeof *request);

    record_from_json(request, request_fields, object);
    request_read_wishes(&request->wishes, &request->wish, &(struct error){0});
    return request;
}

json_t *part_to_json(const struct part *part)
{
    return record_to_json(part, part_fields);
}

void part_from_json(struct part *part, const json_t *object)
{
    *part = (struct part){0};
    record_from_json(part, part_fields, object);
}

void part_release(struct part *part)
{
    record_release(part, part_fields);
}

double request_warning_delay(double limit, double lead)
{
    return lead < limit ? limit - lead : limit / 2;
}
