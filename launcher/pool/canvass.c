#include "launcher/pool/canvass.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/link.h"
#include "launcher/pool/route.h"

enum {
    ANSWER_SECONDS = 4,
    MOST_CLUSTERS = 256
};

struct envoy {
    char *name;
    pid_t pid;
    int fd;
    double deadline;
    struct buffer text;
    json_t *answer; /* once it is back */
};

struct canvass {
    const struct strv *names;
    int type;
    json_t *body; /* NULL where the clusters are only to be found */
    struct strv files;
    struct envoy envoys[MOST_CLUSTERS];
    size_t count;
};

/* By name, the rows of POOL_CLUSTERS that this process has seen, with the teller's "munge". */
static json_t *heard;

static struct charter *recall(const char *name)
{
    const json_t *row = json_object_get(heard, name);

    if (!row)
        return NULL;
    struct charter *charter = charter_create(name, wire_name(row, "address"), wire_int(row, "port"),
                                             wire_name(row, "user"));
    charter->munge_socket = wire_to_text(json_object_get(row, "munge"));
    return charter;
}

static bool is_wanted(const struct canvass *canvass, const char *name)
{
    return canvass->names->count == 0 || strv_contains(canvass->names, name);
}

static void keep_rows(void *rows, struct frame *frame)
{
    json_array_extend(rows, json_object_get(frame_body(frame), "rows"));
}

/* In the child. */
static json_t *call(const struct canvass *canvass, const char *name)
{
    struct error error;
    struct charter *charter =
        json_object_get(heard, name) ? recall(name) : charter_find(name, &error);
    struct pool_link *link =
        charter ? pool_link_open_cluster(charter, ANSWER_SECONDS, &error) : NULL;
    json_t *rows = json_array();
    json_t *reply =
        link ? pool_link_ask(link, POOL_CLUSTERS, json_object(), NULL, 0, keep_rows, rows, &error)
             : NULL;

    for (size_t i = 0; reply && i < json_array_size(rows); i++)
        json_object_set_new(json_array_get(rows, i), "munge",
                            wire_from_text(charter->munge_socket));
    if (reply && canvass->body && is_wanted(canvass, name))
        reply = pool_link_ask(link, canvass->type, canvass->body, NULL, 0, NULL, NULL, &error);
    return json_pack("{so so}", "clusters", rows, reply ? "reply" : "error",
                     reply ? reply : wire_from_text(error.text));
}

static struct envoy *find_envoy(struct canvass *canvass, const char *name)
{
    for (size_t i = 0; i < canvass->count; i++)
        if (strcmp(canvass->envoys[i].name, name) == 0)
            return &canvass->envoys[i];
    return NULL;
}

static int send_envoy(struct canvass *canvass, const char *name, struct error *error)
{
    int ends[2];

    if (canvass->count == MOST_CLUSTERS)
        return error_set(error, "at most %d clusters can be asked", MOST_CLUSTERS);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, "cannot make a pipe");
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(json_dumpfd(call(canvass, name), ends[1], JSON_COMPACT) < 0);
    }
    if (pid < 0) {
        error_system(error, "cannot start a process");
        close(ends[0]);
    } else {
        canvass->envoys[canvass->count++] =
            (struct envoy){xstrdup(name), pid, ends[0], route_clock() + ANSWER_SECONDS};
    }
    close(ends[1]);
    return pid < 0 ? -1 : 0;
}

static bool is_known(const struct canvass *canvass, const char *name)
{
    return strv_contains(&canvass->files, name) || json_object_get(heard, name);
}

static const char *first_unknown(const struct canvass *canvass)
{
    for (size_t i = 0; i < canvass->names->count; i++)
        if (!is_known(canvass, canvass->names->items[i]))
            return canvass->names->items[i];
    return NULL;
}

/* Those with a file here are asked too, if a name has to be found. */
static int send_envoys(struct canvass *canvass, struct error *error)
{
    struct strv known = {0};
    int result = 0;

    strv_add_all(&known, canvass->files.items);
    for (void *at = json_object_iter(heard); at; at = json_object_iter_next(heard, at))
        strv_add(&known, json_object_iter_key(at));
    for (size_t i = 0; result == 0 && i < known.count; i++) {
        const char *name = known.items[i];

        if (!find_envoy(canvass, name) && ((canvass->body && is_wanted(canvass, name)) ||
                                           (i < canvass->files.count && first_unknown(canvass))))
            result = send_envoy(canvass, name, error);
    }
    strv_release(&known);
    return result;
}

static void learn(const struct canvass *canvass, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);

        if (!is_known(canvass, wire_name(row, "name")))
            json_object_set(heard, wire_name(row, "name"), row);
    }
}

static void take_back(const struct canvass *canvass, struct envoy *envoy, bool has_ended)
{
    if (!has_ended)
        kill(envoy->pid, SIGKILL);
    waitpid(envoy->pid, NULL, 0);
    close(envoy->fd);
    envoy->fd = -1;
    if (!(envoy->answer = json_loadb(envoy->text.data, envoy->text.size, 0, NULL)))
        envoy->answer =
            json_pack("{so}", "error", json_sprintf("it has not answered in %d s", ANSWER_SECONDS));
    learn(canvass, json_object_get(envoy->answer, "clusters"));
    json_object_set_new(envoy->answer, "name", wire_from_text(envoy->name));
    buffer_release(&envoy->text);
}

/* Returns false once no answer is awaited. */
static bool listen_once(struct canvass *canvass)
{
    struct pollfd fds[MOST_CLUSTERS];
    double deadline = 0;

    for (size_t i = 0; i < canvass->count; i++) {
        const struct envoy *envoy = &canvass->envoys[i];

        fds[i] = (struct pollfd){envoy->fd, POLLIN};
        if (!deadline && !envoy->answer &&
            (is_wanted(canvass, envoy->name) || first_unknown(canvass)))
            deadline = envoy->deadline;
    }
    if (!deadline)
        return false;
    poll(fds, canvass->count, (int)(MAX(deadline - route_clock(), 0) * 1000) + 1);
    for (size_t i = 0; i < canvass->count; i++) {
        struct envoy *envoy = &canvass->envoys[i];
        char piece[4096];
        ssize_t got = fds[i].revents ? read(envoy->fd, piece, sizeof piece) : -1;

        if (got > 0)
            buffer_append(&envoy->text, piece, (size_t)got);
        else if (!envoy->answer && (got == 0 || route_clock() >= envoy->deadline))
            take_back(canvass, envoy, got == 0);
    }
    return true;
}

/* Returns whether the name is sure to be wrong. */
static bool explain_unknown(const struct canvass *canvass, const char *name, struct error *error)
{
    struct strv known = {0};

    for (size_t i = 0; i < canvass->count; i++) {
        const json_t *answer = canvass->envoys[i].answer;

        if (json_array_size(json_object_get(answer, "clusters")) == 0) {
            error_set(error, "the cluster '%.60s' has no file here, and %s may know it: %s", name,
                      canvass->envoys[i].name, wire_name(answer, "error"));
            return false;
        }
    }
    for (void *at = json_object_iter(heard); at; at = json_object_iter_next(heard, at))
        strv_add(&known, json_object_iter_key(at));
    char *list = strv_join(&known, ", ");
    charter_destroy(charter_find(name, error));
    if (*list)
        error_set(error, "%s, and the site also has %s", error->text, list);
    free(list);
    strv_release(&known);
    return true;
}

static int compare_envoys(const void *one, const void *other)
{
    return strcmp(((const struct envoy *)one)->name, ((const struct envoy *)other)->name);
}

static json_t *gather(struct canvass *canvass, struct error *error)
{
    json_t *answers = json_array();

    qsort(canvass->envoys, canvass->count, sizeof *canvass->envoys, compare_envoys);
    for (size_t i = 0; canvass->names->count == 0 && i < canvass->count; i++)
        json_array_append(answers, canvass->envoys[i].answer);
    for (size_t i = 0; answers && i < canvass->names->count; i++) {
        const char *name = canvass->names->items[i];

        if (find_envoy(canvass, name)) {
            json_array_append(answers, find_envoy(canvass, name)->answer);
        } else if (!is_known(canvass, name) && explain_unknown(canvass, name, error)) {
            json_decref(answers);
            answers = NULL;
        } else if (!is_known(canvass, name)) {
            json_array_append_new(answers, json_pack("{so so}", "name", wire_from_text(name),
                                                     "error", wire_from_text(error->text)));
        }
    }
    return answers;
}

json_t *canvass_ask(const struct strv *names, int type, json_t *body, struct error *error)
{
    struct canvass canvass = {names, type, body};
    int result;

    heard = heard ? heard : json_object();
    charter_list(&canvass.files);
    while ((result = send_envoys(&canvass, error)) == 0 && listen_once(&canvass))
        continue;
    for (size_t i = 0; i < canvass.count; i++)
        if (!canvass.envoys[i].answer)
            take_back(&canvass, &canvass.envoys[i], false);
    json_t *answers = result < 0 ? NULL : gather(&canvass, error);
    for (size_t i = 0; i < canvass.count; i++) {
        free(canvass.envoys[i].name);
        json_decref(canvass.envoys[i].answer);
    }
    strv_release(&canvass.files);
    json_decref(body);
    return answers;
}

struct charter *canvass_find(const char *name, struct error *error)
{
    json_t *answers =
        canvass_ask(&(struct strv){(char *[]){(char *)name, NULL}, 1}, 0, NULL, error);
    bool may_exist = json_array_size(answers) > 0;
    struct charter *charter = !answers || may_exist          ? NULL
                              : json_object_get(heard, name) ? recall(name)
                                                             : charter_find(name, error);

    json_decref(answers);
    errno = may_exist ? EAGAIN : ENOENT;
    return charter;
}
