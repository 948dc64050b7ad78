#include "launcher/job/admission.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/job/ending.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/protocol.h"

#define FIRST_PAUSE 0.005
#define LONGEST_PAUSE 0.25
#define REMINDER_SECONDS 30.0

struct admission {
    struct job *job;
    const json_t *description;
    struct lateness *lateness;
    void (*admitted)(void *context);
    void *context;

    hwloc_bitmap_t awaited; /* by bit_of() */
    json_t *rows;
    int busy;        /* a node that has said so in this round, or -1 */
    int asked_alone; /* the one node of this round, or -1 */
    double pause;
    ev_timer retry;
    char *told; /* whom the user thinks the job is waiting for */
    ev_tstamp told_at;
    ev_tstamp busy_since;
};

/* The host of a card may be NO_NODE. */
static unsigned bit_of(int address)
{
    return address < 0 ? 0 : (unsigned)address + 1;
}

static void send_order(const struct admission *admission, int type, int to, json_t *rows)
{
    job_send(
        admission->job, type, to,
        json_pack("{ss sO*}", "world", wire_name(admission->description, "name"), "rows", rows),
        NULL, 0);
}

static void await_nodes(struct admission *admission)
{
    const json_t *nodes = json_object_get(admission->description, "nodes");

    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (wire_int_at(nodes, i) != admission->asked_alone)
            hwloc_bitmap_set(admission->awaited, bit_of(wire_int_at(nodes, i)));
}

static void on_retry(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct admission *admission = watcher->data;

    hwloc_bitmap_set(admission->awaited, bit_of(admission->asked_alone));
    send_order(admission, MESSAGE_ADMIT, admission->asked_alone, NULL);
}

struct admission *admission_create(struct job *job, const json_t *description,
                                   struct lateness *lateness, void (*admitted)(void *context),
                                   void *context)
{
    struct admission *admission = xmalloc(sizeof *admission);
    const json_t *cards = json_object_get(description, "cards");

    *admission = (struct admission){
        job,          description, lateness, admitted,   context, xcheck(hwloc_bitmap_alloc()),
        json_array(), -1,          -1,       FIRST_PAUSE};
    ev_init(&admission->retry, on_retry);
    admission->retry.data = admission;
    await_nodes(admission);
    for (size_t i = 0; i < json_array_size(cards); i++)
        hwloc_bitmap_set(admission->awaited, bit_of(wire_int(json_array_get(cards, i), "node")));
    return admission;
}

void admission_destroy(struct admission *admission)
{
    if (!admission)
        return;
    ev_timer_stop(admission->job->loop, &admission->retry);
    hwloc_bitmap_free(admission->awaited);
    json_decref(admission->rows);
    free(admission->told);
    free(admission);
}

/* Why the world may not wait, or NULL. */
static const char *forbids_waiting(const struct admission *admission)
{
    const struct request *request = admission->job->request;

    if (json_object_get(admission->description, "parent"))
        return "; a spawn does not wait, since its job holds windows";
    if (env_get(&request->env, "MUSTER_NETWORK_TABLE"))
        return "; this job does not wait, since the one around it holds windows";
    bool is_late = request->patience > 0 && admission->told &&
                   ev_now(admission->job->loop) - admission->busy_since >= request->patience;
    return request->immediate || is_late ? "" : NULL;
}

static void take_busy(struct admission *admission, int address, const json_t *body)
{
    const struct job *job = admission->job;
    const char *host = nodes_host(job->nodes, address).name;
    char *why = wire_text(body, "why");

    admission->busy = address;
    if (!admission->told)
        admission->busy_since = ev_now(job->loop);
    lateness_stop(admission->lateness);
    if (forbids_waiting(admission)) {
        ending_fail(job->ending, STATUS_ERROR, "%s (on %s)%s", why, host,
                    forbids_waiting(admission));
    } else if (!admission->told || (strcmp(admission->told, why) != 0 &&
                                    ev_now(job->loop) - admission->told_at > REMINDER_SECONDS)) {
        output_say(job->output, "waiting: %s (on %s)", why, host);
        free(admission->told);
        admission->told = xstrdup(why);
        admission->told_at = ev_now(job->loop);
    }
    free(why);
}

/* The pause is random, or two jobs could keep getting in each other's way. */
static void withdraw(struct admission *admission)
{
    char *digits = token_create(2);

    if (admission->busy != admission->asked_alone)
        send_order(admission, MESSAGE_WITHDRAW, TO_ALL, NULL);
    json_array_clear(admission->rows);
    admission->asked_alone = admission->busy;
    admission->busy = -1;
    ev_timer_set(&admission->retry,
                 admission->pause * (0.5 + (double)strtol(digits, NULL, 16) / 256), 0);
    ev_timer_start(admission->job->loop, &admission->retry);
    admission->pause = MIN(1.5 * admission->pause, LONGEST_PAUSE);
    free(digits);
}

static void finish_round(struct admission *admission)
{
    if (admission->busy >= 0) {
        withdraw(admission);
        return;
    }
    if (admission->asked_alone >= 0) {
        await_nodes(admission);
        admission->asked_alone = -1;
        lateness_restart(admission->lateness);
    }
    if (!hwloc_bitmap_iszero(admission->awaited)) {
        send_order(admission, MESSAGE_ADMIT, TO_ALL, NULL);
        return;
    }
    send_order(admission, MESSAGE_GO, TO_ALL, admission->rows);
    json_array_clear(admission->rows);
    admission->admitted(admission->context);
}

void admission_receive(struct admission *admission, struct frame *frame)
{
    int address = frame_from(frame);

    if (!hwloc_bitmap_isset(admission->awaited, bit_of(address)) ||
        ending_has_begun(admission->job->ending))
        return;
    hwloc_bitmap_clr(admission->awaited, bit_of(address));
    if (frame_type(frame) == MESSAGE_BUSY)
        take_busy(admission, address, frame_body(frame));
    else
        json_array_append(admission->rows, json_object_get(frame_body(frame), "rows"));
    if (hwloc_bitmap_iszero(admission->awaited) && !ending_has_begun(admission->job->ending))
        finish_round(admission);
}
