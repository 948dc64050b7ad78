#include "launcher/job/job.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/quantity.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/agent/keeper.h"
#include "launcher/job/account.h"
#include "launcher/job/desk.h"
#include "launcher/job/ending.h"
#include "launcher/job/first.h"
#include "launcher/job/input.h"
#include "launcher/job/lease.h"
#include "launcher/job/linkage.h"
#include "launcher/job/meetings.h"
#include "launcher/job/mpir.h"
#include "launcher/job/names.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/job/signals.h"
#include "launcher/job/spawns.h"
#include "launcher/job/stage.h"
#include "launcher/job/survey.h"
#include "launcher/job/terminal.h"
#include "launcher/job/tuning.h"
#include "launcher/job/vigil.h"
#include "launcher/job/worlds.h"
#include "launcher/protocol.h"

enum {
    JOB_ID_DIGITS = 12
};

static void warn_once(const struct job *job, const char *text, const char *host)
{
    if (!json_object_get(job->warnings, text))
        output_say(job->output, "%s (on %s)", text, host);
    json_object_set_new_nocheck(job->warnings, text, json_true());
}

static void take_text(struct job *job, struct frame *frame)
{
    char *text =
        wire_text(frame_body(frame), frame_type(frame) == MESSAGE_READY ? "directory" : "text");
    int status = wire_int(frame_body(frame), "status");

    if (frame_type(frame) == MESSAGE_READY && !job->desk)
        job->desk = desk_create(text, job->id);
    else if (frame_type(frame) == MESSAGE_NOTICE)
        output_say(job->output, "%s", text);
    else if (frame_type(frame) == MESSAGE_WARNING)
        warn_once(job, text, nodes_host(job->nodes, frame_from(frame)).name);
    else if (frame_type(frame) == MESSAGE_ERROR)
        ending_fail(job->ending, status ? status : STATUS_ERROR, "%s (on %s)", text,
                    nodes_host(job->nodes, frame_from(frame)).name);
    free(text);
}

/* A batch system signals every process of a job, agents included. */
static void take_interruption(struct job *job, struct frame *frame)
{
    const char *name = wire_name(frame_body(frame), "signal");
    struct error error;
    int number;

    if (!ending_has_begun(job->ending) && quantity_parse_signal(name, &number, &error) == 0)
        ending_fail(job->ending, STATUS_SIGNAL + number, "the agent on %s got SIG%s",
                    nodes_host(job->nodes, frame_from(frame)).name, name);
}

static void on_frame(void *context, struct frame *frame)
{
    struct job *job = context;

    switch (frame_type(frame)) {
    case MESSAGE_OUTPUT:
    case MESSAGE_OUTPUT_PART:
        output_receive(job->output, frame);
        break;
    case MESSAGE_HELLO:
    case MESSAGE_UNREACHED:
    case MESSAGE_SILENT:
    case MESSAGE_LOST:
        nodes_receive(job->nodes, frame);
        stage_receive(job->stage, frame);
        survey_receive(job, frame);
        break;
    case MESSAGE_DESCRIPTION:
        survey_receive(job, frame);
        break;
    case MESSAGE_USAGE:
        account_receive(job->account, frame);
        break;
    case MESSAGE_STAGED:
        stage_receive(job->stage, frame);
        break;
    case MESSAGE_TAKEN:
        if (job->input)
            input_receive(job->input, frame);
        break;
    case MESSAGE_CALL:
        if (strcmp(wire_name(json_object_get(frame_body(frame), "request"), "op"), "spawn") == 0)
            spawns_receive(job->spawns, frame);
        else
            names_receive(job->names, frame);
        break;
    case MESSAGE_GATHER:
        meetings_receive(job->meetings, frame);
        break;
    case MESSAGE_READY:
    case MESSAGE_NOTICE:
    case MESSAGE_WARNING:
    case MESSAGE_ERROR:
        take_text(job, frame);
        break;
    case MESSAGE_INTERRUPTED:
        take_interruption(job, frame);
        break;
    case MESSAGE_FINDINGS:
    case MESSAGE_CRASHED:
        vigil_receive(job->vigil, frame);
        break;
    case MESSAGE_DONE:
        ending_agents_done(job->ending);
        break;
    default:
        worlds_receive(job->worlds, frame);
    }
}

static void on_agent_gone(void *context, const char *why)
{
    struct job *job = context;

    ending_fail(job->ending, STATUS_ERROR, "lost the agent on %s: %s",
                nodes_host(job->nodes, NO_NODE).name, why);
    ending_agents_done(job->ending);
}

static void on_nodes_ready(void *context)
{
    struct job *job = context;

    if (job->findings)
        survey_start(job);
    else
        job->first = first_start(job);
}

/* Takes the descriptor. */
static int conduct(struct job *job, int link, struct error *error)
{
    if (!(job->loop = ev_loop_new(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV))) {
        close(link);
        return error_system(error, "cannot make an event loop");
    }
    job->agent =
        channel_create(job->loop, link, link, (struct channel_owner){on_frame, on_agent_gone, job});
    if (!(job->output = output_create(job, error)) || !(job->account = account_create(job, error)))
        return -1;
    nodes_start(job->nodes, on_nodes_ready, job);
    /* The agents are busy now, so this costs no time. */
    job->linkage = linkage_find(job->request);
    job->tuning = tuning_create(job->request, job->linkage);
    job->ending = ending_create(job);
    job->meetings = meetings_create(job);
    job->names = names_create(job);
    job->signals = signals_create(job);
    job->spawns = spawns_create(job);
    job->vigil = vigil_create(job);
    job->worlds = worlds_create(job);
    job->terminal = job->request->pty ? terminal_create(job) : NULL;
    if (job->lease)
        lease_watch(job->lease, job);
    ev_run(job->loop, 0);
    lease_unwatch(job->lease);
    return ending_status(job->ending);
}

static void release(struct job *job)
{
    channel_destroy(job->agent);
    account_destroy(job->account);
    desk_destroy(job->desk);
    ending_destroy(job->ending);
    first_destroy(job->first);
    input_destroy(job->input);
    linkage_destroy(job->linkage);
    meetings_destroy(job->meetings);
    names_destroy(job->names);
    nodes_destroy(job->nodes);
    output_destroy(job->output);
    signals_destroy(job->signals);
    spawns_destroy(job->spawns);
    stage_destroy(job->stage);
    terminal_destroy(job->terminal);
    tuning_destroy(job->tuning);
    vigil_destroy(job->vigil);
    mpir_forget();
    worlds_destroy(job->worlds);
    if (job->loop)
        ev_loop_destroy(job->loop);
    json_decref(job->warnings);
    free(job->id);
}

/* A reader of the job's stdout sees its end when the launcher's has come. */
static int become_keeper(int link)
{
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

    if (null >= 0) {
        dup2(null, STDOUT_FILENO);
        close(null);
    }
    /* Room for a whole frame of output saves a wake-up for each. */
    setsockopt(link, SOL_SOCKET, SO_SNDBUF, &(int){MUX_WINDOW}, sizeof(int));
    return keeper_run(&(struct keeper_setting){link, link, RELAY_TO_LAUNCHER});
}

static int launch(struct request *request, json_t **findings)
{
    struct job job = {
        .request = request, .id = token_create(JOB_ID_DIGITS), .warnings = json_object()};
    struct error error;
    int link[2];
    pid_t keeper = -1;
    int status = -1;
    bool may_run =
        findings || (lease_applies(request) ? (job.lease = lease_take(request, &error)) != NULL
                                            : lease_refuse_options(request, &error) == 0);

    signals_block();
    if (may_run && (job.nodes = nodes_create(&job, &error)) &&
        (job.stage = stage_create(&job, &error)) &&
        (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0 || (keeper = fork()) < 0))
        error_system(&error, "cannot start an agent");
    if (keeper >= 0) {
        if (findings && keeper > 0)
            *findings = job.findings = json_object();
        close(link[keeper == 0 ? 0 : 1]);
        status = keeper == 0 ? become_keeper(link[1]) : conduct(&job, link[0], &error);
    }
    if (status < 0) {
        fprintf(stderr, "muster: %s\n", error.text);
        status = STATUS_ERROR;
    }
    bool waits = keeper > 0 && !(job.ending && ending_gave_up(job.ending));
    json_t *outcome = job.lease && keeper != 0 ? account_outcome(job.account, status) : NULL;
    if (keeper != 0 && !(job.ending && ending_is_by_rank(job.ending)))
        status = convention_own_status(request->convention, status);
    release(&job);
    if (waits)
        waitpid(keeper, NULL, 0);
    lease_release(job.lease, outcome);
    return status;
}

int job_run(struct request *request)
{
    return launch(request, NULL);
}

int job_survey(struct request *request, json_t **findings)
{
    *findings = NULL;
    return launch(request, findings);
}
