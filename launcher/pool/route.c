#include "launcher/pool/route.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "launcher/process.h"
#include "launcher/tree/remote.h"

enum {
    CONNECT_SECONDS = 5,
    LOGIN_SECONDS = 15,
    MAX_COMPLAINT = 1 << 16
};

double route_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

json_t *route_read_address(const char *folder, struct error *error)
{
    char *path = xasprintf("%s/" POOL_ADDRESS_FILE, folder);
    struct buffer text = {0};
    json_t *address = NULL;

    if (access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR)) {
        error_set(error, "no pool is running in %s; start one with 'muster pool start'", folder);
    } else if (file_read(path, FILE_MAX_TEXT, &text, error) == 0) {
        const char *name = wire_name(address = json_loads(text.data, 0, NULL), "socket");

        /* The name may pass through a shell. */
        if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.")]) {
            error_set(error, "%s is damaged; 'muster pool start' on the pool's host renews it",
                      path);
            json_decref(address);
            address = NULL;
        }
    }
    buffer_release(&text);
    free(path);
    return address;
}

bool route_is_remote(const json_t *address)
{
    char here[HOST_NAME_MAX + 1] = "";

    gethostname(here, sizeof here - 1);
    return strcmp(wire_name(address, "host"), here) != 0;
}

int route_connect(const char *name, pid_t *server, struct error *error)
{
    return route_connect_to(name, geteuid(), CONNECT_SECONDS, server, error);
}

int route_connect_to(const char *name, uid_t owner, double seconds, pid_t *server,
                     struct error *error)
{
    long microseconds = (long)(seconds * 1e6) + 1;
    struct sockaddr_un place = {.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof place.sun_path - 1);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct ucred peer;

    if (fd < 0)
        return error_system(error, "cannot make a socket");
    memcpy(place.sun_path + 1, name, length);
    /* This bounds the wait where the server's backlog is full. */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO,
               &(struct timeval){microseconds / 1000000, microseconds % 1000000},
               sizeof(struct timeval));
    if (connect(fd, (struct sockaddr *)&place, size) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0) {
        error_system(error, "the pool takes no connection");
    } else if (peer.uid != owner) {
        error_set(error, "the pool's socket belongs to user %u, and only its owner can use a pool",
                  peer.uid);
        errno = EACCES;
    } else {
        *server = peer.pid;
        return fd;
    }
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int route_receive(struct seal *seal, int fd, struct frame_reader *reader, struct frame **frame,
                  struct error *error)
{
    for (*frame = NULL; !*frame;) {
        size_t wanted;
        char *space = frame_reader_space(reader, &wanted);
        ssize_t got = seal_read(seal, fd, space, wanted);

        if (got < 0 && errno == EAGAIN)
            return 0;
        if (got <= 0)
            return error_set(error, "the link has closed");
        if (frame_reader_advance(reader, (size_t)got, frame, error) < 0)
            return -1;
    }
    return 0;
}

int route_check_awake(pid_t server, struct error *error)
{
    char *folder = xasprintf("/proc/%d", server);
    char *status = knob_read(folder, "status");
    bool is_stopped = status && strstr(status, "\nState:\tT");

    free(status);
    free(folder);
    return is_stopped ? error_set(error,
                                  "the pool does not answer, because its process is stopped; "
                                  "'kill -CONT %d' lets it go on",
                                  server)
                      : 0;
}

bool route_is_dead(const json_t *address)
{
    int fd = route_connect(wire_name(address, "socket"), &(pid_t){0}, &(struct error){0});

    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == ECONNREFUSED && !route_is_remote(address);
}

static void make_command(const json_t *address, struct strv *argv)
{
    json_t *rsh = json_object_get(address, "rsh");
    json_t *setup = json_pack("{s:O?, s:o}", "agent", json_object_get(address, "program"), "rsh",
                              json_array_size(rsh) ? json_incref(rsh) : json_pack("[s]", "ssh"));
    json_t *target = json_pack("{s:s}", "name", wire_name(address, "host"));

    remote_command(setup, target, argv);
    free(argv->items[--argv->count]); /* the agent's subcommand */
    strv_split(argv, "pool bridge", " ");
    strv_add(argv, wire_name(address, "socket"));
    json_decref(target);
    json_decref(setup);
}

/* In a session of its own, the shell has no terminal on which to ask for a password. */
static pid_t start_shell(const json_t *address, int stream, int complaints, struct error *error)
{
    struct strv argv = {0};
    struct strv env = {0};
    pid_t pid = -1;

    make_command(address, &argv);
    strv_add_all(&env, environ);
    env_put(&env, "SSH_ASKPASS_REQUIRE=never");
    char *path = file_find_program(argv.items[0], getenv("PATH"), ".");
    if (path)
        pid = process_start(&(struct process_setting){.path = path,
                                                      .argv = argv.items,
                                                      .env = env.items,
                                                      .stdio = {stream, stream, complaints},
                                                      .new_session = true});
    if (pid < 0)
        error_system(error, "cannot run %s", argv.items[0]);
    free(path);
    strv_release(&env);
    strv_release(&argv);
    return pid;
}

/* Reads byte by byte, so that nothing behind the greeting is taken. */
static int await_greeting(int fd, struct error *error)
{
    double deadline = route_clock() + LOGIN_SECONDS;

    for (size_t matched = 0; ROUTE_GREETING[matched];) {
        int left = (int)((deadline - route_clock()) * 1000);
        int ready = left > 0 ? poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, left) : 0;
        char byte;

        if (ready == 0)
            return error_set(error, "no answer in %d s", LOGIN_SECONDS);
        if (ready < 0)
            continue;
        if (read(fd, &byte, 1) != 1)
            return error_set(error, "the remote shell has ended");
        matched = byte == ROUTE_GREETING[matched] ? matched + 1 : byte == ROUTE_GREETING[0];
    }
    return 0;
}

static void append_last_line(int complaints, struct error *error)
{
    struct buffer text = {0};
    struct strv lines = {0};

    lseek(complaints, 0, SEEK_SET);
    file_read_fd(complaints, MAX_COMPLAINT, &text);
    strv_split(&lines, text.data, "\r\n");
    if (lines.count > 0)
        error_set(error, "%s, and said: %s", error->text, lines.items[lines.count - 1]);
    strv_release(&lines);
    buffer_release(&text);
}

int route_bridge(const json_t *address, pid_t *shell, struct error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, "cannot make a socket");
    int complaints = memfd_create("complaints", MFD_CLOEXEC);
    *shell = start_shell(address, ends[1], complaints < 0 ? PROCESS_NULL : complaints, error);
    close(ends[1]);
    if (*shell < 0 || await_greeting(ends[0], error) < 0) {
        close(ends[0]);
        route_end_shell(*shell);
        append_last_line(complaints, error);
        ends[0] = error_set(error, "cannot reach the pool on %s: %s", wire_name(address, "host"),
                            error->text);
    }
    if (complaints >= 0)
        close(complaints);
    return ends[0];
}

void route_end_shell(pid_t shell)
{
    /* An event loop may have collected it, and then the number is no longer its own. */
    if (shell > 0 && waitpid(shell, NULL, WNOHANG) == 0) {
        kill(-shell, SIGKILL);
        waitpid(shell, NULL, 0);
    }
}
