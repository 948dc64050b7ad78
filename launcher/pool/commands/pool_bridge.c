/* muster pool bridge SOCKET: the far end of a remote shell, which joins it to musterd. */

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/pool.h"
#include "launcher/pool/route.h"

/* Blocking does no harm: musterd always reads, and a command reads once it has asked. */
static void copy_both_ways(int pool)
{
    struct pollfd sources[] = {{STDIN_FILENO, POLLIN}, {pool, POLLIN}};
    const int sinks[] = {pool, STDOUT_FILENO};
    char bytes[1 << 16];

    while (poll(sources, LENGTH(sources), -1) > 0) {
        for (size_t i = 0; i < LENGTH(sources); i++) {
            if (!sources[i].revents)
                continue;
            ssize_t got = read(sources[i].fd, bytes, sizeof bytes);
            if (got <= 0 || file_write_fd(sinks[i], bytes, (size_t)got) < 0)
                return;
        }
    }
}

int pool_bridge(int argc, char **argv)
{
    struct error error;
    pid_t server;
    int pool = route_connect(argc == 2 ? argv[1] : "", &server, &error);

    if (pool < 0 && errno == ECONNREFUSED)
        error_set(&error, "musterd is not running; 'muster pool start' there brings it back");
    if (pool < 0)
        return client_fail(&error);
    int status = route_check_awake(server, &error) < 0 ? client_fail(&error) : 0;
    if (status == 0 && file_write_fd(STDOUT_FILENO, ROUTE_GREETING, strlen(ROUTE_GREETING)) == 0)
        copy_both_ways(pool);
    close(pool);
    return status;
}
