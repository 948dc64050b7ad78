#include "launcher/job/ending.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "launcher/job/account.h"
#include "launcher/job/lease.h"
#include "launcher/job/output.h"
#include "launcher/job/spawns.h"
#include "launcher/job/vigil.h"
#include "launcher/job/worlds.h"
#include "launcher/protocol.h"

/* How long killed ranks may take to die, and a reader to take anything after an interrupt. */
#define KILL_PATIENCE 30.0
#define READER_PATIENCE 1.0

enum {
    MAX_SURVIVED_MESSAGES = 20
};

struct ending {
    struct job *job;
    bool has_status;
    bool is_ranks_status; /* and not one that Muster has chosen */
    int status;
    bool stopping; /* by Muster's decision: what ranks do from now on is not held against them */
    int interrupt; /* the signal that the user sent */
    bool killed;
    bool end_sent;
    bool agents_done;
    bool gave_up;
    bool timed_out;
    bool awaits_stacks;
    int survived;
    ev_timer warning;
    ev_timer limit;
    ev_timer grace;
    ev_timer reader;
    ev_timer last_wait;
};

static void set_status(struct ending *ending, int status)
{
    if (!ending->has_status)
        ending->status = status;
    ending->has_status = true;
}

/* Signals travel by name, since machines number them differently. */
static void send_signal(const struct ending *ending, int number, bool final)
{
    json_t *name =
        sigabbrev_np(number) ? json_string(sigabbrev_np(number)) : json_sprintf("%d", number);

    job_send(ending->job, MESSAGE_SIGNAL, TO_ALL,
             json_pack("{so sb}", "signal", name, "final", final), NULL, 0);
}

void ending_forward(const struct ending *ending, int number)
{
    send_signal(ending, number, false);
}

static void begin_grace(struct ending *ending, int number)
{
    ending->awaits_stacks = false;
    ev_timer_stop(ending->job->loop, &ending->warning);
    ev_timer_stop(ending->job->loop, &ending->limit);
    send_signal(ending, number, true);
    if (!ev_is_active(&ending->grace) && !ending->killed)
        ev_timer_start(ending->job->loop, &ending->grace);
    ending_review(ending);
}

void ending_note_unfinished(struct ending *ending)
{
    if (ending->interrupt)
        set_status(ending, STATUS_SIGNAL + ending->interrupt);
}

static void kill_ranks(struct ending *ending)
{
    if (!worlds_are_finished(ending->job->worlds))
        ending_note_unfinished(ending);
    ending->killed = ending->stopping = true;
    send_signal(ending, SIGKILL, true);
    ending->grace.repeat = KILL_PATIENCE;
    ev_timer_again(ending->job->loop, &ending->grace);
}

static void give_up(struct ending *ending, const char *why)
{
    char *hosts = worlds_busy_hosts(ending->job->worlds);

    /* With no rank left, the agents may only be waiting for a slow reader of the output. */
    if (*hosts || output_is_flushed(ending->job->output)) {
        output_say(ending->job->output, "not waiting any longer for the %s%s, %s",
                   *hosts ? "ranks on " : "agents", hosts, why);
        ending->gave_up = true;
        ending_agents_done(ending);
    }
    free(hosts);
}

static void on_grace(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct ending *ending = watcher->data;

    if (ending->killed)
        give_up(ending, "which SIGKILL has not ended");
    else
        kill_ranks(ending);
}

void ending_stop(struct ending *ending, int status)
{
    /* An error of Muster's, such as lost output, counts even after the ranks have done well. */
    if (status == STATUS_ERROR && ending->status == 0)
        ending->has_status = ending->is_ranks_status = false;
    set_status(ending, status);
    if (ending->stopping)
        return;
    ending->stopping = true;
    if (!ending->interrupt)
        begin_grace(ending, SIGTERM);
}

static void tell_cause(const struct ending *ending, const char *why)
{
    output_unfold(ending->job->output);
    output_say(ending->job->output, "%s", why);
}

static void fail(struct ending *ending, int status, const char *why)
{
    if (!ending->stopping)
        tell_cause(ending, why);
    ending_stop(ending, status);
}

static void on_stacks_shown(void *context)
{
    struct ending *ending = context;

    if (ending->awaits_stacks && !ending->killed && !ending->agents_done)
        begin_grace(ending, SIGTERM);
}

void ending_time_out(struct ending *ending, const char *why)
{
    if (ending_has_begun(ending) || !worlds_have_started(ending->job->worlds)) {
        fail(ending, STATUS_TIME_LIMIT, why);
        return;
    }
    tell_cause(ending, why);
    set_status(ending, STATUS_TIME_LIMIT);
    ending->stopping = ending->awaits_stacks = true;
    vigil_show_stacks(ending->job->vigil, on_stacks_shown, ending);
}

void ending_fail(struct ending *ending, int status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    if (status == STATUS_TIME_LIMIT)
        ending_time_out(ending, text);
    else
        fail(ending, status, text);
    free(text);
}

bool ending_rank_failed(struct ending *ending, int status, bool is_fatal, bool uses_mpi,
                        const char *message)
{
    const struct request *request = ending->job->request;

    if (ending->stopping)
        return false;
    ending->is_ranks_status |= !ending->has_status;
    if (ending->interrupt) {
        if (!ending->has_status && status != STATUS_SIGNAL + ending->interrupt)
            tell_cause(ending, message);
        set_status(ending, status);
        return false;
    }
    bool is_tolerated = request->keep_going || (!uses_mpi && !request->ends_at_failure &&
                                                convention_tolerates(request->convention, status));
    if (is_fatal || !is_tolerated) {
        fail(ending, status, message);
        return false;
    }
    ending->status = convention_add_failure(request->convention, ending->status, status);
    ending->has_status = true;
    if (++ending->survived <= MAX_SURVIVED_MESSAGES)
        output_say(ending->job->output, "%s; the others go on%s", message,
                   ending->survived == MAX_SURVIVED_MESSAGES
                       ? ", and further failures are not listed"
                       : "");
    return true;
}

void ending_interrupt(struct ending *ending, int number, bool insist)
{
    bool is_repeated = ending->interrupt || ending->stopping;
    /* A pool that ends a batch job both tells its steps and signals their launchers. */
    bool is_echo = number == SIGTERM && ending->stopping && !ending->interrupt;

    ev_timer_start(ending->job->loop, &ending->reader);
    if (!ending->interrupt)
        ending->interrupt = number;
    if (!worlds_have_started(ending->job->worlds))
        ending_note_unfinished(ending);
    if (is_repeated && insist && ending->killed)
        give_up(ending, "as asked");
    else if (is_repeated && insist)
        kill_ranks(ending);
    else if (!is_echo && (!ending->awaits_stacks || number != SIGTERM))
        begin_grace(ending, number);
}

/* The user wants the prompt back, whether or not anybody reads the rest of the output. */
static void on_reader(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct ending *ending = watcher->data;

    if (ending->end_sent && output_drop_stalled(ending->job->output))
        ending_note_unfinished(ending);
    ending_review(ending);
}

static void on_warning(struct ev_loop *loop, ev_timer *watcher, int events)
{
    const struct ending *ending = watcher->data;

    ending_forward(ending, ending->job->request->warning_signal);
}

static void on_limit(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct ending *ending = watcher->data;

    ending->timed_out = true;
    ending_fail(ending, STATUS_TIME_LIMIT, "the job has reached its time limit of %g s",
                ending->job->request->time_limit);
}

static void on_last_wait(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct ending *ending = watcher->data;

    if (!ending_has_begun(ending))
        ending_fail(ending, STATUS_TIME_LIMIT,
                    "some ranks still run %g s after the first has ended",
                    ending->job->request->last_wait);
}

void ending_rank_left(struct ending *ending)
{
    if (!ending_has_begun(ending))
        ev_timer_start(ending->job->loop, &ending->last_wait);
}

void ending_start_clock(struct ending *ending)
{
    const struct request *request = ending->job->request;
    double batch_end = lease_batch_end();

    ev_now_update(ending->job->loop);
    double left =
        request->time_limit > 0 ? request->time_limit : batch_end - ev_now(ending->job->loop);
    if (request->time_limit > 0)
        ev_timer_start(ending->job->loop, &ending->limit);
    if (request->warning_signal && left > 0) {
        ev_timer_set(&ending->warning, request_warning_delay(left, request->warning_lead), 0);
        ev_timer_start(ending->job->loop, &ending->warning);
    }
}

void ending_agents_done(struct ending *ending)
{
    channel_destroy(ending->job->agent);
    ending->job->agent = NULL;
    ending->end_sent = ending->agents_done = true;
    ev_timer_stop(ending->job->loop, &ending->grace);
    ending_review(ending);
}

void ending_review(struct ending *ending)
{
    const struct job *job = ending->job;
    bool more_to_start = !ending_has_begun(ending) &&
                         (!worlds_have_started(job->worlds) || spawns_are_pending(job->spawns));

    if (!ending->end_sent && !more_to_start && worlds_are_finished(job->worlds)) {
        ending->end_sent = true;
        ev_timer_stop(job->loop, &ending->warning);
        ev_timer_stop(job->loop, &ending->limit);
        job_send(job, MESSAGE_END, TO_ALL, NULL, NULL, 0);
    }
    if (ending->agents_done) {
        output_finish(job->output);
        worlds_report(job->worlds);
        account_close(job->account);
    }
    if (ending->agents_done && output_is_flushed(job->output))
        ev_break(job->loop, EVBREAK_ALL);
}

bool ending_has_begun(const struct ending *ending)
{
    return ending->stopping || ending->interrupt || ending->end_sent;
}

int ending_status(const struct ending *ending)
{
    return ending->status;
}

bool ending_is_by_rank(const struct ending *ending)
{
    return ending->is_ranks_status;
}

bool ending_timed_out(const struct ending *ending)
{
    return ending->timed_out;
}

bool ending_gave_up(const struct ending *ending)
{
    return ending->gave_up;
}

struct ending *ending_create(struct job *job)
{
    struct ending *ending = xcalloc(1, sizeof *ending);
    const struct request *request = job->request;

    ending->job = job;
    ev_init(&ending->warning, on_warning);
    ev_timer_init(&ending->limit, on_limit, request->time_limit, 0);
    ev_timer_init(&ending->grace, on_grace, request->grace, 0);
    ev_timer_init(&ending->reader, on_reader, READER_PATIENCE, READER_PATIENCE);
    ev_timer_init(&ending->last_wait, on_last_wait, request->last_wait, 0);
    ending->last_wait.data = ending;
    ending->warning.data = ending->limit.data = ending->grace.data = ending->reader.data = ending;
    return ending;
}

void ending_destroy(struct ending *ending)
{
    if (!ending)
        return;
    ev_timer_stop(ending->job->loop, &ending->warning);
    ev_timer_stop(ending->job->loop, &ending->limit);
    ev_timer_stop(ending->job->loop, &ending->grace);
    ev_timer_stop(ending->job->loop, &ending->reader);
    ev_timer_stop(ending->job->loop, &ending->last_wait);
    free(ending);
}
