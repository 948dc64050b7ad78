#include "launcher/agent/agent.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/agent/company.h"
#include "launcher/agent/family.h"
#include "launcher/agent/segments.h"
#include "launcher/agent/staging.h"
#include "launcher/inspect/inspector.h"
#include "launcher/inspect/porter.h"
#include "launcher/protocol.h"
#include "launcher/usage/reaper.h"
#include "rdma/fabric.h"

/* What ranks leave behind has this long to close their streams, as a `tee` would. */
#define STRAY_PATIENCE 0.5
#define STRAY_POLL 0.02

enum phase {
    RUNNING,
    LINGERING, /* the ranks have ended, and what they started gets its moment */
    DRAINING,  /* the last output is on its way, from here and from below */
    FINISHED,
};

struct agent {
    struct node node;
    struct relay *relay;
    struct wireup *wireup;
    struct outlets *outlets;
    struct crew_setting crew_setting;
    struct company *company;
    struct inspector *inspector;
    struct porter *porter; /* of an agent that is called on for a visit, and serves no job */
    json_t *setup;

    enum phase phase;
    bool orphaned;
    int final_signal; /* the latest that asked the job to end */
    ev_tstamp lingering_since;
    ev_timer linger;
    ev_idle survey;
    ev_prepare review;
    ev_signal signals[4];
};

static void on_advance(void *context, const char *world, int rank, enum wireup_stage stage)
{
    struct crew *crew = company_find(((struct agent *)context)->company, world);

    if (crew)
        crew_advance(crew, rank, stage);
}

static void on_abort(void *context, const char *world, int rank, int code, const char *message)
{
    struct crew *crew = company_find(((struct agent *)context)->company, world);

    if (crew)
        crew_abort(crew, rank, code, message);
}

/* The review runs between turns of the loop, so it can take anything apart. */
static void ask_for_review(void *context)
{
    struct agent *agent = context;

    if (agent->phase != RUNNING)
        ev_prepare_start(agent->node.loop, &agent->review);
}

static bool leads_elsewhere(void *agent, const struct relative *relative)
{
    return relay_owns(((struct agent *)agent)->relay, relative->pid);
}

/* The agents of a job that a rank has launched clean up by themselves. */
static bool is_spared(void *agent, const struct relative *relative)
{
    return relative->is_muster || leads_elsewhere(agent, relative);
}

/* A program behind a wrapper script may still be saving its work when the script has died. */
static bool is_signal_being_handled(struct agent *agent)
{
    size_t count;
    bool handled = false;

    if (!agent->final_signal || agent->final_signal == SIGKILL)
        return false;
    struct relative *family = family_list(leads_elsewhere, agent, &count);
    for (size_t i = 0; i < count; i++)
        handled |=
            family[i].session == getsid(0) && (family[i].caught >> (agent->final_signal - 1) & 1);
    free(family);
    return handled;
}

static void clean_up(struct agent *agent)
{
    const char *working = scratch_working_path(agent->node.scratch);
    json_t *usage = agent->node.meter ? meter_finish(agent->node.meter) : NULL;

    if (usage)
        node_tell(&agent->node, MESSAGE_USAGE, usage);
    inspector_destroy(agent->inspector);
    agent->inspector = NULL;
    family_sweep();
    if (agent->outlets)
        outlets_close(agent->outlets);
    company_destroy(agent->company);
    agent->company = NULL;
    meter_destroy(agent->node.meter);
    agent->node.meter = NULL;
    scratch_remove(agent->node.scratch);
    /* This comes last, since a libpmix that is stuck ends the agent, whose keeper may be gone. */
    wireup_destroy(agent->wireup);
    agent->wireup = NULL;
    if (agent->node.tree && access(working, F_OK) == 0)
        node_notice(&agent->node, "files that ranks made on %s are kept in %s", agent->node.name,
                    working);
}

static void on_review(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct agent *agent = watcher->data;

    ev_prepare_stop(loop, watcher);
    if (agent->phase == LINGERING &&
        (company_is_quiet(agent->company) ||
         ev_now(loop) - agent->lingering_since > STRAY_PATIENCE) &&
        !company_is_examining(agent->company) && !is_signal_being_handled(agent)) {
        agent->phase = DRAINING;
        company_cut_streams(agent->company);
    }
    if (agent->phase != LINGERING)
        ev_timer_stop(loop, &agent->linger);
    if (agent->phase == DRAINING && (agent->orphaned || company_is_quiet(agent->company)) &&
        relay_is_idle(agent->relay)) {
        agent->phase = FINISHED;
        clean_up(agent);
        if (!agent->orphaned)
            relay_finish(agent->relay);
    }
    if (agent->phase == FINISHED && agent->orphaned)
        ev_break(loop, EVBREAK_ALL);
}

static void on_linger(struct ev_loop *loop, ev_timer *watcher, int events)
{
    ask_for_review(watcher->data);
}

static void end_job(struct agent *agent)
{
    if (agent->phase != RUNNING)
        return;
    agent->phase = LINGERING;
    agent->lingering_since = ev_now(agent->node.loop);
    ev_timer_start(agent->node.loop, &agent->linger);
    relay_wind_down(agent->relay, false);
}

static void signal_job(struct agent *agent, int number, bool final)
{
    if (final)
        agent->final_signal = number;
    company_signal(agent->company, number, final);
    if (agent->inspector && (number == SIGSTOP || number == SIGCONT))
        inspector_note_stop(agent->inspector, number == SIGSTOP);
    /* These three are meant for every process, also those that have left their rank's group. */
    if (number == SIGSTOP || number == SIGCONT || number == SIGKILL) {
        size_t count;
        struct relative *family =
            family_list(number == SIGKILL ? is_spared : leads_elsewhere, agent, &count);

        for (size_t i = 0; i < count; i++) {
            if (number == SIGKILL)
                segments_remove(family[i].pid);
            kill(family[i].pid, number);
        }
        free(family);
    }
}

/* Nobody listens any more, so there is no reason to be gentle. */
static void on_orphaned(void *context)
{
    struct agent *agent = context;

    agent->orphaned = true;
    if (agent->phase == FINISHED) {
        ev_break(agent->node.loop, EVBREAK_ALL);
        return;
    }
    agent->phase = DRAINING;
    relay_wind_down(agent->relay, true);
    signal_job(agent, SIGKILL, true);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct agent *agent = watcher->data;

    if (watcher->signum == AGENT_ORPHAN_SIGNAL && agent->node.tree && !agent->orphaned)
        node_fail(&agent->node, "the keeper of an agent was killed");
    if (watcher->signum == AGENT_ORPHAN_SIGNAL || !agent->node.tree)
        on_orphaned(agent);
    else
        node_tell(&agent->node, MESSAGE_INTERRUPTED,
                  json_pack("{ss}", "signal", sigabbrev_np(watcher->signum)));
}

static void on_killed(void *context, void *owner, const char *cause)
{
    if (owner)
        crew_take_kill(owner, cause);
    else
        node_tell(&((struct agent *)context)->node, MESSAGE_ERROR,
                  json_pack("{so si}", "text", json_sprintf("a detached process %s", cause),
                            "status", STATUS_SIGNAL + SIGKILL));
}

static void on_reaped(void *context, const struct remains *remains)
{
    const struct agent *agent = context;

    if (agent->node.meter)
        meter_reaped(agent->node.meter, remains);
}

static int adopt_request(struct agent *agent, const json_t *start, struct error *error)
{
    struct node *node = &agent->node;
    bool serves = node->index != NO_NODE;

    if (node_adopt_request(node, start, error) < 0)
        return -1;
    const struct request *request = node->request;
    bool reports = request->report || request->summary;
    bool limits = request->memory || request->memory_per_core;
    bool shares_adapters =
        node->network && node->network->mode != NETWORK_IP && (node->fabric & FABRIC_ADAPTER);
    /* A pool's accounting alone is not worth the time that making a cgroup takes. */
    const char *tracker =
        request->tracker || reports || limits || shares_adapters ? request->tracker : "procfs";
    node->meter =
        meter_create(&(struct meter_setting){node->loop, node->name, scratch_path(node->scratch),
                                             serves ? tracker : NULL, request->frequency,
                                             serves && (reports || request->pool_id),
                                             serves && (limits || shares_adapters), leads_elsewhere,
                                             on_killed, agent},
                     error);
    if (!node->meter)
        return -1;
    agent->company = company_create(agent->crew_setting);
    return 0;
}

static void start_world(struct agent *agent, struct frame *frame)
{
    const json_t *body = frame_body(frame);
    struct error error;

    if (agent->phase != RUNNING)
        return;
    if (!agent->node.request && adopt_request(agent, body, &error) < 0)
        node_fail(&agent->node, error.text);
    if (agent->company)
        company_receive(agent->company, frame);
    else
        node_tell(&agent->node, MESSAGE_FINISHED,
                  json_pack("{ss}", "world", wire_name(json_object_get(body, "world"), "name")));
}

static void describe_hardware(const struct node *node)
{
    struct error error;
    json_t *description = hardware_to_json(node->hardware, &error);

    if (description)
        node_tell(node, MESSAGE_DESCRIPTION, description);
    else
        node_fail(node, error.text);
}

static void set_up(struct agent *agent, json_t *setup)
{
    struct node *node = &agent->node;

    agent->setup = json_incref(setup);
    node->tree = relay_tree(agent->relay);
    node->index = tree_node(node->tree);
    node->name = wire_text(setup, "name");
    node->job = wire_text(setup, "job");
    agent->wireup = wireup_create(node, (struct wireup_owner){agent, on_advance, on_abort});
    agent->outlets = outlets_create(node, relay_mux(agent->relay));
    agent->inspector = inspector_create(node, &agent->company, setup);
    agent->crew_setting.wireup = agent->wireup;
    agent->crew_setting.outlets = agent->outlets;
    if (node->is_launchers)
        node_tell(node, MESSAGE_READY,
                  json_pack("{so}", "directory", wire_from_text(scratch_path(node->scratch))));
    if (node->index != NO_NODE)
        ev_idle_start(node->loop, &agent->survey);
}

/* It waits for an idle moment, so that the children, who take longest, are called first. */
static void on_survey(struct ev_loop *loop, ev_idle *watcher, int events)
{
    struct agent *agent = watcher->data;
    struct error error;

    ev_idle_stop(loop, watcher);
    if (agent->phase == RUNNING && node_survey(&agent->node, agent->setup, &error) < 0)
        node_fail(&agent->node, error.text);
}

static void answer_visitor(void *agent, struct frame *frame)
{
    relay_send_up(((struct agent *)agent)->relay, frame);
}

static void serve_visitor(struct agent *agent, struct frame *frame)
{
    if (!agent->porter)
        agent->porter = porter_create(agent->node.loop, answer_visitor, agent);
    porter_receive(agent->porter, frame);
}

static void deliver(void *context, struct branch *from, struct frame *frame)
{
    struct agent *agent = context;
    json_t *body = frame_body(frame);
    struct error error;
    int number;

    if (agent->phase == FINISHED)
        return;
    if (!agent->node.tree && frame_type(frame) != MESSAGE_SETUP) {
        serve_visitor(agent, frame);
        return;
    }
    switch (frame_type(frame)) {
    case MESSAGE_SETUP:
        set_up(agent, body);
        break;
    case MESSAGE_STAGE:
        if (agent->node.request || agent->node.is_launchers)
            break;
        if (staging_receive(&agent->node, frame, &error) < 0)
            node_fail(&agent->node, error.text);
        node_tell(&agent->node, MESSAGE_STAGED, NULL);
        break;
    case MESSAGE_START:
        start_world(agent, frame);
        break;
    case MESSAGE_WITHDRAW:
    case MESSAGE_ADMIT:
    case MESSAGE_GO:
    case MESSAGE_RESIZE:
    case MESSAGE_INPUT:
    case MESSAGE_ASK:
        if (agent->company)
            company_receive(agent->company, frame);
        break;
    case MESSAGE_DESCRIBE:
        describe_hardware(&agent->node);
        break;
    case MESSAGE_SIGNAL:
        if (quantity_parse_signal(wire_name(body, "signal"), &number, &error) == 0)
            signal_job(agent, number, wire_bool(body, "final"));
        break;
    case MESSAGE_QUESTION:
    case MESSAGE_FINDINGS:
    case MESSAGE_KEYS:
    case MESSAGE_SCREEN:
        inspector_receive(agent->inspector, frame);
        break;
    case MESSAGE_END:
        end_job(agent);
        break;
    default:
        wireup_receive(agent->wireup, from, frame);
    }
}

static void watch(struct agent *agent)
{
    const int numbers[LENGTH(agent->signals)] = {AGENT_ORPHAN_SIGNAL, SIGTERM, SIGINT, SIGHUP};

    for (size_t i = 0; i < LENGTH(numbers); i++) {
        ev_signal_init(&agent->signals[i], on_signal, numbers[i]);
        agent->signals[i].data = agent;
        ev_signal_start(agent->node.loop, &agent->signals[i]);
    }
    ev_timer_init(&agent->linger, on_linger, STRAY_POLL, STRAY_POLL);
    ev_prepare_init(&agent->review, on_review);
    ev_idle_init(&agent->survey, on_survey);
    agent->linger.data = agent->review.data = agent->survey.data = agent;
}

int agent_run(int in, int out, enum relay_parent parent, const struct scratch *scratch)
{
    struct agent agent = {
        .node = {.scratch = scratch,
                 .is_launchers = parent == RELAY_TO_LAUNCHER,
                 .started_by_site = parent == RELAY_TO_SOCKET},
        .crew_setting = {&agent.node, .pmi_fd = open("/dev/null", O_RDONLY | O_CLOEXEC),
                         .quietened = ask_for_review, .context = &agent},
    };

    getrlimit(RLIMIT_NOFILE, &agent.crew_setting.open_files);
    rlim_t most = agent.crew_setting.open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    if (!(agent.node.loop = ev_loop_new(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV)))
        return STATUS_ERROR;
    strv_add_all(&agent.node.own_env, environ);
    if (getenv(GRANT_VARIABLE)) {
        agent.node.grant = json_loads(getenv(GRANT_VARIABLE), 0, NULL);
        agent.node.started_by_site = true;
        unsetenv(GRANT_VARIABLE);
    }
    reaper_open(agent.node.loop, on_reaped, &agent);
    watch(&agent);
    agent.relay = relay_create(agent.node.loop, in, out, parent,
                               (struct relay_owner){&agent, deliver, on_orphaned, ask_for_review});
    ev_run(agent.node.loop, 0);

    json_decref(agent.setup);
    porter_destroy(agent.porter);
    outlets_destroy(agent.outlets);
    relay_destroy(agent.relay);
    reaper_close(agent.node.loop);
    ev_loop_destroy(agent.node.loop);
    node_release(&agent.node);
    return 0;
}
