#include "launcher/job/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/job/desk.h"

struct lookup {
    struct frame *call;
    ev_tstamp began;
    json_t *found;
};

struct names {
    struct job *job;
    struct queue lookups;
    ev_timer poll;
};

static json_t *request_of(struct frame *call)
{
    return json_object_get(frame_body(call), "request");
}

/* A file holds {"value", "once", "world", "rank"}. The caller frees its name. */
static char *file_name(const char *key)
{
    return xasprintf("name-%016" PRIx64, token_digest(key ? key : ""));
}

static char *own_path(const struct names *names, const char *key)
{
    char *name = file_name(key);
    char *path = desk_path(names->job->desk, name);

    free(name);
    return path;
}

/* Returns a new reference to the value, or NULL. This job's own outranks any other's. */
static json_t *take(const struct names *names, const char *key)
{
    char *name = file_name(key);
    struct strv paths = {0};
    json_t *value = NULL;

    strv_adopt(&paths, own_path(names, key));
    desk_find("*", name, &paths);
    for (size_t i = 0; !value && i < paths.count; i++) {
        json_t *entry = json_load_file(paths.items[i], JSON_ALLOW_NUL, NULL);

        if (entry && (!wire_bool(entry, "once") || unlink(paths.items[i]) == 0))
            value = json_incref(json_object_get(entry, "value"));
        json_decref(entry);
    }
    strv_release(&paths);
    free(name);
    return value;
}

/* Returns whether it has been answered. */
static bool try_lookup(const struct names *names, const struct lookup *lookup)
{
    const json_t *request = request_of(lookup->call);
    const json_t *keys = json_object_get(request, "keys");
    int patience = wire_int(request, "patience");
    bool complete = true;

    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));

        if (!json_object_get(lookup->found, key) &&
            json_object_set_new(lookup->found, key, take(names, key)) < 0)
            complete = false;
    }
    if (!complete && wire_bool(request, "wait")) {
        if (patience <= 0 || ev_now(names->job->loop) - lookup->began < patience)
            return false;
        job_refuse(names->job, lookup->call, "timeout");
    } else if (json_object_size(lookup->found) == 0) {
        job_refuse(names->job, lookup->call, "not found");
    } else {
        job_answer(names->job, lookup->call, json_pack("{sO}", "names", lookup->found));
    }
    return true;
}

static void destroy_lookup(struct lookup *lookup)
{
    frame_unref(lookup->call);
    json_decref(lookup->found);
    free(lookup);
}

/* A server may wait for days, so the looks grow further apart. */
static void review(struct names *names, double pause)
{
    for (size_t left = names->lookups.count; left > 0; left--) {
        struct lookup *lookup = queue_pop(&names->lookups);

        if (try_lookup(names, lookup))
            destroy_lookup(lookup);
        else
            queue_push(&names->lookups, lookup);
    }
    names->poll.repeat = names->lookups.count > 0 ? pause : 0;
    ev_timer_again(names->job->loop, &names->poll);
}

static void on_poll(struct ev_loop *loop, ev_timer *watcher, int events)
{
    review(watcher->data,
           watcher->repeat < 20 * DESK_POLL ? watcher->repeat * 1.1 : watcher->repeat);
}

static int publish(const struct names *names, json_t *request, struct error *error)
{
    const char *key;
    json_t *value;
    int result = 0;

    json_object_foreach (json_object_get(request, "names"), key, value) {
        char *path = own_path(names, key);
        json_t *entry =
            json_pack("{sO sb ss si}", "value", value, "once", wire_bool(request, "once"), "world",
                      wire_name(request, "world"), "rank", wire_int(request, "rank"));
        char *text = json_dumps(entry, JSON_COMPACT);

        if (result == 0)
            result = access(path, F_OK) == 0 ? error_set(error, "exists")
                                             : file_replace(path, text, strlen(text), error);
        free(text);
        json_decref(entry);
        free(path);
    }
    return result;
}

/* Without keys, it withdraws all that the rank has published. */
static int unpublish(const struct names *names, const json_t *request, struct error *error)
{
    const json_t *keys = json_object_get(request, "keys");
    bool all = json_array_size(keys) == 0;
    struct strv paths = {0};
    int result = 0;

    for (size_t i = 0; i < json_array_size(keys); i++)
        strv_adopt(&paths, own_path(names, json_string_value(json_array_get(keys, i))));
    if (all)
        desk_find(names->job->id, "name-*", &paths);
    for (size_t i = 0; i < paths.count; i++) {
        json_t *entry = json_load_file(paths.items[i], JSON_ALLOW_NUL, NULL);
        bool is_own = strcmp(wire_name(entry, "world"), wire_name(request, "world")) == 0 &&
                      wire_int(entry, "rank") == wire_int(request, "rank");

        if ((is_own || !all) && unlink(paths.items[i]) < 0)
            result = error_set(error, "not found");
        json_decref(entry);
    }
    strv_release(&paths);
    return result;
}

void names_receive(struct names *names, struct frame *call)
{
    json_t *request = request_of(call);
    const char *operation = wire_name(request, "op");
    struct error error;

    if (strcmp(operation, "lookup") == 0) {
        struct lookup *lookup = xmalloc(sizeof *lookup);

        *lookup = (struct lookup){frame_ref(call), ev_now(names->job->loop), json_object()};
        queue_push(&names->lookups, lookup);
    } else if ((strcmp(operation, "publish") == 0 ? publish(names, request, &error)
                                                  : unpublish(names, request, &error)) < 0) {
        job_refuse(names->job, call, error.text);
    } else {
        job_answer(names->job, call, json_object());
    }
    review(names, DESK_POLL);
}

struct names *names_create(struct job *job)
{
    struct names *names = xmalloc(sizeof *names);

    *names = (struct names){job};
    ev_init(&names->poll, on_poll);
    names->poll.data = names;
    return names;
}

void names_destroy(struct names *names)
{
    if (!names)
        return;
    ev_timer_stop(names->job->loop, &names->poll);
    while (names->lookups.count > 0)
        destroy_lookup(queue_pop(&names->lookups));
    queue_release(&names->lookups);
    free(names);
}
