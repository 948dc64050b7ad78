#include "launcher/job/lateness.h"

#include <hwloc.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/job/ending.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/protocol.h"

#define ANSWER_PATIENCE 1.0

struct lateness {
    struct job *job;
    const char *world;
    const json_t *addresses;
    bool has_contact;
    ev_timer starting;
    ev_timer connecting;
    ev_timer answering;
    size_t answers;

    /* Sets of addresses, but for the last. */
    hwloc_bitmap_t started;
    hwloc_bitmap_t gathered;
    hwloc_bitmap_t connected; /* with all of their ranks */
    hwloc_bitmap_t silent_ranks;
};

/* Says "LEAD HOSTS TAIL" of the world's nodes outside a set, if there are any. */
static void tell_outside(const struct lateness *lateness, hwloc_const_bitmap_t set,
                         const char *lead, const char *tail)
{
    json_t *outside = json_array();

    for (size_t i = 0; i < json_array_size(lateness->addresses); i++)
        if (!hwloc_bitmap_isset(set, (unsigned)wire_int_at(lateness->addresses, i)))
            json_array_append(outside, json_array_get(lateness->addresses, i));
    char *names = nodes_list(lateness->job->nodes, outside);
    if (*names && !ending_has_begun(lateness->job->ending))
        output_say(lateness->job->output, "still waiting after %g s for %s%s, %s", LATE_AFTER, lead,
                   names, tail);
    free(names);
    json_decref(outside);
}

static void on_starting(struct ev_loop *loop, ev_timer *watcher, int events)
{
    const struct lateness *lateness = watcher->data;

    tell_outside(lateness, lateness->started, "", "where the ranks are not all started yet");
}

static void on_connecting(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct lateness *lateness = watcher->data;

    job_send(lateness->job, MESSAGE_ASK, TO_ALL, json_pack("{ss}", "world", lateness->world), NULL,
             0);
    ev_timer_start(loop, &lateness->answering);
}

/* Only the earliest stage is to blame: those at a later one are waiting for it. */
static void on_answering(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct lateness *lateness = watcher->data;
    bool is_waiting = !hwloc_bitmap_iszero(lateness->gathered);

    if (!hwloc_bitmap_iszero(lateness->silent_ranks)) {
        char *ranks = NULL;

        hwloc_bitmap_list_asprintf(&ranks, lateness->silent_ranks);
        bool one = hwloc_bitmap_weight(lateness->silent_ranks) == 1;
        char *lead = xasprintf("rank%s %s on ", one ? "" : "s", ranks);
        tell_outside(lateness, lateness->connected, lead,
                     one ? "which has not called MPI_Init" : "which have not called MPI_Init");
        free(lead);
        free(ranks);
    } else if (is_waiting && lateness->answers == json_array_size(lateness->addresses)) {
        tell_outside(lateness, lateness->gathered, "the ranks on ",
                     "which have connected but not reached the first exchange");
    }
}

struct lateness *lateness_create(struct job *job, const char *world, const json_t *addresses)
{
    struct lateness *lateness = xmalloc(sizeof *lateness);

    *lateness = (struct lateness){job,
                                  world,
                                  addresses,
                                  .started = xcheck(hwloc_bitmap_alloc()),
                                  .gathered = xcheck(hwloc_bitmap_alloc()),
                                  .connected = xcheck(hwloc_bitmap_alloc_full()),
                                  .silent_ranks = xcheck(hwloc_bitmap_alloc())};
    ev_init(&lateness->starting, on_starting);
    ev_timer_init(&lateness->connecting, on_connecting, LATE_AFTER, 0);
    ev_timer_init(&lateness->answering, on_answering, ANSWER_PATIENCE, 0);
    lateness->starting.data = lateness->connecting.data = lateness->answering.data = lateness;
    lateness_restart(lateness);
    return lateness;
}

void lateness_stop(struct lateness *lateness)
{
    ev_timer_stop(lateness->job->loop, &lateness->starting);
    ev_timer_stop(lateness->job->loop, &lateness->connecting);
    ev_timer_stop(lateness->job->loop, &lateness->answering);
}

void lateness_restart(struct lateness *lateness)
{
    lateness_stop(lateness);
    ev_timer_set(&lateness->starting, LATE_AFTER, 0);
    ev_timer_start(lateness->job->loop, &lateness->starting);
}

void lateness_destroy(struct lateness *lateness)
{
    if (!lateness)
        return;
    lateness_stop(lateness);
    hwloc_bitmap_free(lateness->started);
    hwloc_bitmap_free(lateness->gathered);
    hwloc_bitmap_free(lateness->connected);
    hwloc_bitmap_free(lateness->silent_ranks);
    free(lateness);
}

void lateness_started(struct lateness *lateness, int address)
{
    hwloc_bitmap_set(lateness->started, (unsigned)address);
}

void lateness_contact(struct lateness *lateness)
{
    if (!lateness->has_contact)
        ev_timer_start(lateness->job->loop, &lateness->connecting);
    lateness->has_contact = true;
}

void lateness_receive(struct lateness *lateness, struct frame *frame)
{
    const json_t *silent = json_object_get(frame_body(frame), "silent");
    unsigned address = (unsigned)frame_from(frame);

    if (wire_bool(frame_body(frame), "gathered"))
        hwloc_bitmap_set(lateness->gathered, address);
    if (json_array_size(silent) > 0)
        hwloc_bitmap_clr(lateness->connected, address);
    for (size_t i = 0; i < json_array_size(silent); i++)
        hwloc_bitmap_set(lateness->silent_ranks, (unsigned)wire_int_at(silent, i));
    if (++lateness->answers == json_array_size(lateness->addresses) &&
        ev_is_active(&lateness->answering)) {
        ev_timer_stop(lateness->job->loop, &lateness->answering);
        on_answering(lateness->job->loop, &lateness->answering, EV_TIMER);
    }
}
