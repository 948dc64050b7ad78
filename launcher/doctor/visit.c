#include "launcher/doctor/visit.h"

#include <stdlib.h>

#include "base/channel.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/doctor/finding.h"
#include "launcher/doctor/protocol.h"
#include "launcher/doctor/remedy.h"
#include "launcher/doctor/skew.h"
#include "launcher/protocol.h"
#include "launcher/tree/dial.h"

struct visit {
    struct visit_setting *setting;
    json_t *dossier;
    enum visit_state state;
    struct dial *dial;
    struct channel *channel;
    int question; /* the one that is open, or 0 */
    ev_tstamp asked;
    struct skew skew;
};

static void enter(struct visit *visit, enum visit_state state)
{
    visit->setting->counts[visit->state]--;
    visit->setting->counts[visit->state = state]++;
    visit->setting->changed(visit->setting->context);
}

static void ask(struct visit *visit, int type, json_t *body)
{
    struct frame *frame = frame_create(type, 0, 0, body, NULL, 0);

    visit->question = type;
    visit->asked = ev_time();
    channel_send(visit->channel, frame);
    frame_unref(frame);
}

static void hang_up(struct visit *visit)
{
    channel_destroy(visit->channel);
    dial_destroy(visit->dial);
    visit->channel = NULL;
    visit->dial = NULL;
    enter(visit, VISIT_OVER);
}

void visit_lose(struct visit *visit, const char *why)
{
    if (visit->state > VISIT_IDLE)
        return;
    remedy_add(visit->dossier, visit->setting->reach, why);
    json_object_del(visit->dossier, "port");
    hang_up(visit);
}

static void take_time(struct visit *visit, double reading)
{
    const struct visit_setting *setting = visit->setting;
    ev_tstamp now = ev_time();

    skew_add(&visit->skew, visit->asked, reading, now);
    if (!skew_is_settled(&visit->skew)) {
        ask(visit, DOCTOR_CLOCK, NULL);
        return;
    }
    json_t *order =
        json_pack("{sf sf}", "seconds", setting->checks_end - now, "lifetime", setting->end - now);
    json_object_update(order, setting->order);
    skew_judge(&visit->skew, visit->dossier);
    ask(visit, DOCTOR_EXAMINE, order);
}

static void on_frame(void *context, struct frame *frame)
{
    struct visit *visit = context;

    if (frame_type(frame) == MESSAGE_FAREWELL) {
        visit_lose(visit, wire_name(frame_body(frame), "why"));
        return;
    }
    if (!visit->question || frame_type(frame) != visit->question)
        return;
    visit->question = 0;
    if (frame_type(frame) == DOCTOR_CLOCK) {
        take_time(visit, wire_real(frame_body(frame), "time"));
        return;
    }
    finding_merge(visit->dossier, frame_body(frame));
    finding_mark_checked(visit->dossier, "reach");
    finding_mark_checked(visit->dossier, "version");
    enter(visit, VISIT_IDLE);
}

static void on_closed(void *context, const char *why)
{
    struct visit *visit = context;
    char *words = dial_explain(visit->dial);

    visit_lose(visit, *words ? words : why);
    free(words);
}

static void on_connected(void *context, int in, int out)
{
    struct visit *visit = context;

    visit->channel = channel_create(visit->setting->loop, in, out,
                                    (struct channel_owner){on_frame, on_closed, visit});
    ask(visit, DOCTOR_CLOCK, NULL);
}

static void on_failed(void *visit, const char *why)
{
    visit_lose(visit, why);
}

/* The doctor tells of all that are late at once. */
static void on_late(void *context)
{
}

static void on_shell_ended(void *context)
{
    struct visit *visit = context;

    if (visit->state == VISIT_LEAVING)
        hang_up(visit);
}

struct visit *visit_create(struct visit_setting *setting, json_t *dossier)
{
    struct visit *visit = xmalloc(sizeof *visit);

    *visit = (struct visit){setting, dossier, VISIT_BUSY};
    setting->counts[VISIT_BUSY]++;
    return visit;
}

void visit_dial(struct visit *visit, const json_t *reach, const json_t *target)
{
    if (visit->state == VISIT_BUSY && !visit->dial)
        visit->dial = dial_start(
            visit->setting->loop, reach, target,
            (struct dial_owner){visit, on_connected, on_failed, on_late, on_shell_ended});
}

void visit_destroy(struct visit *visit)
{
    if (!visit)
        return;
    channel_destroy(visit->channel);
    dial_destroy(visit->dial);
    free(visit);
}

enum visit_state visit_state(const struct visit *visit)
{
    return visit->state;
}

void visit_probe(struct visit *visit, json_t *order)
{
    ask(visit, DOCTOR_PROBE, order);
    enter(visit, VISIT_BUSY);
}

void visit_dismiss(struct visit *visit)
{
    if (!visit->channel || !dial_pid(visit->dial)) {
        hang_up(visit);
        return;
    }
    channel_destroy(visit->channel);
    visit->channel = NULL;
    enter(visit, VISIT_LEAVING);
}
