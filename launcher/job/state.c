#include "launcher/job/state.h"

#include "base/wire.h"
#include "launcher/protocol.h"

void job_send(const struct job *job, int type, int to, json_t *body, const void *data, size_t size)
{
    struct frame *frame = frame_create(type, TO_LAUNCHER, to, body, data, size);

    if (job->agent)
        channel_send(job->agent, frame);
    frame_unref(frame);
}

void job_answer(const struct job *job, struct frame *call, json_t *answer)
{
    job_send(job, MESSAGE_ANSWER, frame_from(call),
             json_pack("{si so}", "id", wire_int(frame_body(call), "id"), "answer", answer), NULL,
             0);
}

void job_refuse(const struct job *job, struct frame *call, const char *why)
{
    job_answer(job, call, json_pack("{so}", "error", wire_from_text(why)));
}

const char *job_public_id(const struct job *job)
{
    return job->request->pool_id ? job->request->pool_id : job->id;
}
