#include "pool/member.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/site.h"
#include "base/memory.h"
#include "base/seal.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "pool/batch.h"
#include "pool/closing.h"
#include "pool/doors.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/log.h"
#include "pool/members.h"
#include "pool/reach.h"
#include "pool/requests.h"
#include "pool/scripts.h"
#include "pool/tether.h"

#define FAREWELL_SECONDS 10.0

enum {
    KEPT_SCRIPTS = 8
};

struct guest {
    int64_t number;
    struct client *client;
};

struct member {
    struct pool *pool;
    char *name;
    json_t *settings;
    char *instance;
    struct tether *tether; /* NULL once it has left */
    bool up;
    bool joining;
    bool dismissed;
    ev_timer absence;
    int64_t scripts[KEPT_SCRIPTS]; /* the jobs whose scripts it has; the oldest makes way */
    size_t scripts_sent;
    json_t *unconfirmed; /* attempts whose ends it has reported */
    struct queue guests; /* the commands that it relays */
};

const char *member_name(const struct member *member)
{
    return member->name;
}

const char *member_instance(const struct member *member)
{
    return member->instance;
}

json_t *member_settings(const struct member *member)
{
    return member->settings;
}

bool member_is_up(const struct member *member)
{
    return member->up;
}

bool member_is_joining(const struct member *member)
{
    return member->joining;
}

bool member_has_left(const struct member *member)
{
    return !member->tether;
}

void member_send(struct member *member, int type, json_t *body)
{
    struct frame *frame = frame_create(type, 0, 0, body, NULL, 0);

    if (member && member->tether && tether_channel(member->tether))
        channel_send(tether_channel(member->tether), frame);
    frame_unref(frame);
}

int member_store_script(struct member *member, int64_t number, struct error *error)
{
    for (size_t i = 0; i < KEPT_SCRIPTS; i++)
        if (member->scripts[i] == number)
            return 0;
    struct frame *frame = scripts_load(member->pool->store, number, error);
    if (!frame)
        return -1;
    int64_t *slot = &member->scripts[member->scripts_sent++ % KEPT_SCRIPTS];
    if (*slot)
        member_send(member, POOL_FORGET,
                    json_pack("{so}", "key", id_to_json((struct id){*slot, ID_NONE, ID_NONE})));
    *slot = number;
    channel_send(tether_channel(member->tether), frame);
    frame_unref(frame);
    return 0;
}

static void await_confirmation(struct member *member, const json_t *ended)
{
    if (json_array_size(ended) > 0 && json_array_size(member->unconfirmed) == 0)
        members_note_report(member->pool->members, member);
    for (size_t i = 0; i < json_array_size(ended); i++) {
        const json_t *attempt = json_array_get(ended, i);
        const char *trouble = wire_name(attempt, "drain");

        if (*trouble) {
            log_line("%s is drained: %s", member->name, trouble);
            members_drain(member->pool->members, member, trouble);
        }
        json_array_append_new(member->unconfirmed,
                              json_pack("{ss si}", "id", wire_name(attempt, "id"), "attempt",
                                        wire_int(attempt, "attempt")));
    }
}

void member_confirm(struct member *member)
{
    if (member->up && json_array_size(member->unconfirmed) > 0)
        member_send(member, POOL_NOTED, json_pack("{so}", "ended", json_copy(member->unconfirmed)));
    json_array_clear(member->unconfirmed);
}

static void set_absence(struct member *member, double seconds)
{
    ev_timer_stop(member->pool->loop, &member->absence);
    ev_timer_set(&member->absence, seconds, 0);
    ev_timer_start(member->pool->loop, &member->absence);
}

static void finish_joining(struct member *member)
{
    journal_reschedule(member->pool->journal);
    if (member->joining)
        requests_retry(member->pool->requests);
    member->joining = false;
}

/* A removed node still serves the steps of the jobs that it has. */
static bool is_gone(const struct member *member)
{
    return wire_bool(member->settings, "removed") &&
           !scheduler_node_busy(member->pool->scheduler, member->name);
}

/* A limit on its cores is to the scheduler what a CPU quota is. */
static int offer(struct member *member, json_t *report, struct error *error)
{
    json_t *hardware = json_object_get(report, "hardware");
    int most = wire_int(member->settings, "cores");
    int quota = wire_int(hardware, "quota");

    if (most > 0 && (quota == 0 || most < quota)) {
        json_object_set_new(hardware, "quota", json_integer(most));
        json_object_set_new(report, "kind", json_sprintf("%s:%d", wire_name(report, "kind"), most));
    }
    return is_gone(member)
               ? 0
               : scheduler_node_up(member->pool->scheduler, member->name, report, error);
}

static void take_report(struct member *member, json_t *report)
{
    const char *instance = wire_name(report, "instance");
    bool is_new = !*instance || strcmp(instance, member->instance) != 0;
    struct error error;

    if (offer(member, report, &error) < 0) {
        tether_hang_up(member->tether, error.text);
        return;
    }
    if (!member->joining)
        log_line("%s is back%s", member->name, is_new ? ", with a new daemon" : "");
    member->up = true;
    ev_timer_stop(member->pool->loop, &member->absence);
    memset(member->scripts, 0, sizeof member->scripts);
    if (is_new) {
        free(member->instance);
        member->instance = xstrdup(instance);
        members_note_change(member->pool->members, member);
    }
    batch_reconcile(member->pool, member->name, report, is_new);
    await_confirmation(member, json_object_get(report, "ended"));
    finish_joining(member);
}

static void part_with(struct member *member, struct guest *guest, bool left)
{
    queue_remove(&member->guests, guest);
    client_close(guest->client, left);
    free(guest);
}

static void take_relayed(struct member *member, struct frame *frame)
{
    int64_t number = wire_int64(frame_body(frame), "client");
    struct guest *guest = NULL;

    for (size_t i = 0; (guest = queue_at(&member->guests, i)) && guest->number != number; i++)
        continue;
    if (frame_data_size(frame) == 0) {
        if (guest)
            part_with(member, guest, true);
        return;
    }
    if (!guest) {
        guest = xmalloc(sizeof *guest);
        *guest = (struct guest){
            number, client_create_relayed(tether_channel(member->tether), number, geteuid(),
                                          requests_owner(member->pool->requests))};
        queue_push(&member->guests, guest);
    }
    client_feed(guest->client, frame_data(frame), frame_data_size(frame));
}

static void take_killed(struct member *member, const json_t *body)
{
    struct job *job = jobs_find_named(member->pool->jobs, wire_name(body, "id"));

    if (job && job->outcome)
        doors_forget(job, member->name);
}

/* Borrowed nodes are others' as soon as their allocation is over. */
static void check_allocation(const struct member *member, const char *complaint)
{
    if (!wire_bool(member->settings, "borrowed") || closing_has_begun(member->pool->closing) ||
        !site_has_ended(complaint))
        return;
    log_line("its allocation has ended");
    closing_begin(member->pool->closing);
}

static void on_frame(void *context, struct frame *frame)
{
    struct member *member = context;
    struct pool *pool = member->pool;
    json_t *body = frame_body(frame);

    if (member->dismissed)
        return;
    switch (frame_type(frame)) {
    case POOL_NODE:
        take_report(member, body);
        break;
    case POOL_ENDED:
        batch_collect(pool, member->name, json_object_get(body, "ended"));
        await_confirmation(member, json_object_get(body, "ended"));
        break;
    case POOL_LOAD:
        scheduler_set_load(pool->scheduler, member->name, wire_real(body, "load"));
        member_send(member, POOL_LOAD, json_object());
        check_allocation(member, "");
        break;
    case POOL_DOOR:
        doors_answer(pool->doors, member->name, body);
        break;
    case POOL_KILL:
        take_killed(member, body);
        break;
    case POOL_RELAYED:
        if (!pool->cluster)
            take_relayed(member, frame);
        break;
    case POOL_REPLY:
        tether_hang_up(member->tether, wire_name(body, "error"));
        break;
    default:
        break;
    }
}

static void on_connected(void *context)
{
    struct member *member = context;

    member_send(member, POOL_ATTACH,
                json_pack("{ss ss}", "pool", member->pool->id, "node", member->name));
    if (member->dismissed)
        member_send(member, POOL_LEAVE, json_object());
}

static void part_with_all(struct member *member)
{
    while (member->guests.count > 0)
        part_with(member, queue_at(&member->guests, 0), false);
}

static void leave(struct member *member)
{
    part_with_all(member);
    ev_timer_stop(member->pool->loop, &member->absence);
    tether_destroy(member->tether);
    member->tether = NULL;
}

static void on_broken(void *context, const char *why)
{
    struct member *member = context;
    struct pool *pool = member->pool;

    if (member->dismissed) {
        leave(member);
        return;
    }
    if (member->up || member->joining)
        log_line("%s is down: %s", member->name, why);
    if (member->up)
        set_absence(member, closing_has_begun(pool->closing) ? 0 : pool->node_timeout);
    member->up = false;
    part_with_all(member);
    doors_answer(pool->doors, member->name, NULL);
    scheduler_node_down(pool->scheduler, member->name, why);
    finish_joining(member);
    check_allocation(member, why);
}

static void on_absence(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct member *member = watcher->data;

    if (member->dismissed) {
        leave(member);
    } else if (member->joining) {
        set_absence(member, 1);
    } else {
        log_line("%s is lost", member->name);
        batch_lose_node(member->pool, member->name);
    }
}

void member_dismiss(struct member *member)
{
    if (member->dismissed)
        return;
    member->dismissed = true;
    if (!member->pool->cluster) /* whose daemons stay, and go on calling */
        member_send(member, POOL_LEAVE, json_object());
    set_absence(member,
                !member->pool->cluster && (member->up || member->joining) ? FAREWELL_SECONDS : 0);
    member->up = false;
    finish_joining(member);
}

void member_apply_settings(struct member *member)
{
    struct scheduler *scheduler = member->pool->scheduler;
    char *why = wire_to_text(json_object_get(member->settings, "drained"));

    if (is_gone(member)) {
        scheduler_remove_node(scheduler, member->name);
    } else {
        scheduler_add_node(scheduler, member->name);
        scheduler_drain(scheduler, member->name,
                        wire_bool(member->settings, "removed") ? "it is being removed" : why);
    }
    journal_reschedule(member->pool->journal);
    free(why);
}

void member_adopt(struct member *member, int fd)
{
    if (member->dismissed)
        seal_close(fd);
    else
        tether_adopt(member->tether, fd);
}

void member_call_again(struct member *member)
{
    tether_hang_up(member->tether, "it is joining again");
}

struct member *member_create(struct pool *pool, const char *name, json_t *settings,
                             const char *instance)
{
    struct member *member = xmalloc(sizeof *member);
    json_t *target = json_pack("{ss ss}", "name", name, "user", wire_name(settings, "user"));

    *member = (struct member){pool, xstrdup(name), settings, xstrdup(instance), .joining = true};
    member->unconfirmed = json_array();
    member->tether = tether_create(
        pool->loop, reach_setup(pool, target), pool->cluster ? NULL : json_incref(target),
        (struct tether_owner){on_connected, on_frame, on_broken, member});
    json_decref(target);
    ev_init(&member->absence, on_absence);
    member->absence.data = member;
    set_absence(member, pool->node_timeout);
    member_apply_settings(member);
    return member;
}

void member_destroy(struct member *member)
{
    if (!member)
        return;
    leave(member);
    queue_release(&member->guests);
    json_decref(member->unconfirmed);
    json_decref(member->settings);
    free(member->instance);
    free(member->name);
    free(member);
}
