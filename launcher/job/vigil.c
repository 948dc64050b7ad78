#include "launcher/job/vigil.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/inspect/answer.h"
#include "launcher/inspect/calltree.h"
#include "launcher/job/ending.h"
#include "launcher/job/output.h"
#include "launcher/protocol.h"

/* Well inside a batch job's usual grace. */
#define PATIENCE 5.0
#define MARGIN 1.0

enum question {
    NONE,
    SILENCE,
    STACKS
};

struct vigil {
    struct job *job;
    ev_timer watchdog;
    ev_timer deadline;
    enum question open;
    void (*shown)(void *context);
    void *context;
    bool has_shown_crash;
};

static void set_timer(const struct vigil *vigil, ev_timer *timer, double seconds)
{
    ev_timer_stop(vigil->job->loop, timer);
    ev_timer_set(timer, seconds, 0);
    ev_timer_start(vigil->job->loop, timer);
}

static void ask(struct vigil *vigil, enum question question)
{
    vigil->open = question;
    job_send(vigil->job, MESSAGE_QUESTION, TO_NEIGHBOUR,
             json_pack("{si ss sf}", "ask", (int)question, "what",
                       question == STACKS ? "stacks" : "silence", "patience", PATIENCE),
             NULL, 0);
    set_timer(vigil, &vigil->deadline, PATIENCE + MARGIN);
}

static void say_stacks(const struct vigil *vigil, const char *title, const json_t *answer)
{
    struct strv lines = {0};

    strv_add(&lines, title);
    calltree_draw(json_object_get(answer, "stacks"), &lines);
    char *text = strv_join(&lines, vigil->job->terminal ? "\r\n  " : "\n  ");
    if (lines.count > 1)
        output_say(vigil->job->output, "%s", text);
    strv_release(&lines);
    answer_list_unread(answer, SIZE_MAX, &lines);
    for (size_t i = 0; i < lines.count; i++)
        output_say(vigil->job->output, "no stack of %s", lines.items[i]);
    strv_release(&lines);
    free(text);
}

/* The agents keep the time, since they also see the output that goes to files on their nodes. */
static void judge_silence(struct vigil *vigil, const json_t *answer)
{
    double limit = vigil->job->request->watchdog;
    double silence = answer ? wire_real(answer, "silence") : limit;
    struct error why;

    if (ending_has_begun(vigil->job->ending))
        return;
    if (silence < limit) {
        set_timer(vigil, &vigil->watchdog, limit - silence);
        return;
    }
    error_set(&why, "the job has printed nothing for %g s, so the watchdog ends it", limit);
    ending_time_out(vigil->job->ending, why.text);
}

/* The answer is NULL if none has come. */
static void take_answer(struct vigil *vigil, const json_t *answer)
{
    enum question question = vigil->open;

    vigil->open = NONE;
    ev_timer_stop(vigil->job->loop, &vigil->deadline);
    if (question == SILENCE) {
        judge_silence(vigil, answer);
        return;
    }
    if (answer)
        say_stacks(vigil, "its ranks are here:", answer);
    else
        output_say(vigil->job->output, "no stacks: the agent on this machine does not answer");
    vigil->shown(vigil->context);
}

/* A deadline that has passed while the launcher was stopped says nothing about the agent. */
static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct vigil *vigil = watcher->data;

    if (ev_timer_remaining(loop, watcher) < -MARGIN)
        set_timer(vigil, watcher, MARGIN);
    else
        take_answer(vigil, NULL);
}

static void on_watchdog(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct vigil *vigil = watcher->data;

    if (!ending_has_begun(vigil->job->ending))
        ask(vigil, SILENCE);
}

void vigil_start_watchdog(struct vigil *vigil)
{
    if (vigil->job->request->watchdog > 0)
        set_timer(vigil, &vigil->watchdog, vigil->job->request->watchdog);
}

void vigil_show_stacks(struct vigil *vigil, void (*shown)(void *context), void *context)
{
    vigil->shown = shown;
    vigil->context = context;
    ask(vigil, STACKS);
}

void vigil_receive(struct vigil *vigil, struct frame *frame)
{
    const json_t *body = frame_body(frame);

    if (frame_type(frame) == MESSAGE_CRASHED && !vigil->has_shown_crash) {
        vigil->has_shown_crash = true;
        say_stacks(vigil, "the core file shows the crash here:", body);
    } else if (frame_type(frame) == MESSAGE_FINDINGS && wire_int(body, "ask") == (int)vigil->open) {
        take_answer(vigil, json_object_get(body, "answer"));
    }
}

struct vigil *vigil_create(struct job *job)
{
    struct vigil *vigil = xmalloc(sizeof *vigil);

    *vigil = (struct vigil){job};
    ev_init(&vigil->watchdog, on_watchdog);
    ev_init(&vigil->deadline, on_deadline);
    vigil->watchdog.data = vigil->deadline.data = vigil;
    return vigil;
}

void vigil_destroy(struct vigil *vigil)
{
    if (!vigil)
        return;
    ev_timer_stop(vigil->job->loop, &vigil->watchdog);
    ev_timer_stop(vigil->job->loop, &vigil->deadline);
    free(vigil);
}
