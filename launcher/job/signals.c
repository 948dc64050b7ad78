#include "launcher/job/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "launcher/job/ending.h"
#include "launcher/job/lease.h"

static const int watched[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
                              SIGUSR2, SIGALRM, SIGXCPU, SIGTSTP, SIGCONT};

struct signals {
    struct job *job;
    ev_signal watchers[LENGTH(watched)];
    ev_prepare stopper;
    int last_interrupt;
    ev_tstamp last_interrupt_at;
    bool job_stopped;
};

void signals_block(void)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(watched); i++)
        sigaddset(&set, watched[i]);
    sigaddset(&set, SIGWINCH); /* for terminal.c */
                               /* These become errors of read() and write(). */
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGTTIN);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGCHLD, SIG_DFL);
}

/* Stops the launcher once the order to stop the job is on its way. */
static void on_stopper(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    const struct signals *signals = watcher->data;

    if (signals->job->agent && !channel_is_flushed(signals->job->agent))
        return;
    ev_prepare_stop(loop, watcher);
    raise(SIGSTOP);
}

/* A pool ends a batch job at its time limit as it ends any other. */
static bool is_batch_time_up(void)
{
    double end = lease_batch_end();

    return end > 0 && ev_time() >= end;
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct signals *signals = watcher->data;
    struct ending *ending = signals->job->ending;
    int number = watcher->signum;

    if (number == SIGTSTP) {
        signals->job_stopped = true;
        ending_forward(ending, SIGSTOP);
        ev_prepare_start(loop, &signals->stopper);
    } else if (number == SIGCONT) {
        ev_prepare_stop(loop, &signals->stopper);
        if (signals->job_stopped)
            ending_forward(ending, SIGCONT);
        signals->job_stopped = false;
    } else if (number != SIGINT && number != SIGTERM && number != SIGHUP && number != SIGQUIT) {
        ending_forward(ending, number);
    } else if (number != signals->last_interrupt ||
               ev_now(loop) - signals->last_interrupt_at > SIGNALS_ECHO_SECONDS) {
        signals->last_interrupt = number;
        signals->last_interrupt_at = ev_now(loop);
        if (number == SIGTERM && !ending_has_begun(ending) && is_batch_time_up())
            ending_time_out(ending, "the batch job has reached its time limit");
        ending_interrupt(ending, number, number == SIGINT);
    }
}

/* nohup asks for that. A shell's `&` also ignores SIGINT, but one that is sent on purpose counts.
 */
bool signals_stays_ignored(int number)
{
    struct sigaction inherited;

    return number == SIGHUP && sigaction(number, NULL, &inherited) == 0 &&
           inherited.sa_handler == SIG_IGN;
}

struct signals *signals_create(struct job *job)
{
    struct signals *signals = xcalloc(1, sizeof *signals);

    signals->job = job;
    ev_prepare_init(&signals->stopper, on_stopper);
    signals->stopper.data = signals;
    for (size_t i = 0; i < LENGTH(watched); i++) {
        ev_signal_init(&signals->watchers[i], on_signal, watched[i]);
        signals->watchers[i].data = signals;
        if (!signals_stays_ignored(watched[i]))
            ev_signal_start(job->loop, &signals->watchers[i]);
    }
    return signals;
}

void signals_destroy(struct signals *signals)
{
    if (!signals)
        return;
    ev_prepare_stop(signals->job->loop, &signals->stopper);
    /* Stopping a watcher unblocks its signal, and a late one must not change the status. */
    for (size_t i = 0; i < LENGTH(watched); i++) {
        signal(watched[i], SIG_IGN);
        ev_signal_stop(signals->job->loop, &signals->watchers[i]);
    }
    free(signals);
}
