#include "pool/manager.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/site/custody.h"
#include "launcher/usage/reaper.h"
#include "pool/bookings.h"
#include "pool/closing.h"
#include "pool/doors.h"
#include "pool/folder.h"
#include "pool/holders.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/listings.h"
#include "pool/log.h"
#include "pool/members.h"
#include "pool/portal.h"
#include "pool/reach.h"
#include "pool/recovery.h"
#include "pool/requests.h"
#include "pool/server.h"
#include "pool/store.h"
#include "pool/waits.h"

#define DATABASE_FILE "pool.db"
#define DEFAULT_NODE_TIMEOUT 300.0

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct manager {
    struct pool pool;
    bool is_private;
    struct charter *charter; /* these two are a cluster's */
    struct portal *portal;
    struct server *server;
    ev_signal signals[LENGTH(handled_signals)];
    ev_io input; /* a private pool lasts as long as this */
};

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct manager *manager = watcher->data;
    struct error error;

    if (manager->is_private) {
        closing_begin(manager->pool.closing);
    } else if (watcher->signum != SIGHUP) {
        journal_settle(manager->pool.journal);
        ev_break(loop, EVBREAK_ALL);
    } else if (requests_configure(&manager->pool, &error) < 0) {
        log_line("%s", error.text);
    }
}

static void on_input(struct ev_loop *loop, ev_io *watcher, int events)
{
    const struct manager *manager = watcher->data;
    char bytes[256];
    ssize_t got = read(watcher->fd, bytes, sizeof bytes);

    if (got > 0 || (got < 0 && errno == EAGAIN))
        return;
    ev_io_stop(loop, watcher);
    closing_begin(manager->pool.closing);
}

static int open_loop(struct manager *manager, struct error *error)
{
    struct ev_loop *loop = ev_loop_new(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV);
    sigset_t blocked;

    if (!loop)
        return error_system(error, "cannot make an event loop");
    manager->pool.loop = loop;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGCHLD, SIG_DFL);
    reaper_open(loop, NULL, NULL);
    for (size_t i = 0; i < LENGTH(handled_signals); i++) {
        ev_signal_init(&manager->signals[i], on_signal, handled_signals[i]);
        manager->signals[i].data = manager;
        ev_signal_start(loop, &manager->signals[i]);
    }
    ev_io_init(&manager->input, on_input, STDIN_FILENO, EV_READ);
    manager->input.data = manager;
    if (manager->is_private)
        ev_io_start(loop, &manager->input);
    return 0;
}

static int read_node_timeout(struct pool *pool, struct error *error)
{
    const char *text = getenv("MUSTER_NODE_TIMEOUT");

    pool->node_timeout = DEFAULT_NODE_TIMEOUT;
    if (text && *text && quantity_parse_seconds(text, &pool->node_timeout, error) < 0)
        return error_set(error, "MUSTER_NODE_TIMEOUT: %s", error->text);
    return 0;
}

/* The id names the node daemons, so it is made once and stored before any is called. */
static int open_store(struct manager *manager, const struct strv *rsh, struct error *error)
{
    struct pool *pool = &manager->pool;
    char *path = folder_path(pool->folder, DATABASE_FILE);

    mknod(path, S_IFREG | 0600, 0); /* SQLite would let others read it; a failure shows below */
    pool->store = store_open(path, !manager->is_private, error);
    free(path);
    if (!pool->store)
        return -1;
    char *fresh = token_create(16);
    store_write(pool->store, "INSERT OR IGNORE INTO facts VALUES ('id', :id)",
                json_pack("{ss}", "id", fresh));
    free(fresh);
    if (!(pool->reach = reach_create(pool->store, rsh, error)) ||
        store_commit(pool->store, error) < 0)
        return -1;
    json_t *rows =
        store_read(pool->store, "SELECT value FROM facts WHERE name = 'id'", NULL, error);
    pool->id = rows ? wire_text(json_array_get(rows, 0), "value") : NULL;
    json_decref(rows);
    return pool->id ? 0 : -1;
}

static int create_parts(struct pool *pool, const char *hosts, struct error *error)
{
    pool->scheduler = scheduler_create();
    pool->journal = journal_create(pool);
    pool->jobs = jobs_create(store_read_number(pool->store, "SELECT max(number) FROM jobs", NULL));
    pool->members = members_create(pool);
    pool->holders = holders_create(pool);
    pool->doors = doors_create(pool);
    pool->waits = waits_create(pool);
    pool->listings = listings_create();
    pool->requests = requests_create(pool);
    pool->closing = closing_create(pool);
    if (requests_configure(pool, error) < 0 || members_load(pool->members, hosts, error) < 0 ||
        !(pool->bookings = bookings_create(pool, error)))
        return -1;
    return recovery_run(pool, error);
}

static void on_proven(void *context, int fd, uid_t uid, const char *node)
{
    const struct manager *manager = context;
    struct member *member = members_find(manager->pool.members, node);

    if (!*node)
        server_admit(manager->server, fd, uid);
    else if (uid != geteuid())
        server_turn_away(fd, "only the cluster's own user speaks for a node");
    else if (!member || member_has_left(member))
        server_turn_away(fd, "it has no node of this name");
    else if (server_welcome(fd) == 0)
        member_adopt(member, fd);
}

static int open_to_commands(struct manager *manager, struct error *error)
{
    struct pool *pool = &manager->pool;

    if (pool->cluster &&
        !(manager->portal = portal_create(pool->loop, pool->charter, on_proven, manager, error)))
        return -1;
    manager->server =
        server_create(pool->loop, pool->charter, requests_owner(pool->requests), error);
    if (!manager->server)
        return -1;
    return folder_publish(pool->folder,
                          json_pack("{ss ss sO sO}", "pool", pool->id, "socket",
                                    server_name(manager->server), "program",
                                    json_object_get(pool->reach, "agent"), "rsh",
                                    json_object_get(pool->reach, "rsh")),
                          error);
}

static int read_charter(struct manager *manager, const char *path, struct error *error)
{
    const struct charter *charter = manager->charter = custody_load_charter(path, error);
    uid_t uid;

    if (!charter || charter_uid(charter, &uid, error) < 0)
        return -1;
    if (uid != geteuid())
        return error_set(error, "the controller of %s must run as the user '%s'", charter->name,
                         charter->user);
    manager->pool.charter = charter;
    manager->pool.cluster = charter->name;
    unsetenv("MUSTER_SYSROOT");
    return custody_check_state(charter->state, error);
}

struct manager *manager_create(const struct manager_options *options, struct error *error)
{
    struct manager *manager = xcalloc(1, sizeof *manager);
    struct pool *pool = &manager->pool;

    manager->is_private = options->is_private;
    pool->since = ev_time();
    if ((!options->cluster || read_charter(manager, options->cluster, error) == 0) &&
        read_node_timeout(pool, error) == 0 && open_loop(manager, error) == 0 &&
        (pool->folder =
             folder_open(pool->charter ? pool->charter->state : options->folder, error)) &&
        open_store(manager, &options->rsh, error) == 0 &&
        create_parts(pool, pool->charter ? pool->charter->nodes : options->hosts, error) == 0 &&
        open_to_commands(manager, error) == 0)
        return manager;
    manager_destroy(manager);
    return NULL;
}

void manager_run(struct manager *manager)
{
    if (!manager->is_private)
        log_line("started");
    ev_run(manager->pool.loop, 0);
    if (!manager->is_private)
        log_line(closing_is_done(manager->pool.closing) ? "stopped" : "ended by a signal");
}

static void close_loop(struct manager *manager)
{
    struct ev_loop *loop = manager->pool.loop;

    if (!loop)
        return;
    for (size_t i = 0; i < LENGTH(handled_signals); i++)
        ev_signal_stop(loop, &manager->signals[i]);
    reaper_close(loop);
    ev_loop_destroy(loop);
}

/* Whoever has asked for the stop hears of it last, and may start the next pool at once. */
void manager_destroy(struct manager *manager)
{
    if (!manager)
        return;
    struct pool *pool = &manager->pool;

    portal_destroy(manager->portal);
    members_destroy(pool->members);
    listings_destroy(pool->listings);
    bookings_destroy(pool->bookings);
    doors_destroy(pool->doors);
    waits_destroy(pool->waits);
    jobs_destroy(pool->jobs);
    holders_destroy(pool->holders);
    journal_destroy(pool->journal);
    scheduler_destroy(pool->scheduler);
    requests_destroy(pool->requests);
    store_close(pool->store);
    if (closing_is_done(pool->closing))
        folder_withdraw(pool->folder);
    if (manager->is_private && pool->folder)
        folder_remove(pool->folder);
    folder_close(pool->folder);
    closing_destroy(pool->closing);
    server_destroy(manager->server);
    close_loop(manager);
    json_decref(pool->reach);
    charter_destroy(manager->charter);
    free(pool->id);
    free(manager);
}

struct pool *manager_pool(struct manager *manager)
{
    return &manager->pool;
}
