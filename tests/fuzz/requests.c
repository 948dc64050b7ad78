/* Requests to a real musterd, a line each: a letter for the type, from '@' for POOL_REPLY, and the
 * body. Its one node is made up and never connects, so jobs are scheduled but nothing runs. */

#include <sys/socket.h>
#include <unistd.h>

#include "launcher/node/inventory.h"
#include "launcher/pool/protocol.h"
#include "pool/manager.h"
#include "pool/members.h"
#include "pool/requests.h"
#include "pool/schedule/scheduler.h"
#include "tests/fuzz/fuzz.h"

enum {
    INPUTS_FOR_A_POOL = 200,
    TURNS = 8
};

static struct manager *manager;

static void end_pool(void)
{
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
        struct manager_options options = {
            .folder = "requests.pool", .hosts = "made-up", .is_private = true};

        end_pool();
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

    if (*line != POOL_STOP)
        send(fd, frame_bytes(frame), frame_size(frame), MSG_DONTWAIT | MSG_NOSIGNAL);
    frame_unref(frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pool *pool = find_pool();
    int ends[2];

    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    client_create(pool->loop, ends[0], geteuid(), requests_owner(pool->requests));
    for (const uint8_t *line = bytes, *end; line < bytes + size; line = end + 1) {
        end = memchr(line, '\n', (size_t)(bytes + size - line));
        end = end ? end : bytes + size;
        if (end > line)
            send_line(ends[1], line, (size_t)(end - line));
        ev_run(pool->loop, EVRUN_NOWAIT);
    }
    close(ends[1]);
    for (int turn = 0; turn < TURNS; turn++)
        ev_run(pool->loop, EVRUN_NOWAIT);
    return 0;
}
