#include "pmix-server/foreign.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/wire.h"
#include "pmix-server/namespace.h"
#include "pmix-server/world.h"

struct foreign {
    const struct exchange *exchange;
    foreign_describe_fn *describe;
    void *context;
    json_t *worlds; /* name -> rank, as text -> data */
    struct queue meetings;
};

struct meeting {
    struct foreign *foreign;
    json_t *members;
    struct buffer records; /* a line of JSON for each rank */
    int awaited;
    struct completion completion;
};

struct record {
    struct meeting *meeting;
    const char *world;
    int rank;
};

struct foreign *foreign_create(const struct exchange *exchange, foreign_describe_fn *describe,
                               void *context)
{
    struct foreign *foreign = xmalloc(sizeof *foreign);

    *foreign = (struct foreign){exchange, describe, context, json_object()};
    return foreign;
}

static void destroy_meeting(struct meeting *meeting)
{
    json_decref(meeting->members);
    buffer_release(&meeting->records);
    free(meeting);
}

void foreign_destroy(struct foreign *foreign)
{
    if (!foreign)
        return;
    while (foreign->meetings.count > 0)
        destroy_meeting(queue_pop(&foreign->meetings));
    queue_release(&foreign->meetings);
    json_decref(foreign->worlds);
    free(foreign);
}

static void on_gathered(void *context, const json_t *answer, const char *data, size_t size)
{
    struct meeting *meeting = context;
    struct foreign *foreign = meeting->foreign;
    const char *name;
    json_t *world_size;

    json_object_foreach (json_object_get(answer, "worlds"), name, world_size) {
        if (!json_object_get(foreign->worlds, name)) {
            json_object_set_new(foreign->worlds, name, json_object());
            namespace_register_foreign(name, (int)json_integer_value(world_size));
        }
    }
    for (const char *end; size > 0 && (end = memchr(data, '\n', size)); data = end + 1) {
        json_t *record = json_loadb(data, (size_t)(end - data), JSON_ALLOW_NUL, NULL);

        json_object_set(json_object_get(foreign->worlds, wire_name(record, "world")),
                        wire_name(record, "rank"), json_object_get(record, "data"));
        json_decref(record);
        size -= (size_t)(end + 1 - data);
    }
    meeting->completion.done(meeting->completion.context, answer, NULL, 0);
    queue_remove(&foreign->meetings, meeting);
    destroy_meeting(meeting);
}

static void arrive(struct meeting *meeting)
{
    const struct exchange *exchange = meeting->foreign->exchange;

    if (--meeting->awaited == 0)
        exchange->gather(exchange->context, "connect", meeting->members, meeting->records.data,
                         meeting->records.size, (struct completion){on_gathered, meeting});
}

static void on_described(void *context, const json_t *answer, const char *data, size_t size)
{
    struct record *record = context;
    json_t *object =
        json_pack("{ss so so}", "world", record->world, "rank", json_sprintf("%d", record->rank),
                  "data", wire_from_bytes(data, size));
    char *line = json_dumps(object, JSON_COMPACT);

    buffer_printf(&record->meeting->records, "%s\n", line);
    arrive(record->meeting);
    free(line);
    json_decref(object);
    free(record);
}

static void add_rank(struct meeting *meeting, const struct world *world, int rank)
{
    if (rank < 0 || rank >= world->size || rankmap_node_of(world->map, rank) != world->here)
        return;
    struct record *record = xmalloc(sizeof *record);
    *record = (struct record){meeting, world->name, rank};
    meeting->awaited++;
    meeting->foreign->describe(meeting->foreign->context, world->name, rank,
                               (struct completion){on_described, record});
}

void foreign_connect(struct foreign *foreign, const struct queue *worlds, json_t *members,
                     struct completion completion)
{
    struct meeting *meeting = xmalloc(sizeof *meeting);

    *meeting =
        (struct meeting){foreign, json_incref(members), .awaited = 1, .completion = completion};
    queue_push(&foreign->meetings, meeting);
    for (size_t i = 0; i < worlds->count; i++) {
        const struct world *world = queue_at(worlds, i);
        const json_t *ranks = json_object_get(members, world->name);

        for (int k = 0; json_is_null(ranks) && k < world->local_count; k++)
            add_rank(meeting, world, world->local_ranks[k]);
        for (size_t k = 0; k < json_array_size(ranks); k++)
            add_rank(meeting, world, wire_int_at(ranks, k));
    }
    arrive(meeting);
}

bool foreign_recall(const struct foreign *foreign, const char *world, int rank,
                    struct completion completion)
{
    char *key = xasprintf("%d", rank);
    size_t size;
    char *data =
        wire_to_bytes(json_object_get(json_object_get(foreign->worlds, world), key), &size);
    bool found = data != NULL;

    if (found)
        completion.done(completion.context, NULL, data, size);
    free(data);
    free(key);
    return found;
}
