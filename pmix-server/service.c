#include "pmix-server/service.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "pmix-server/foreign.h"
#include "pmix-server/infos.h"
#include "pmix-server/library.h"
#include "pmix-server/namespace.h"
#include "pmix-server/upcall.h"

enum {
    FINALIZE_PATIENCE = 10
};

/* A wait for a local rank's data. */
struct inquiry {
    int id;
    char *rank_key;
    struct completion completion;
    ev_timer deadline;
};

struct service {
    struct service_setting at;
    struct gate *gate;
    struct mailbox *mailbox;
    struct foreign *foreign;
    bool started;
    struct queue worlds;
    struct queue upcalls; /* with the exchange */
    struct queue inquiries;
    int next_inquiry;
    json_t *ended; /* a set of local ranks */
};

/* A mailbox carries no context, and libpmix allows only one server. */
static struct service *the_service;

static const struct world *find_world(const struct service *service, const char *name)
{
    for (size_t i = service->worlds.count; i-- > 0;) {
        const struct world *world = queue_at(&service->worlds, i);

        if (strcmp(world->name, name) == 0)
            return world;
    }
    return NULL;
}

static void fail(const struct service *service, const char *why)
{
    service->at.exchange->fail(service->at.exchange->context, why);
}

static void refuse(struct completion completion)
{
    json_t *answer = json_pack("{ss}", "error", "not found");

    completion.done(completion.context, answer, NULL, 0);
    json_decref(answer);
}

static void register_world(const struct service *service, const struct world *world)
{
    struct error error;

    if (namespace_register(world, service->at.directory, &error) < 0)
        fail(service, error.text);
}

/* What the process inherited is meant for ranks, or comes from another launcher. */
static void configure_library(void)
{
    static const char *const inherited[] = {"PMIX_*", NULL};
    static const char *const settings[][2] = {
        /* The only store that every client version shares, and that crosses a container's edge. */
        {"PMIX_MCA_gds", "hash"},
        {"PMIX_MCA_psec", "native"},
        {"PMIX_MCA_preg", "raw"},
        {"PMIX_MCA_pmix_hwloc_hole_kind", "none"},
    };
    struct strv names = {0};

    for (char **entry = environ; *entry; entry++)
        if (env_entry_matches(*entry, inherited))
            strv_adopt(&names, xstrndup(*entry, strcspn(*entry, "=")));
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], "PMIX_INSTALL_PREFIX") != 0)
            unsetenv(names.items[i]);
    strv_release(&names);
    for (size_t i = 0; i < LENGTH(settings); i++)
        setenv(settings[i][0], settings[i][1], 1);
}

static void on_gate_failed(void *service, const char *why)
{
    fail(service, why);
}

static pmix_status_t start_library(struct service *service)
{
    pmix_topology_t topology = {.source = "hwloc", .topology = service->at.topology};
    char *name = xasprintf("muster.%s", service->at.job);
    struct infos options = {0};

    infos_add_text(&options, PMIX_SERVER_NSPACE, name);
    infos_add(&options, PMIX_SERVER_RANK, &(pmix_rank_t){(pmix_rank_t)service->at.node},
              PMIX_PROC_RANK);
    infos_add_text(&options, PMIX_HOSTNAME, service->at.host);
    infos_add_flag(&options, PMIX_HOSTNAME_KEEP_FQDN);
    infos_add_text(&options, PMIX_SERVER_TMPDIR, service->at.directory);
    infos_add_text(&options, PMIX_SYSTEM_TMPDIR, service->at.directory);
    infos_add_flag(&options, PMIX_SERVER_SHARE_TOPOLOGY);
    /* libpmix goes on using this topology, so it is given the original and not a copy. */
    infos_add_flag(&options, PMIX_TOPOLOGY2);
    pmix_value_t *lent = &options.items[options.count - 1].value;
    *lent = (pmix_value_t){PMIX_TOPO, .data.topo = &topology};

    configure_library();
    gate_lend(service->gate, on_gate_failed);
    pmix_status_t status = libpmix.server_init(upcall_module(service->mailbox, service->gate),
                                               options.items, options.count);
    *lent = (pmix_value_t){0};
    infos_release(&options);
    free(name);
    return status;
}

static void start(void *context)
{
    struct service *service = context;
    struct error error;

    if (service->started)
        return;
    if (library_load(NULL, &error) < 0) {
        fail(service, error.text);
        return;
    }
    pmix_status_t status = start_library(service);
    if (status != PMIX_SUCCESS) {
        error_set(&error, "cannot start libpmix: %s", libpmix.Error_string(status));
        fail(service, error.text);
        return;
    }
    service->started = true;
    if (!gate_is_taken(service->gate))
        fail(service, "this libpmix does not listen where Muster can check who calls");
    for (size_t i = 0; i < service->worlds.count; i++)
        register_world(service, queue_at(&service->worlds, i));
    gate_open(service->gate);
}

static char *rank_key(const char *world, int rank)
{
    return xasprintf("%d %s", rank, world);
}

static void close_inquiry(struct service *service, struct inquiry *inquiry,
                          const struct upcall *result)
{
    ev_timer_stop(service->at.loop, &inquiry->deadline);
    queue_remove(&service->inquiries, inquiry);
    if (result && wire_bool(result->details, "found"))
        inquiry->completion.done(inquiry->completion.context, NULL, result->data.data,
                                 result->data.size);
    else
        refuse(inquiry->completion);
    free(inquiry->rank_key);
    free(inquiry);
}

/* libpmix would wait for ever for a rank that has ended without committing anything. */
static void on_inquiry_overdue(struct ev_loop *loop, ev_timer *watcher, int events)
{
    close_inquiry(the_service, watcher->data, NULL);
}

void service_describe(struct service *service, const char *world, int rank,
                      struct completion completion)
{
    struct inquiry *inquiry = xmalloc(sizeof *inquiry);

    *inquiry = (struct inquiry){service->next_inquiry++, rank_key(world, rank), completion};
    ev_timer_init(&inquiry->deadline, on_inquiry_overdue, 2, 0);
    inquiry->deadline.data = inquiry;
    queue_push(&service->inquiries, inquiry);
    start(service);
    if (!service->started || upcall_describe(world, rank, inquiry->id) < 0)
        close_inquiry(service, inquiry, NULL);
    else if (json_object_get(service->ended, inquiry->rank_key))
        ev_timer_start(service->at.loop, &inquiry->deadline);
}

static void finish_inquiry(struct service *service, const struct upcall *result)
{
    struct inquiry *inquiry;

    for (size_t i = 0; (inquiry = queue_at(&service->inquiries, i)); i++) {
        if (inquiry->id == wire_int(result->details, "id")) {
            close_inquiry(service, inquiry, result);
            return;
        }
    }
}

static void on_answer(void *context, const json_t *answer, const char *data, size_t size)
{
    struct upcall *upcall = context;
    struct service *service = upcall->server;

    upcall_answer(upcall, answer, data, size);
    ev_timer_stop(service->at.loop, &upcall->deadline);
    queue_remove(&service->upcalls, upcall);
    upcall_destroy(upcall);
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    upcall_time_out(watcher->data);
}

static struct completion await(struct service *service, struct upcall *upcall)
{
    int timeout = wire_int(upcall->details, "timeout");

    upcall->server = service;
    queue_push(&service->upcalls, upcall);
    ev_timer_init(&upcall->deadline, on_deadline, timeout, 0);
    upcall->deadline.data = upcall;
    if (timeout > 0)
        ev_timer_start(service->at.loop, &upcall->deadline);
    return (struct completion){on_answer, upcall};
}

/* A new reference, or NULL. */
static json_t *read_network_table(const struct world *world)
{
    struct buffer text = {0};
    bool found = world && world->network_table &&
                 file_read(world->network_table, SIZE_MAX, &text, &(struct error){0}) == 0;
    json_t *table = found ? json_string(text.data) : NULL;

    buffer_release(&text);
    return table;
}

static void serve_query(const struct service *service, const char *about, const json_t *keys,
                        struct completion completion)
{
    struct strv names = {0};
    json_t *values = json_object();

    for (size_t i = 0; i < service->worlds.count; i++)
        strv_add(&names, ((const struct world *)queue_at(&service->worlds, i))->name);
    char *worlds = strv_join(&names, ",");
    json_t *known = json_pack("{ss si ss ss}", PMIX_QUERY_NAMESPACES, worlds, PMIX_QUERY_NUM_PSETS,
                              0, PMIX_QUERY_PSET_NAMES, "", PMIX_QUERY_SPAWN_SUPPORT,
                              PMIX_HOST "," PMIX_HOSTFILE "," PMIX_ADD_HOST "," PMIX_WDIR);

    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));

        if (key && strcmp(key, NAMESPACE_TABLE_KEY) == 0)
            json_object_set_new(values, key,
                                read_network_table(*about ? find_world(service, about)
                                                          : queue_at(&service->worlds, 0)));
        else
            json_object_set(values, key, json_object_get(known, key));
    }
    json_t *answer = json_pack("{so}", "values", values);
    completion.done(completion.context, answer, NULL, 0);
    json_decref(answer);
    json_decref(known);
    free(worlds);
    strv_release(&names);
}

static void serve_fetch(struct service *service, const char *name, int rank,
                        struct completion completion)
{
    const struct exchange *exchange = service->at.exchange;
    const struct world *world = find_world(service, name);

    if (world && rank >= 0 && rank < world->size)
        exchange->fetch(exchange->context, name, rank, completion);
    else if (world || !foreign_recall(service->foreign, name, rank, completion))
        refuse(completion);
}

static bool spans_jobs(const struct service *service, json_t *members)
{
    const char *name;
    json_t *ranks;

    json_object_foreach (members, name, ranks) {
        if (!find_world(service, name))
            return true;
    }
    return false;
}

static void serve_request(struct service *service, struct upcall *upcall, const char *world,
                          int rank)
{
    const struct exchange *exchange = service->at.exchange;
    json_t *details = upcall->details;
    json_t *members = json_object_get(details, "members");
    struct completion completion = await(service, upcall);

    if (upcall->kind == UPCALL_FETCH)
        serve_fetch(service, world, rank, completion);
    else if (upcall->kind == UPCALL_QUERY)
        serve_query(service, world, json_object_get(details, "keys"), completion);
    else if (upcall->kind == UPCALL_CALL)
        exchange->call(exchange->context, json_incref(details), completion);
    else if (upcall->kind == UPCALL_CONNECT && spans_jobs(service, members))
        foreign_connect(service->foreign, &service->worlds, members, completion);
    else
        exchange->gather(exchange->context, wire_name(details, "purpose"), members,
                         upcall->data.data, upcall->data.size, completion);
}

static void serve(void *item)
{
    struct service *service = the_service;
    const struct exchange *exchange = service->at.exchange;
    struct upcall *upcall = item;
    const char *world = wire_name(upcall->details, "world");
    int rank = wire_int(upcall->details, "rank");

    switch (upcall->kind) {
    case UPCALL_CONNECTED:
        if (!wire_bool(upcall->details, "admitted"))
            fail(service, "this libpmix accepts connections that Muster cannot check");
        exchange->advance(exchange->context, world, rank, WIREUP_CONNECTED);
        break;
    case UPCALL_FINALIZED:
        exchange->advance(exchange->context, world, rank, WIREUP_FINALIZED);
        break;
    case UPCALL_ABORT:
    case UPCALL_LOG: {
        char *message = wire_text(upcall->details, "message");

        if (upcall->kind == UPCALL_ABORT)
            exchange->abort(exchange->context, world, rank, wire_int(upcall->details, "code"),
                            message);
        else if (*message)
            exchange->say(exchange->context, message);
        upcall_answer(upcall, NULL, NULL, 0);
        free(message);
        break;
    }
    case UPCALL_DESCRIBED:
        finish_inquiry(service, upcall);
        break;
    default:
        serve_request(service, upcall, world, rank);
        return;
    }
    upcall_destroy(upcall);
}

static void discard(void *upcall)
{
    upcall_destroy(upcall);
}

static void describe_for_foreign(void *service, const char *world, int rank,
                                 struct completion completion)
{
    service_describe(service, world, rank, completion);
}

struct service *service_create(const struct service_setting *setting, struct error *error)
{
    if (setting->library && library_load(setting->library, error) < 0)
        return NULL;
    if (setting->linked)
        library_load(setting->linked, error);

    struct service *service = xcalloc(1, sizeof *service);
    service->at = *setting;
    if (!(service->gate = gate_create(setting->loop, start, service, error))) {
        free(service);
        return NULL;
    }
    service->mailbox = mailbox_create(setting->loop, serve);
    service->foreign = foreign_create(setting->exchange, describe_for_foreign, service);
    service->ended = json_object();
    return the_service = service;
}

/* If libpmix is stuck, the alarm ends this process, and its keeper cleans up. */
static void stop_library(void)
{
    sigset_t alarms;

    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    alarm(FINALIZE_PATIENCE);
    pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
    libpmix.server_finalize();
    alarm(0);
}

void service_destroy(struct service *service)
{
    if (!service)
        return;
    if (service->started)
        stop_library();
    gate_destroy(service->gate);
    mailbox_destroy(service->mailbox, discard);
    for (struct upcall *upcall; (upcall = queue_pop(&service->upcalls));) {
        ev_timer_stop(service->at.loop, &upcall->deadline);
        upcall_destroy(upcall);
    }
    for (struct inquiry *inquiry; (inquiry = queue_pop(&service->inquiries));) {
        ev_timer_stop(service->at.loop, &inquiry->deadline);
        free(inquiry->rank_key);
        free(inquiry);
    }
    queue_release(&service->upcalls);
    queue_release(&service->inquiries);
    queue_release(&service->worlds);
    foreign_destroy(service->foreign);
    json_decref(service->ended);
    free(service);
    the_service = NULL;
}

/* What PMIx_server_setup_fork() would set, had libpmix been started. */
void service_export(const struct service *service, const struct world *world, struct strv *env)
{
    static const struct {
        const char *suffix;
        int since; /* major * 100 + minor */
    } formats[] = {{"2", 0}, {"21", 0}, {"3", 0}, {"4", 0}, {"41", 0}, {"51", 600}, {"61", 601}};
    struct release release = library_release();

    for (size_t i = 0;
         i < LENGTH(formats) && formats[i].since <= release.major * 100 + release.minor; i++) {
        char *name = xasprintf("PMIX_SERVER_URI%s", formats[i].suffix);

        env_set(env, name, "muster.%s.%d;tcp4://127.0.0.1:%d", service->at.job, service->at.node,
                gate_port(service->gate));
        free(name);
    }
    env_set(env, "PMIX_VERSION", "%d.%d.%d", release.major, release.minor, release.patch);
    env_set(env, "PMIX_NAMESPACE", "%s", world->name);
    env_set(env, "PMIX_HOSTNAME", "%s", service->at.host);
    env_set(env, "PMIX_SERVER_TMPDIR", "%s", service->at.directory);
    env_set(env, "PMIX_SYSTEM_TMPDIR", "%s", service->at.directory);
    env_put(env, "PMIX_SECURITY_MODE=native");
    env_put(env, "PMIX_GDS_MODULE=hash");
    env_put(env, "PMIX_BFROP_BUFFER_TYPE=PMIX_BFROP_BUFFER_NON_DESC");
}

void service_add_world(struct service *service, const struct world *world)
{
    queue_push(&service->worlds, (void *)world);
    if (service->started)
        register_world(service, world);
}

void service_rank_ended(struct service *service, const struct world *world, int rank)
{
    char *key = rank_key(world->name, rank);
    struct inquiry *inquiry;

    mailbox_drain(service->mailbox);
    json_object_set_new(service->ended, key, json_true());
    for (size_t i = 0; (inquiry = queue_at(&service->inquiries, i)); i++)
        if (strcmp(inquiry->rank_key, key) == 0)
            ev_timer_start(service->at.loop, &inquiry->deadline);
    free(key);
}

static void on_announced(pmix_status_t status, void *infos)
{
    infos_release(infos);
    free(infos);
}

void service_announce_failure(struct service *service, const struct world *world, int rank)
{
    pmix_proc_t victim = infos_proc(world->name, (pmix_rank_t)rank);

    if (!service->started)
        return;
    struct infos *news = xcalloc(1, sizeof *news);
    infos_add(news, PMIX_EVENT_AFFECTED_PROC, &victim, PMIX_PROC);
    /* An event that reaches Open MPI's default handler aborts the rank. */
    infos_add_flag(news, PMIX_EVENT_NON_DEFAULT);
    if (libpmix.Notify_event(PMIX_ERR_PROC_TERM_WO_SYNC, &victim, PMIX_RANGE_LOCAL, news->items,
                             news->count, on_announced, news) != PMIX_SUCCESS)
        on_announced(PMIX_ERROR, news);
}
