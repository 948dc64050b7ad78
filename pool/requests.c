#include "pool/requests.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/wire.h"
#include "config.h"
#include "launcher/pool/protocol.h"
#include "launcher/site/custody.h"
#include "pool/access.h"
#include "pool/admission.h"
#include "pool/bookings.h"
#include "pool/cancel.h"
#include "pool/central/central.h"
#include "pool/central/metrics.h"
#include "pool/closing.h"
#include "pool/doors.h"
#include "pool/folder.h"
#include "pool/holders.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/listings.h"
#include "pool/members.h"
#include "pool/people.h"
#include "pool/waits.h"

/* For so long after the start, no job is judged before all nodes are known. From then on, only a
 * refusal waits for nodes that are joining, so that one slow host does not hold up all work. */
#define PRELUDE_SECONDS 5.0

/* For a user of a cluster. */
enum {
    MOST_WAITING_REQUESTS = 20000
};

struct requests {
    struct pool *pool;
    struct people *people;
    struct turns *turns;
    struct central *central;
    struct metrics *metrics;
    struct queue held_back;
    ev_timer retry;
    ev_timer prelude;
};

struct people *requests_people(const struct requests *requests)
{
    return requests->people;
}

struct central *requests_central(const struct requests *requests)
{
    return requests->central;
}

static struct config *load_config(const struct pool *pool, struct error *error)
{
    if (pool->charter)
        return custody_check(pool->charter->path, geteuid(), error) < 0
                   ? NULL
                   : config_load(pool->charter->path, error);
    char *path = folder_path(pool->folder, CONFIG_FILE);
    struct config *config = config_load(path, error);

    free(path);
    return config;
}

int requests_configure(struct pool *pool, struct error *error)
{
    const struct requests *requests = pool->requests;
    struct config *config = load_config(pool, error);
    char *password = NULL;

    if (!config || central_read_password(pool, &config->database, &password, error) < 0 ||
        metrics_configure(requests->metrics, config, error) < 0) {
        free(password);
        config_destroy(config);
        return -1;
    }
    scheduler_configure(pool->scheduler, config);
    central_configure(requests->central, &config->database, password);
    people_forget(requests->people);
    journal_reschedule(pool->journal);
    return 0;
}

static int reload(struct pool *pool, struct call *call, struct error *error)
{
    if (requests_configure(pool, error) < 0)
        return -1;
    call_reply(call, NULL);
    return 0;
}

static int list_nodes(struct pool *pool, struct call *call, struct error *error)
{
    journal_settle(pool->journal);
    listings_send(call, scheduler_list_nodes(pool->scheduler));
    return 0;
}

static int list_reservations(struct pool *pool, struct call *call, struct error *error)
{
    listings_send(call, scheduler_list_reservations(pool->scheduler));
    return 0;
}

static int list_clusters(struct pool *pool, struct call *call, struct error *error)
{
    listings_send(call, central_list_clusters(pool->requests->central));
    return 0;
}

static int tell_status(struct pool *pool, struct call *call, struct error *error)
{
    struct members_tally members = members_count(pool->members);
    struct jobs_tally jobs = jobs_count(pool->jobs);
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    call_reply(call,
               json_pack("{so si ss sf si si si sI sI so ss? so}", "host", wire_from_text(host),
                         "pid", getpid(), "version", PACKAGE_VERSION, "since", pool->since, "nodes",
                         members.all, "nodes_up", members.up, "nodes_joining", members.joining,
                         "pending", (json_int_t)jobs.pending, "running", (json_int_t)jobs.running,
                         "partitions", scheduler_list_partitions(pool->scheduler), "cluster",
                         pool->cluster, "database", central_describe(pool->requests->central)));
    return 0;
}

static const struct handler {
    enum pool_message type;
    int (*take)(struct pool *pool, struct call *call, struct error *error);
    bool needs_nodes;
} handlers[] = {
    {POOL_SUBMIT, admission_take, true},
    {POOL_HOLD, admission_take, true},
    {POOL_ESTIMATE, admission_estimate, true},
    {POOL_RESUME, holders_resume},
    {POOL_OPEN, doors_open, true},
    {POOL_RELEASE, holders_release},
    {POOL_WAIT, waits_add},
    {POOL_CANCEL, cancel_jobs},
    {POOL_QUEUE, listings_start},
    {POOL_ACCT, listings_start},
    {POOL_RECORDS, listings_start},
    {POOL_CLUSTERS, list_clusters},
    {POOL_NODES, list_nodes},
    {POOL_RESERVATIONS, list_reservations},
    {POOL_STATUS, tell_status},
    {POOL_CHANGE_NODES, members_change},
    {POOL_RESERVE, bookings_add, true},
    {POOL_UNRESERVE, bookings_delete},
    {POOL_RELOAD, reload},
    {POOL_STOP, closing_ask},
};

static const struct handler *find_handler(const struct call *call)
{
    for (size_t i = 0; i < LENGTH(handlers); i++)
        if ((int)handlers[i].type == frame_type(call_frame(call)))
            return &handlers[i];
    return NULL;
}

static void serve(void *context, void *item)
{
    struct requests *requests = context;
    struct call *call = item;
    const struct handler *handler = find_handler(call);
    struct error error;

    if (call_is_abandoned(call)) {
        call_destroy(call);
        return;
    }
    if (access_check(requests->pool, call, &error) < 0) {
        call_refuse(call, &error);
        return;
    }
    if (!handler) {
        error_set(&error, "this pool, of Muster " PACKAGE_VERSION ", does not know request %d",
                  frame_type(call_frame(call)));
        call_refuse(call, &error);
        return;
    }
    bool may_wait = handler->needs_nodes && members_count(requests->pool->members).joining > 0;
    if (!(may_wait && ev_is_active(&requests->prelude)) &&
        handler->take(requests->pool, call, &error) == 0)
        return;
    if (may_wait)
        queue_push(&requests->held_back, call);
    else
        call_refuse(call, &error);
}

void requests_take_turn(struct requests *requests, uid_t uid, struct turn turn)
{
    if (requests->pool->cluster)
        turns_take(requests->turns, uid, turn);
    else
        turn.run(turn.context, turn.item);
}

static void drop(void *call)
{
    call_destroy(call);
}

static void on_request(void *context, struct call *call)
{
    struct requests *requests = context;
    struct error error;

    if (turns_count_waiting(requests->turns, call_uid(call)) < MOST_WAITING_REQUESTS) {
        requests_take_turn(requests, call_uid(call), (struct turn){serve, drop, requests, call});
        return;
    }
    error_set(&error, "a user can have at most %d requests waiting", MOST_WAITING_REQUESTS);
    call_refuse(call, &error);
}

static void on_gone(void *context, struct client *client, bool left)
{
    const struct requests *requests = context;

    holders_lose(requests->pool->holders, client, left);
    waits_advance(requests->pool->waits);
}

struct client_owner requests_owner(struct requests *requests)
{
    return (struct client_owner){on_request, on_gone, requests};
}

static void on_retry(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct requests *requests = watcher->data;

    for (size_t left = requests->held_back.count; left > 0; left--)
        on_request(requests, queue_pop(&requests->held_back));
}

void requests_retry(struct requests *requests)
{
    ev_timer_start(requests->pool->loop, &requests->retry);
}

struct requests *requests_create(struct pool *pool)
{
    struct requests *requests = xcalloc(1, sizeof *requests);

    requests->pool = pool;
    requests->people = people_create();
    requests->turns = turns_create(pool->loop);
    requests->central = central_create(pool);
    requests->metrics = metrics_create(pool);
    ev_timer_init(&requests->retry, on_retry, 0, 0);
    ev_timer_init(&requests->prelude, on_retry, PRELUDE_SECONDS, 0);
    requests->retry.data = requests->prelude.data = requests;
    ev_timer_start(pool->loop, &requests->prelude);
    return requests;
}

void requests_destroy(struct requests *requests)
{
    if (!requests)
        return;
    ev_timer_stop(requests->pool->loop, &requests->retry);
    ev_timer_stop(requests->pool->loop, &requests->prelude);
    while (requests->held_back.count > 0)
        call_destroy(queue_pop(&requests->held_back));
    queue_release(&requests->held_back);
    metrics_destroy(requests->metrics);
    central_destroy(requests->central);
    turns_destroy(requests->turns);
    people_destroy(requests->people);
    free(requests);
}
