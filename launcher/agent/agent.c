#include "launcher/agent/agent.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/agent/crew.h"
#include "launcher/agent/family.h"
#include "launcher/agent/segments.h"
#include "launcher/agent/staging.h"
#include "launcher/protocol.h"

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
    struct queue crews;
    int ranks_so_far;

    enum phase phase;
    bool orphaned;
    int final_signal; /* the latest that asked the job to end */
    ev_tstamp lingering_since;
    ev_timer linger;
    ev_idle survey;
    ev_prepare review;
    ev_signal signals[4];
};

static struct crew *find_crew(const struct agent *agent, const char *world)
{
    for (size_t i = agent->crews.count; i-- > 0;)
        if (strcmp(crew_world(queue_at(&agent->crews, i))->name, world) == 0)
            return queue_at(&agent->crews, i);
    return NULL;
}

static void on_advance(void *context, const char *world, int rank, enum wireup_stage stage)
{
    struct crew *crew = find_crew(context, world);

    if (crew)
        crew_advance(crew, rank, stage);
}

static void on_abort(void *context, const char *world, int rank, int code, const char *message)
{
    struct crew *crew = find_crew(context, world);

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

static bool are_crews_quiet(const struct agent *agent)
{
    for (size_t i = 0; i < agent->crews.count; i++)
        if (!crew_is_quiet(queue_at(&agent->crews, i)))
            return false;
    return true;
}

static void clean_up(struct agent *agent)
{
    const char *working = scratch_working_path(agent->node.scratch);

    family_sweep();
    if (agent->outlets)
        outlets_close(agent->outlets);
    wireup_destroy(agent->wireup);
    agent->wireup = NULL;
    while (agent->crews.count > 0)
        crew_destroy(queue_pop(&agent->crews));
    scratch_remove(agent->node.scratch);
    if (agent->node.tree && access(working, F_OK) == 0)
        node_notice(&agent->node, "files that ranks made on %s are kept in %s", agent->node.name,
                    working);
}

static void on_review(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct agent *agent = watcher->data;

    ev_prepare_stop(loop, watcher);
    if (agent->phase == LINGERING &&
        (are_crews_quiet(agent) || ev_now(loop) - agent->lingering_since > STRAY_PATIENCE) &&
        !is_signal_being_handled(agent)) {
        agent->phase = DRAINING;
        for (size_t i = 0; i < agent->crews.count; i++)
            crew_cut_streams(queue_at(&agent->crews, i));
    }
    if (agent->phase != LINGERING)
        ev_timer_stop(loop, &agent->linger);
    if (agent->phase == DRAINING && (agent->orphaned || are_crews_quiet(agent)) &&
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
    for (size_t i = 0; i < agent->crews.count; i++)
        crew_signal(queue_at(&agent->crews, i), number, final);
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

    if (watcher->signum == AGENT_ORPHAN_SIGNAL || !agent->node.tree)
        on_orphaned(agent);
    else
        node_tell(&agent->node, MESSAGE_INTERRUPTED,
                  json_pack("{ss}", "signal", sigabbrev_np(watcher->signum)));
}

static void set_soft_limit(int resource, long long wanted)
{
    struct rlimit limit;

    getrlimit(resource, &limit);
    limit.rlim_cur =
        wanted < 0 || (rlim_t)wanted > limit.rlim_max ? limit.rlim_max : (rlim_t)wanted;
    setrlimit(resource, &limit);
}

/* The ranks inherit all of this. */
static void adopt_request(struct agent *agent, const json_t *object)
{
    struct request *request = agent->node.request = request_from_json(object);

    umask((mode_t)request->umask);
    set_soft_limit(RLIMIT_STACK, request->stack_limit);
    set_soft_limit(RLIMIT_CORE, request->core_limit);
    set_soft_limit(RLIMIT_MEMLOCK, -1);
}

static void start_world(struct agent *agent, const json_t *body)
{
    json_t *description = json_object_get(body, "world");
    struct error error;

    if (agent->phase != RUNNING || find_crew(agent, wire_name(description, "name")))
        return;
    if (!agent->node.request) {
        adopt_request(agent, json_object_get(body, "request"));
        agent->node.linked_pmix = wire_to_text(json_object_get(description, "libpmix"));
    }
    struct plan *plan = plan_create(&agent->node, description, agent->ranks_so_far, &error);
    if (!plan) {
        node_fail(&agent->node, error.text);
        node_tell(&agent->node, MESSAGE_FINISHED,
                  json_pack("{ss}", "world", wire_name(description, "name")));
        return;
    }
    agent->ranks_so_far += plan->world.local_count;
    wireup_add_world(agent->wireup, &plan->world, json_object_get(description, "nodes"));
    queue_push(&agent->crews, crew_create(&agent->crew_setting, plan));
}

static void set_up(struct agent *agent, const json_t *setup)
{
    struct node *node = &agent->node;

    node->tree = relay_tree(agent->relay);
    node->index = tree_node(node->tree);
    node->name = wire_text(setup, "name");
    node->job = wire_text(setup, "job");
    agent->wireup = wireup_create(node, (struct wireup_owner){agent, on_advance, on_abort});
    agent->outlets = outlets_create(node, relay_mux(agent->relay));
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
    if (agent->phase == RUNNING && node_survey(&agent->node, &error) < 0)
        node_fail(&agent->node, error.text);
}

static void deliver(void *context, struct branch *from, struct frame *frame)
{
    struct agent *agent = context;
    json_t *body = frame_body(frame);
    struct crew *crew;
    struct error error;
    int number;

    if (agent->phase == FINISHED)
        return;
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
        start_world(agent, body);
        break;
    case MESSAGE_INPUT:
        if (agent->crews.count > 0)
            crew_feed(queue_at(&agent->crews, 0), frame);
        break;
    case MESSAGE_SIGNAL:
        if (quantity_parse_signal(wire_name(body, "signal"), &number, &error) == 0)
            signal_job(agent, number, wire_bool(body, "final"));
        break;
    case MESSAGE_ASK:
        if ((crew = find_crew(agent, wire_name(body, "world"))))
            crew_report_late(crew);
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
    set_soft_limit(RLIMIT_NOFILE, -1);
    if (!(agent.node.loop = ev_default_loop(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV)))
        return STATUS_ERROR;
    strv_add_all(&agent.node.own_env, environ);
    watch(&agent);
    agent.relay = relay_create(agent.node.loop, in, out, parent,
                               (struct relay_owner){&agent, deliver, on_orphaned, ask_for_review});
    ev_run(agent.node.loop, 0);

    queue_release(&agent.crews);
    outlets_destroy(agent.outlets);
    relay_destroy(agent.relay);
    node_release(&agent.node);
    return 0;
}
