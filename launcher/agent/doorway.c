#include "launcher/agent/doorway.h"

#include <arpa/inet.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/token.h"
#include "launcher/node/listener.h"
#include "launcher/protocol.h"
#include "launcher/tree/knock.h"

enum {
    PATIENCE_SECONDS = 3600
};

int doorway_open(int *port, struct error *error)
{
    *port = 0;
    return listener_open_port(port, error);
}

/* Slurm's nodes need not know each other by name, so there it is the address that faces srun. */
static void find_own_address(char *text, size_t size)
{
    const char *srun = getenv("SLURM_LAUNCH_NODE_IPADDR");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(1)};
    int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (srun && probe >= 0 && inet_pton(AF_INET, srun, &address.sin_addr) == 1 &&
        connect(probe, (struct sockaddr *)&address, sizeof address) == 0 &&
        getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0)
        inet_ntop(AF_INET, &address.sin_addr, text, (socklen_t)size);
    else
        gethostname(text, size - 1);
    if (probe >= 0)
        close(probe);
}

static int announce(const char *name, const char *file, int port, const char *key,
                    struct error *error)
{
    char address[HOST_NAME_MAX + 1] = "";
    int result = 0;

    find_own_address(address, sizeof address);
    char *line = xasprintf(ANNOUNCEMENT_MARK "%s %s %d %s\n", name, address, port, key);
    if (file)
        result = file_replace(file, line, strlen(line), error);
    else if (file_write_fd(STDOUT_FILENO, line, strlen(line)) < 0)
        result = error_system(error, "cannot announce the agent");
    free(line);
    return result;
}

static bool brings_key(int connection, const char *key)
{
    char brought[DOORWAY_KEY_DIGITS];
    int difference = 0;

    if (recv(connection, brought, sizeof brought, MSG_DONTWAIT) != sizeof brought)
        return false;
    for (size_t i = 0; i < sizeof brought; i++)
        difference |= brought[i] ^ key[i];
    return difference == 0;
}

int doorway_admit(int listener, const char *key)
{
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (connection < 0 || brings_key(connection, key))
        return connection;
    close(connection);
    return -1;
}

static int admit_parent(int listener, const char *key)
{
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct knock call;
    struct knock answer;

    if (connection < 0)
        return -1;
    struct seal *seal = recv(connection, &call, sizeof call, MSG_DONTWAIT) == sizeof call
                            ? knock_answer(key, &call, &answer)
                            : NULL;
    if (seal)
        seal_attach(connection, seal);
    if (seal && send(connection, &answer, sizeof answer, MSG_NOSIGNAL) == sizeof answer)
        return connection;
    seal_close(connection);
    return -1;
}

/* The job has given up when stdin ends, or the announcement's file is taken away. */
static int await_parent(int listener, const char *key, const char *file, struct error *error)
{
    struct pollfd watched[] = {{listener, POLLIN}, {file ? -1 : STDIN_FILENO, POLLIN}};

    for (time_t began = time(NULL); time(NULL) - began < PATIENCE_SECONDS;) {
        poll(watched, LENGTH(watched), 250);
        int connection = admit_parent(listener, key);

        if (connection >= 0)
            return connection;
        if (watched[1].revents || (file && access(file, F_OK) < 0))
            break;
    }
    return error_set(error, "the job never called this agent");
}

int doorway_wait(const char *name, const char *folder, struct error *error)
{
    int port = 0;

    if (!name && !(name = getenv("SLURMD_NODENAME")))
        return error_set(error, "--listen needs --name outside Slurm");
    int listener = doorway_open(&port, error);
    if (listener < 0)
        return -1;
    char *key = token_create(DOORWAY_KEY_DIGITS);
    char *file = folder ? xasprintf("%s/%s", folder, name) : NULL;
    int connection =
        announce(name, file, port, key, error) < 0 ? -1 : await_parent(listener, key, file, error);

    close(listener);
    free(file);
    free(key);
    return connection;
}
