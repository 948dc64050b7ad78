#include "launcher/inspect/visit.h"

#include <signal.h>
#include <stdint.h>
#include <string.h>

#include "base/quantity.h"
#include "base/queue.h"
#include "base/rankmap.h"
#include "base/wire.h"
#include "launcher/inspect/answer.h"
#include "launcher/inspect/outposts.h"
#include "launcher/inspect/porter.h"
#include "launcher/inspect/reception.h"
#include "launcher/pool/commands/client.h"
#include "launcher/protocol.h"
#include "topo/indexes.h"

#define MARGIN 0.5 /* for the answer's way from the first agent */

enum {
    MOST_IDS_NAMED = 10,
    NODES_OF_A_FELLOW = 4 /* it has two, and those of the next are numbered on from here */
};

struct launch {
    struct visit *visit;
    char *id;
    char *job;     /* its own id, which `id` is too outside a pool */
    char *outpost; /* the pool's job through which it is reached, or NULL */
    int index;     /* at its porter */
    struct queue inbox;
    char *end; /* why nothing more will come */
    bool is_unwanted;
    int asked;
    double deadline;
    bool has_fellow_before;
    char *family;          /* the same for all daemons of one foreign launcher; else NULL */
    struct launch *fellow; /* the next of those, for all of which the first stands */
};

struct visit {
    const struct visit_options *options;
    struct ev_loop *loop;
    struct porter *porter;
    struct outposts *outposts;
    struct launch **launches;
    size_t count;
    struct queue shown; /* those that are wanted, and for which no other stands */
    struct strv troubles;
    bool hides_jobs;
    bool has_pool_job; /* that runs, and is wanted */
};

OPTION_TEXT(set_job, visit_options, job)

static int set_patience(void *target, const char *value, struct error *error)
{
    double *patience = &((struct visit_options *)target)->patience;

    if (quantity_parse_seconds(value, patience, error) < 0)
        return -1;
    return *patience > 0 ? 0 : error_set(error, "it must be above 0");
}

static const struct option_row rows[] = {
    {"job", 'j', "ID", "which job, where you have several", set_job},
    {"timeout", 0, "SECONDS", "how long to wait for the nodes", set_patience},
    {0},
};

int visit_parse(const struct option_table *table, const struct option_group *own, int argc,
                char **argv, size_t most_words, struct strv *words, struct visit_options *options,
                struct error *error)
{
    const struct option_group groups[] = {
        {rows, options}, own[0], own[0].rows ? own[1] : own[0], {0}};
    struct strv all = {0};
    int result = client_parse(table, groups, argc, argv, &all, error);
    size_t first = all.count > most_words && !options->job;

    if (result == 0 && all.count - first > most_words)
        result = error_set(error, "unexpected word '%s'", all.items[all.count - 1]);
    if (result == 0 && first)
        options->job = xstrdup(all.items[0]);
    for (size_t i = first; result == 0 && i < all.count; i++)
        strv_add(words, all.items[i]);
    strv_release(&all);
    return result;
}

/* A step is part of its job, and a task of its array. */
static bool is_part_of(const char *id, const char *whole)
{
    return strncmp(id, whole, strlen(whole)) == 0 && strchr("._", id[strlen(whole)]);
}

static bool is_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void add_launches(struct visit *visit, const char *outpost, const json_t *launches)
{
    for (size_t i = 0; i < json_array_size(launches); i++) {
        const char *id = wire_name(json_array_get(launches, i), "id");
        const char *job = wire_name(json_array_get(launches, i), "job");
        const char *mark = strchrnul(id, RECEPTION_FELLOW_MARK);

        if (outpost && !is_part_of(id, outpost))
            continue;
        struct launch *launch = xmalloc(sizeof *launch);
        *launch = (struct launch){visit, xstrndup(id, (size_t)(mark - id)), xstrdup(job),
                                  outpost ? xstrdup(outpost) : NULL, (int)i};
        if (*mark)
            launch->family = xasprintf("%.*s%s", (int)strcspn(id, "."), id, mark);
        visit->launches = xextend(visit->launches, visit->count, sizeof(struct launch *));
        visit->launches[visit->count++] = launch;
    }
}

static bool is_wanted(const struct launch *launch)
{
    const char *wanted = launch->visit->options->job;

    return !wanted || is_part_of(launch->id, wanted) || strcmp(launch->job, wanted) == 0;
}

static struct launch *any_launch(const struct visit *visit, size_t index)
{
    return index < visit->count ? visit->launches[index] : NULL;
}

static void on_frame(void *context, const char *outpost, struct frame *frame)
{
    struct visit *visit = context;
    struct launch *launch;

    if (frame_type(frame) == MESSAGE_VISIT)
        add_launches(visit, outpost, json_object_get(frame_body(frame), "launches"));
    for (size_t i = 0; (launch = any_launch(visit, i)); i++) {
        if (launch->index != frame_from(frame) || !is_same(launch->outpost, outpost) || launch->end)
            continue;
        if (frame_type(frame) == MESSAGE_LOST)
            launch->end = xasprintf("job %s has ended", launch->id);
        else
            queue_push(&launch->inbox, frame_ref(frame));
    }
}

static void on_local_frame(void *visit, struct frame *frame)
{
    on_frame(visit, NULL, frame);
}

static void on_failed(void *context, const char *outpost, const char *why)
{
    struct visit *visit = context;
    struct launch *launch;

    visit->hides_jobs |= outpost != NULL;
    if (outpost)
        strv_addf(&visit->troubles, "job %s: %s", outpost, why);
    else
        strv_addf(&visit->troubles, "the pool's jobs cannot be seen: %s", why);
    for (size_t i = 0; outpost && (launch = any_launch(visit, i)); i++)
        if (is_same(launch->outpost, outpost) && !launch->end)
            launch->end = xasprintf("job %s has ended, or its node is lost", launch->id);
}

/* A job with a launch from this machine has its script or shell here. */
static bool wants(void *context, const char *job)
{
    struct visit *visit = context;
    const char *wanted = visit->options->job;

    if (wanted && !is_part_of(job, wanted) && !is_part_of(wanted, job))
        return false;
    visit->has_pool_job = true;
    for (size_t i = 0; i < visit->count; i++)
        if (is_wanted(visit->launches[i]) && is_part_of(visit->launches[i]->id, job))
            return false;
    return true;
}

static int compare_launches(const void *a, const void *b)
{
    return strverscmp((*(struct launch *const *)a)->id, (*(struct launch *const *)b)->id);
}

static void choose_shown(struct visit *visit)
{
    queue_release(&visit->shown);
    if (visit->count > 1)
        qsort(visit->launches, visit->count, sizeof(struct launch *), compare_launches);
    for (size_t i = 0; i < visit->count; i++) {
        struct launch *first = visit->launches[i];
        bool is_shown = is_wanted(first);

        if (first->has_fellow_before)
            continue;
        for (size_t k = i + 1, last = i; first->family && k < visit->count; k++) {
            if (!is_same(visit->launches[k]->family, first->family))
                continue;
            visit->launches[last]->fellow = visit->launches[k];
            visit->launches[last = k]->has_fellow_before = true;
            is_shown |= is_wanted(visit->launches[k]);
        }
        if (is_shown)
            queue_push(&visit->shown, first);
    }
}

struct visit *visit_open(const struct visit_options *options, struct error *error)
{
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);

    if (!loop) {
        error_system(error, "cannot make an event loop");
        return NULL;
    }
    struct visit *visit = xmalloc(sizeof *visit);
    char *whole = options->job ? xstrndup(options->job, strcspn(options->job, ".")) : NULL;
    struct frame *hello = frame_create(MESSAGE_VISIT, NO_NODE, TO_NEIGHBOUR,
                                       json_pack("{so}", "start", wire_from_text(whole)), NULL, 0);
    free(whole);
    signal(SIGPIPE, SIG_IGN);
    *visit = (struct visit){options, loop, porter_create(loop, on_local_frame, visit)};
    porter_receive(visit->porter, hello);
    frame_unref(hello);
    choose_shown(visit);
    /* So a launch from here is reached by its id even while the pool hangs. */
    if ((!options->job || visit->shown.count == 0 || strchr(visit_launch(visit, 0)->id, '_')) &&
        pool_exists()) {
        visit->outposts =
            outposts_open(loop, (struct outposts_owner){wants, on_frame, on_failed, visit});
        choose_shown(visit);
    }
    return visit;
}

void visit_close(struct visit *visit)
{
    struct launch *launch;

    if (!visit)
        return;
    outposts_destroy(visit->outposts);
    porter_destroy(visit->porter);
    for (size_t i = 0; (launch = any_launch(visit, i)); i++) {
        while (launch->inbox.count > 0)
            frame_unref(queue_pop(&launch->inbox));
        queue_release(&launch->inbox);
        free(launch->id);
        free(launch->job);
        free(launch->outpost);
        free(launch->end);
        free(launch->family);
        free(launch);
    }
    ev_loop_destroy(visit->loop);
    strv_release(&visit->troubles);
    free(visit->launches);
    queue_release(&visit->shown);
    free(visit);
    signal(SIGPIPE, SIG_DFL);
}

struct ev_loop *visit_loop(const struct visit *visit)
{
    return visit->loop;
}

struct launch *visit_launch(const struct visit *visit, size_t index)
{
    return queue_at(&visit->shown, index);
}

const struct strv *visit_troubles(const struct visit *visit)
{
    return &visit->troubles;
}

static void explain_none(const struct visit *visit, struct error *error)
{
    const char *wanted = visit->options->job;

    if (visit->troubles.count > 0)
        error_set(error, "%s", visit->troubles.items[0]);
    else if (visit->has_pool_job)
        error_set(error,
                  "no ranks were found in %s%s: no launch runs there now, or it was started from "
                  "another machine, where this command finds it",
                  wanted ? "job " : "the pool's running jobs", wanted ? wanted : "");
    else if (wanted)
        error_set(error, "you have no running job %s; 'muster ps' lists those that you have",
                  wanted);
    else
        error_set(error, "you have no running job that was launched from this machine");
}

struct launch *visit_only_launch(const struct visit *visit, struct error *error)
{
    if (visit->shown.count == 1 && !visit->hides_jobs)
        return visit_launch(visit, 0);
    if (visit->shown.count == 0) {
        explain_none(visit, error);
        return NULL;
    }
    error_set(error, "several jobs are running; name one with --job:");
    for (size_t i = 0; i < visit->shown.count && i < MOST_IDS_NAMED; i++)
        error_set(error, "%s %s", error->text, visit_launch(visit, i)->id);
    if (visit->shown.count > MOST_IDS_NAMED || visit->hides_jobs)
        error_set(error, "%s and more, see 'muster ps'", error->text);
    return NULL;
}

const char *launch_id(const struct launch *launch)
{
    return launch->id;
}

void launch_send(struct launch *launch, int type, json_t *body, const void *data, size_t size)
{
    struct frame *frame = frame_create(type, NO_NODE, launch->index, body, data, size);

    if (launch->outpost)
        outposts_send(launch->visit->outposts, launch->outpost, frame);
    else
        porter_receive(launch->visit->porter, frame);
    frame_unref(frame);
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
}

struct frame *launch_receive(struct launch *launch, double deadline, struct error *error)
{
    struct ev_loop *loop = launch->visit->loop;
    ev_timer timer;

    ev_now_update(loop);
    ev_timer_init(&timer, on_deadline, deadline - ev_now(loop), 0);
    ev_timer_start(loop, &timer);
    while (launch->inbox.count == 0 && !launch->end && !launch->is_unwanted && ev_is_active(&timer))
        ev_run(loop, EVRUN_ONCE);
    ev_timer_stop(loop, &timer);
    if (launch->end)
        error_set(error, "%s", launch->end);
    else
        error_set(error, "job %s does not answer: an agent of it is stopped, or its node hangs",
                  launch->id);
    return queue_pop(&launch->inbox);
}

void launch_stop_waiting(struct launch *launch)
{
    launch->is_unwanted = true;
}

bool launch_has_ended(const struct launch *launch)
{
    return launch->end != NULL;
}

void launch_pose(struct launch *launch, json_t *question)
{
    double patience = launch->visit->options->patience;

    json_object_update_new(question,
                           json_pack("{si sf}", "ask", ++launch->asked, "patience", patience));
    for (struct launch *each = launch; each; each = each->fellow) {
        each->asked = launch->asked;
        each->deadline = ev_time() + patience + MARGIN;
        launch_send(each, MESSAGE_QUESTION, json_incref(question), NULL, 0);
    }
    json_decref(question);
}

static json_t *await_own(struct launch *launch, struct error *error)
{
    json_t *answer = NULL;

    for (struct frame *frame;
         !answer && (frame = launch_receive(launch, launch->deadline, error));) {
        if (wire_int(frame_body(frame), "ask") == launch->asked)
            answer = json_incref(json_object_get(frame_body(frame), "answer"));
        frame_unref(frame);
    }
    return answer;
}

static void renumber_nodes(json_t *list, int first)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set_new(json_array_get(list, i), "node",
                            json_integer(first + wire_int(json_array_get(list, i), "node")));
}

/* Takes the reference to the fellow's answer. */
static void join_answers(json_t *answer, json_t *more, int first_node)
{
    renumber_nodes(json_object_get(more, "ranks"), first_node);
    renumber_nodes(json_object_get(more, "nodes"), first_node);
    if (json_object_get(answer, "hosts") && json_object_get(more, "hosts"))
        json_object_set_new(
            answer, "hosts",
            json_sprintf("%s,%s", wire_name(answer, "hosts"), wire_name(more, "hosts")));
    json_object_del(more, "hosts");
    json_object_del(more, "program");
    answer_merge(answer, more);
    json_decref(more);
}

/* A part of the world must not pass for the whole, so one silent fellow fails them all. */
json_t *launch_await(struct launch *launch, struct error *error)
{
    json_t *answer = await_own(launch, error);

    for (int first = NODES_OF_A_FELLOW; answer && (launch = launch->fellow);
         first += NODES_OF_A_FELLOW) {
        json_t *more = await_own(launch, error);

        if (more) {
            join_answers(answer, more, first);
        } else if (!launch->end) {
            json_decref(answer);
            return NULL;
        }
    }
    return answer;
}

struct launch *launch_of_node(struct launch *launch, int *node)
{
    for (; launch->fellow && *node >= NODES_OF_A_FELLOW; launch = launch->fellow)
        *node -= NODES_OF_A_FELLOW;
    return launch;
}

json_t *launch_ask(struct launch *launch, json_t *question, struct error *error)
{
    launch_pose(launch, question);
    return launch_await(launch, error);
}

int launch_choose_ranks(struct launch *launch, const char *list, json_t *question,
                        struct error *error)
{
    json_t *job = launch_ask(launch, json_pack("{ss}", "what", "job"), error);
    int size = wire_int(job, "size");
    hwloc_bitmap_t ranks = answer_read_set(NULL);
    int result = !job        ? -1
                 : size == 0 ? error_set(error, "job %s has not started its ranks yet", launch->id)
                 : list && indexes_parse_up_to(list, RANKMAP_MAX_RANKS, ranks, error) < 0
                     ? error_set(error, "the ranks: %s", error->text)
                     : 0;

    if (result == 0 && hwloc_bitmap_last(ranks) >= size)
        result = error_set(error, "job %s has no rank %d: its last is %d", launch->id,
                           hwloc_bitmap_last(ranks), size - 1);
    json_object_set_new(question, "ranks", answer_write_set(ranks));
    hwloc_bitmap_free(ranks);
    json_decref(job);
    return result;
}

bool visit_report_unread(const json_t *answer, const char *preface)
{
    const json_t *unread = json_object_get(answer, "unread");
    struct strv lines = {0};

    fflush(stdout);
    answer_list_unread(answer, SIZE_MAX, &lines);
    for (size_t i = 0; i < lines.count; i++)
        fprintf(stderr, "muster: %s %s\n", preface, lines.items[i]);
    strv_release(&lines);
    return json_object_size(unread) > (json_object_get(unread, "ended") != NULL);
}
