#include "launcher/pool/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc/site.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/canvass.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/route.h"
#include "launcher/site/approach.h"

enum {
    CLUSTER_SECONDS = 10,     /* for a controller to admit a command */
    STOPPED_SECONDS = 2,      /* of silence from a server that a signal has stopped */
    SILENT_SECONDS = 30,      /* from one that may only be busy */
    AWAY_SECONDS = 24 * 3600, /* for which a job waits for musterd to come back */
    RETRY_MICROSECONDS = 200000,
};

struct pool_link {
    int fd;
    struct seal *seal; /* these two are NULL for a user's own pool */
    char *cluster;
    pid_t server; /* where it is on this host */
    pid_t shell;  /* where it is on another */
    pid_t opener;
    int requests;
    bool is_patient; /* about the present request */
    double deadline;
    bool is_broken;
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

char *pool_folder(void)
{
    const char *named = variable(POOL_VARIABLE);

    if (named) {
        char *here = *named == '/' ? NULL : get_current_dir_name();
        char *folder = here ? xasprintf("%s/%s", here, named) : xstrdup(named);

        free(here);
        return folder;
    }
    /* Jobs of another manager that share a home folder must not find each other's pools. */
    char *name = site_job_id() ? xasprintf("pool-%s", site_job_id()) : xstrdup("pool");
    char *folder = file_state_path(name);
    free(name);
    return folder;
}

static bool is_switched_off(void)
{
    return variable(POOL_VARIABLE) && strcmp(variable(POOL_VARIABLE), "none") == 0;
}

static bool has_address(void)
{
    char *folder = pool_folder();
    char *path = xasprintf("%s/" POOL_ADDRESS_FILE, folder);
    bool exists = access(path, F_OK) == 0;

    free(path);
    free(folder);
    return exists;
}

char *pool_cluster(void)
{
    if (is_switched_off())
        return NULL;
    struct strv names = {0};
    if (clusters_split(variable(SITE_CLUSTER_VARIABLE), &names))
        charter_list(&names);
    char *chosen = names.count ? strv_join(&names, ",") : NULL;
    strv_release(&names);
    if (chosen)
        return chosen;
    if (variable(POOL_RELAY_VARIABLE) || variable(POOL_VARIABLE) || site_job_id())
        return NULL;
    char *name = charter_default_name();
    if (name && !has_address())
        return name;
    free(name);
    return NULL;
}

void pool_choose_own(void)
{
    char *folder = pool_folder();

    unsetenv(SITE_CLUSTER_VARIABLE);
    if (!variable(POOL_VARIABLE))
        setenv(POOL_VARIABLE, folder, 1);
    free(folder);
}

bool pool_exists(void)
{
    char *cluster = pool_cluster();
    bool exists =
        cluster || (!is_switched_off() && (variable(POOL_RELAY_VARIABLE) || has_address()));

    free(cluster);
    return exists;
}

static int await(const struct pool_link *link, short event, struct error *error)
{
    for (int seconds = 0;;) {
        int ready = poll(&(struct pollfd){.fd = link->fd, .events = event}, 1, 1000);

        if (ready > 0)
            return 0;
        if (link->is_patient && link->deadline > 0 && route_clock() >= link->deadline)
            return error_set(error, "the time to wait is over");
        if (ready < 0 || link->is_patient)
            continue;
        if (++seconds >= STOPPED_SECONDS && link->server &&
            route_check_awake(link->server, error) < 0)
            return -1;
        if (seconds >= SILENT_SECONDS)
            return error_set(error, "the pool has not answered for %d s", seconds);
    }
}

static int hung_up(const struct pool_link *link, struct error *error)
{
    if (link->cluster)
        return error_set(error, "the link to the cluster %s has closed", link->cluster);
    return error_set(error, "the link to the pool has closed; if musterd has ended, "
                            "'muster pool start' brings it back");
}

static int send_frame(const struct pool_link *link, const struct frame *frame, struct error *error)
{
    for (size_t done = 0; done < frame_size(frame);) {
        ssize_t sent =
            seal_write(link->seal, link->fd, frame_bytes(frame) + done, frame_size(frame) - done);

        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN)
            return hung_up(link, error);
        else if (await(link, POLLOUT, error) < 0)
            return -1;
    }
    return 0;
}

struct frame *pool_link_receive(const struct pool_link *link, struct error *error)
{
    struct frame_reader reader = {0};
    struct frame *frame = NULL;

    for (int result = 0; result == 0 && !frame;)
        result = route_receive(link->seal, link->fd, &reader, &frame, error) < 0
                     ? hung_up(link, error)
                 : frame ? 0
                         : await(link, POLLIN, error);
    frame_reader_release(&reader);
    return frame;
}

static json_t *read_reply(struct frame *frame, struct error *error)
{
    json_t *body = frame_body(frame);
    char *refusal = wire_to_text(json_object_get(body, "error"));

    if (!refusal)
        return body ? json_incref(body) : json_object();
    error_set(error, "%s", refusal);
    free(refusal);
    return NULL;
}

json_t *pool_link_ask(struct pool_link *link, int type, json_t *body, const void *data, size_t size,
                      void (*progress)(void *context, struct frame *frame), void *context,
                      struct error *error)
{
    struct frame *frame = frame_create(type, ++link->requests, 0, body, data, size);
    json_t *reply = NULL;

    if (link->cluster && frame_size(frame) > SITE_MOST_REQUEST_BYTES) {
        error_set(error, "a cluster takes no request of over %d MiB",
                  SITE_MOST_REQUEST_BYTES >> 20);
        frame_unref(frame);
        return NULL;
    }
    link->is_patient = type == POOL_HOLD || type == POOL_WAIT;
    link->is_broken = send_frame(link, frame, error) < 0;
    frame_unref(frame);
    for (bool is_last = false; !link->is_broken && !is_last; frame_unref(frame)) {
        link->is_broken = !(frame = pool_link_receive(link, error));
        is_last = frame && frame_type(frame) == POOL_REPLY && frame_to(frame) == link->requests;
        if (is_last)
            reply = read_reply(frame, error);
        else if (frame && progress)
            progress(context, frame);
    }
    return reply;
}

/* A node daemon takes connections even while it has no musterd, so only an answer counts. */
static int open_relay(struct pool_link *link, const char *name, bool waits, struct error *error)
{
    double deadline = route_clock() + AWAY_SECONDS;

    for (bool has_said = false; route_clock() < deadline; has_said = true) {
        if ((link->fd = route_connect(name, &link->server, error)) < 0)
            return errno != ECONNREFUSED
                       ? -1
                       : error_set(error, "this job's node daemon has ended; outside a job, "
                                          "unset " POOL_RELAY_VARIABLE);
        json_t *status =
            pool_link_ask(link, POOL_STATUS, json_object(), NULL, 0, NULL, NULL, error);
        if (status) {
            json_decref(status);
            return 0;
        }
        close(link->fd);
        if (!waits)
            break;
        if (!has_said)
            fputs("muster: the pool is away; waiting for 'muster pool start' to bring it back\n",
                  stderr);
        usleep(RETRY_MICROSECONDS);
    }
    return -1;
}

static int open_by_address(struct pool_link *link, struct error *error)
{
    char *folder = pool_folder();
    json_t *address = route_read_address(folder, error);

    /* This host is tried in any case, since it may have changed its name. */
    link->fd = address ? route_connect(wire_name(address, "socket"), &link->server, error) : -1;
    if (address && link->fd < 0 && errno == ECONNREFUSED)
        link->fd = route_is_remote(address)
                       ? route_bridge(address, &link->shell, error)
                       : error_set(error,
                                   "the musterd of the pool in %s is not running; "
                                   "'muster pool start' brings it back",
                                   folder);
    json_decref(address);
    free(folder);
    return link->fd < 0 ? -1 : 0;
}

struct pool_link *pool_link_open_cluster(const struct charter *charter, double seconds,
                                         struct error *error)
{
    int fd = approach_controller(charter, "", seconds, error);

    if (fd < 0)
        return NULL;
    struct pool_link *link = xmalloc(sizeof *link);
    *link = (struct pool_link){fd, seal_detach(fd), xstrdup(charter->name)};
    return link;
}

/* A job waits for its own cluster, but not for others. */
static struct pool_link *open_named(const char *name, bool waits, struct error *error)
{
    const char *home = getenv(SITE_HOME_VARIABLE);
    bool is_home = variable(POOL_JOB_VARIABLE) && (!home || strcmp(home, name) == 0);
    double deadline = route_clock() + (waits && is_home ? AWAY_SECONDS : 0);
    struct charter *charter = NULL;
    struct pool_link *link = NULL;

    for (int tries = 0;; tries++) {
        if (!charter && !(charter = canvass_find(name, error)) && errno != EAGAIN)
            break;
        if (charter)
            link = pool_link_open_cluster(charter, waits ? CLUSTER_SECONDS : 1, error);
        if (link || route_clock() >= deadline)
            break;
        if (tries == 0)
            fprintf(stderr, "muster: %s; trying again\n", error->text);
        usleep((useconds_t)MIN(tries + 1, 10) * RETRY_MICROSECONDS);
    }
    charter_destroy(charter);
    return link;
}

/* Where there are several clusters and none is the default, a missing pool is not the cause. */
static void point_to_clusters(struct error *error)
{
    struct strv names = {0};

    if (!variable(POOL_VARIABLE) && !pool_exists())
        charter_list(&names);
    char *list = strv_join(&names, ", ");
    if (names.count > 0)
        error_set(error, "%s, or use -M, or set " SITE_CLUSTER_VARIABLE " to one of: %s",
                  error->text, list);
    free(list);
    strv_release(&names);
}

static struct pool_link *open_link(bool waits, struct error *error)
{
    if (is_switched_off()) {
        error_set(error, "this needs a pool, and " POOL_VARIABLE " is 'none'");
        return NULL;
    }
    if (clusters_are_several()) {
        error_set(error, "this takes one cluster, and not '%.200s'",
                  variable(SITE_CLUSTER_VARIABLE));
        return NULL;
    }
    char *cluster = pool_cluster();
    if (cluster) {
        struct pool_link *link = open_named(cluster, waits, error);

        free(cluster);
        return link;
    }
    struct pool_link *link = xcalloc(1, sizeof *link);
    const char *relay = variable(POOL_RELAY_VARIABLE);

    link->opener = getpid();
    if ((relay ? open_relay(link, relay, waits, error) : open_by_address(link, error)) == 0)
        return link;
    point_to_clusters(error);
    free(link);
    return NULL;
}

struct pool_link *pool_link_open(struct error *error)
{
    return open_link(true, error);
}

struct pool_link *pool_link_try(struct error *error)
{
    return open_link(false, error);
}

void pool_link_close(struct pool_link *link)
{
    if (!link)
        return;
    close(link->fd);
    if (link->opener == getpid())
        route_end_shell(link->shell);
    seal_destroy(link->seal);
    free(link->cluster);
    free(link);
}

void pool_link_set_deadline(struct pool_link *link, double deadline)
{
    link->deadline = deadline;
}

bool pool_link_is_broken(const struct pool_link *link)
{
    return link->is_broken;
}

int pool_link_fd(const struct pool_link *link)
{
    return link->fd;
}

int pool_link_hand_over(struct pool_link *link)
{
    int fd = fcntl(link->fd, F_DUPFD_CLOEXEC, 3);

    if (fd >= 0 && link->seal) {
        seal_attach(fd, link->seal);
        link->seal = NULL;
    }
    return fd;
}
