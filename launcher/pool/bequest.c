#include "launcher/pool/bequest.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/wire.h"
#include "rdma/network.h"

char *bequest_make(const struct request *job)
{
    json_t *options =
        json_pack("{si sb so so sI}", "cores", job->parts->cores, "is_counted",
                  job->shape.ranks || job->shape.ranks_per_node, "wishes",
                  wire_from_strv(&job->wishes), "network", wire_from_text(job->network),
                  "registered_memory", (json_int_t)job->registered_memory);
    char *text = xcheck(json_dumps(options, JSON_COMPACT));

    json_decref(options);
    return text;
}

int bequest_take(struct request *step, struct error *error)
{
    const char *text = getenv(BEQUEST_VARIABLE);
    json_t *options = text ? json_loads(text, 0, NULL) : NULL;
    struct strv wishes = {0};

    for (size_t i = 0; i < step->part_count; i++)
        if (!step->parts[i].cores)
            step->parts[i].cores = wire_int(options, "cores");
    if (!step->network && (step->network = wire_to_text(json_object_get(options, "network"))))
        step->job_key = network_create_key();
    if (!step->registered_memory)
        step->registered_memory = wire_int64(options, "registered_memory");
    wire_to_strv(json_object_get(options, "wishes"), &wishes);
    json_decref(options);
    /* A step sees its job's devices without taking them, so that several can run at once. */
    env_remove(&wishes, (const char *[]){"gres", step->wish.gpus ? "gpus-per-task" : NULL, NULL});
    return request_put_wishes_first(step, &wishes, error);
}

int bequest_slot_cores(const struct strv *env)
{
    const char *text = env_get(env, BEQUEST_VARIABLE);
    json_t *options = text ? json_loads(text, 0, NULL) : NULL;
    int cores =
        !options || wire_bool(options, "is_counted") ? 0 : MAX(wire_int(options, "cores"), 1);

    json_decref(options);
    return cores;
}
