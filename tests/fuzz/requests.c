/* Requests to a real musterd, a line each: a letter for the type, from '@' for POOL_REPLY, and the
 * body. Its one node is made up and never connects, so jobs are scheduled but nothing runs.
 * A digit for a type chooses who asks from then on: from 1, a user of a cluster. An `m` sends the
 * rest of the input to the port for metrics. */

#include <ctype.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/node/inventory.h"
#include "launcher/pool/protocol.h"
#include "launcher/site/charter.h"
#include "pool/central/metrics.h"
#include "pool/manager.h"
#include "pool/members.h"
#include "pool/requests.h"
#include "pool/schedule/scheduler.h"
#include "tests/fuzz/fuzz.h"

enum {
    INPUTS_FOR_A_POOL = 200,
    TURNS = 8,
    USERS = 4
};

static const char configuration[] = "[pool]\nAdministrators = 3\n"
                                    "[partition all]\nDefault = yes\n"
                                    "[partition p]\nAllowUsers = 1\nMaxTime = 10\n"
                                    "[account x]\nUsers = 0 1\nMaxCores = 2\n"
                                    "[user bin]\nMaxJobs = 1\nMaxSubmitJobs = 20\n";

static struct manager *manager;
static int last_listener;

int __real_listen(int fd, int backlog);
int __real_connect(int fd, const struct sockaddr *address, socklen_t size);

int __wrap_listen(int fd, int backlog)
{
    return __real_listen(last_listener = fd, backlog);
}

static void act_as_cluster(struct pool *pool, bool is_cluster)
{
    static const struct charter charter = {"pool/pool.ini", "fuzzed", "made-up", 1, "muster"};

    pool->charter = is_cluster ? &charter : NULL;
    pool->cluster = is_cluster ? charter.name : NULL;
}

static void end_pool(void)
{
    if (manager)
        act_as_cluster(manager_pool(manager), false);
    manager_destroy(manager);
    manager = NULL;
}

static json_t *survey(void)
{
    static json_t *inventory;
    struct error error;

    if (!inventory) {
        int lifeline[2];

        require(pipe(lifeline) == 0 && dup2(lifeline[0], STDIN_FILENO) == 0);
        fuzz_enter("requests.scratch");
        setenv("HWLOC_SYNTHETIC", "core:4 pu:1", 1);
        require(inventory = inventory_take(&error));
    }
    return inventory;
}

static struct pool *find_pool(void)
{
    static int inputs;
    json_t *inventory = survey();
    struct error error;

    if (inputs++ % INPUTS_FOR_A_POOL == 0) {
        struct manager_options options = {.folder = "pool", .hosts = "made-up", .is_private = true};

        end_pool();
        file_make_parents("pool/pool.ini");
        fuzz_put("pool/pool.ini", configuration, strlen(configuration));
        strv_add(&options.rsh, "/bin/false");
        require(manager = manager_create(&options, &error));
        strv_release(&options.rsh);
        while (members_count(manager_pool(manager)->members).joining > 0)
            ev_run(manager_pool(manager)->loop, EVRUN_ONCE);
    }
    scheduler_node_up(manager_pool(manager)->scheduler, "made-up", inventory, &error);
    return manager_pool(manager);
}

static void send_line(int fd, const uint8_t *line, size_t size)
{
    json_t *body = json_loadb((const char *)line + 1, size - 1, JSON_ALLOW_NUL, NULL);
    struct frame *frame = frame_create(*line, 1, 0, body, "true", 4);

    if (*line != POOL_STOP && !fuzz_is_costly(line, size))
        send(fd, frame_bytes(frame), frame_size(frame), MSG_DONTWAIT | MSG_NOSIGNAL);
    frame_unref(frame);
}

static void settle(const struct pool *pool)
{
    for (int turn = 0; turn < TURNS; turn++)
        ev_run(pool->loop, EVRUN_NOWAIT);
}

/* The kernel chooses the port, on the loopback address. */
static void scrape(struct pool *pool, const uint8_t *bytes, size_t size)
{
    struct metrics *metrics = metrics_create(pool);
    struct sockaddr_in address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    char reply[16] = "";

    require(metrics_configure(metrics, &(struct config){.metrics_port = "0"}, &(struct error){0}) ==
            0);
    getsockname(last_listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    require(__real_connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    send(fd, bytes, size, MSG_NOSIGNAL);
    settle(pool);
    if (recv(fd, reply, sizeof reply - 1, MSG_DONTWAIT) > 0)
        require(strncmp(reply, "HTTP/1.1 ", strlen("HTTP/1.1 ")) == 0);
    close(fd);
    metrics_destroy(metrics);
}

static int call_as(struct pool *pool, uid_t uid)
{
    int ends[2];

    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    client_create(pool->loop, ends[0], uid, requests_owner(pool->requests));
    return ends[1];
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pool *pool = find_pool();
    const uint8_t *limit = bytes + size;
    int links[USERS] = {call_as(pool, geteuid())};
    int user = 0;

    act_as_cluster(pool, false);
    for (const uint8_t *line = bytes, *end; line < limit; line = end + 1) {
        end = memchr(line, '\n', (size_t)(limit - line));
        end = end && *line != 'm' ? end : limit;
        if (*line == 'm') {
            scrape(pool, line + 1, (size_t)(end - line - 1));
        } else if (isdigit(*line)) {
            user = (*line - '0') % USERS;
            act_as_cluster(pool, true);
            links[user] = links[user] ? links[user] : call_as(pool, (uid_t)user);
        } else if (end > line) {
            send_line(links[user], line, (size_t)(end - line));
        }
        ev_run(pool->loop, EVRUN_NOWAIT);
    }
    settle(pool);
    for (int i = 0; i < USERS; i++)
        if (links[i])
            close(links[i]);
    settle(pool);
    return 0;
}
