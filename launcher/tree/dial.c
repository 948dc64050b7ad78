#include "launcher/tree/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/protocol.h"
#include "launcher/tree/helper.h"
#include "launcher/tree/knock.h"
#include "launcher/tree/remote.h"

enum {
    MAX_NOISE_LINE = 4096
};

struct dial {
    struct ev_loop *loop;
    struct dial_owner owner;
    double timeout;
    struct helper *shell;
    char *key; /* these three are for TCP */
    struct knock knock;
    struct seal *seal; /* from the answer to the greeting */
    bool connected;
    ev_io readable;
    ev_io writable;
    struct buffer line;   /* what the other side has written since its last newline */
    struct buffer unsent; /* the knock, or a copy of the agent */
    size_t sent;
    ev_timer late;
    ev_timer deadline;
    struct error why; /* it fails when the deadline comes */
};

static void stop_watching(struct dial *dial)
{
    ev_io_stop(dial->loop, &dial->readable);
    ev_io_stop(dial->loop, &dial->writable);
    ev_timer_stop(dial->loop, &dial->late);
    ev_timer_stop(dial->loop, &dial->deadline);
    buffer_release(&dial->line);
    buffer_release(&dial->unsent);
}

static void fail_after(struct dial *dial, double seconds)
{
    stop_watching(dial);
    ev_timer_set(&dial->deadline, seconds, 0);
    ev_timer_start(dial->loop, &dial->deadline);
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct dial *dial = watcher->data;
    char *words = dial_explain(dial);
    struct error why = dial->why;

    stop_watching(dial);
    if (!*why.text && dial->shell && !dial_pid(dial))
        error_set(&why, "%s", words);
    else if (!*why.text)
        error_set(&why, "no agent answered within %g s%s%s", dial->timeout, *words ? ": " : "",
                  words);
    free(words);
    dial->owner.failed(dial->owner.context, why.text);
}

static void on_late(struct ev_loop *loop, ev_timer *watcher, int events)
{
    const struct dial *dial = watcher->data;

    dial->owner.late(dial->owner.context);
}

static void on_shell_ended(void *context)
{
    struct dial *dial = context;

    if (dial->connected) {
        dial->owner.shell_ended(dial->owner.context);
        return;
    }
    /* What it wrote last may still be the greeting of another version. */
    ev_timer_stop(dial->loop, &dial->deadline);
    ev_timer_set(&dial->deadline, ev_is_active(&dial->readable) ? 0.1 : 0, 0);
    ev_timer_start(dial->loop, &dial->deadline);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct dial *dial = watcher->data;
    ssize_t written =
        write(watcher->fd, dial->unsent.data + dial->sent, dial->unsent.size - dial->sent);

    if (written < 0 && errno != EAGAIN && !dial->shell) {
        error_system(&dial->why, "cannot connect to its agent");
        fail_after(dial, 0);
    } else if (written < 0 ? errno != EAGAIN
                           : (dial->sent += (size_t)written) == dial->unsent.size) {
        ev_io_stop(loop, watcher);
    }
}

static int queue_agent_copy(struct dial *dial)
{
    struct strv paths = {0};
    int result = 0;

    remote_payload(&paths);
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        result = file_read(paths.items[i], SIZE_MAX, &dial->unsent, &dial->why);
    strv_release(&paths);
    ev_io_start(dial->loop, &dial->writable);
    return result;
}

/* Returns whether to go on reading. */
static bool take_line(struct dial *dial, const char *line, size_t length)
{
    const char *greeting = memmem(line, length, GREETING_MARK, strlen(GREETING_MARK));
    const char *end = line + length;

    if (greeting && (size_t)(end - greeting) == strlen(GREETING) &&
        memcmp(greeting, GREETING, strlen(GREETING)) == 0) {
        stop_watching(dial);
        dial->connected = true;
        if (dial->seal)
            seal_attach(dial->readable.fd, dial->seal);
        dial->seal = NULL;
        dial->owner.connected(dial->owner.context, dial->readable.fd, dial->writable.fd);
        return false;
    }
    if (greeting) {
        const char *version = greeting + strlen(GREETING_MARK);

        if (end[-2] == '\r')
            error_set(&dial->why,
                      "the remote shell gave the agent a terminal, which garbles its messages");
        else
            error_set(&dial->why,
                      "it has Muster %.*s, but this is Muster " PACKAGE_VERSION
                      "; all nodes need the same version",
                      (int)(end - 1 - version), version);
    } else if (dial->unsent.size > 0 ||
               !memmem(line, length, REMOTE_REQUEST_MARK, strlen(REMOTE_REQUEST_MARK)) ||
               queue_agent_copy(dial) == 0) {
        return true;
    }
    fail_after(dial, 0);
    return false;
}

/* Returns whether the other side has proved to be the agent. */
static bool take_answer(struct dial *dial)
{
    struct knock answer;

    if (dial->line.size < sizeof answer)
        return false;
    memcpy(&answer, dial->line.data, sizeof answer);
    buffer_drop(&dial->line, sizeof answer);
    if ((dial->seal = knock_check(dial->key, &dial->knock, &answer)))
        return true;
    error_set(&dial->why, "what answers on its agent's port does not know the key");
    fail_after(dial, 0);
    return false;
}

/* An agent is quiet after its greeting until it is spoken to, so no frame is read here. */
static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct dial *dial = watcher->data;
    ssize_t got = read(watcher->fd, buffer_reserve(&dial->line, MAX_NOISE_LINE), MAX_NOISE_LINE);

    if (got < 0 && errno == EAGAIN)
        return;
    if (got <= 0 && dial->shell) {
        fail_after(dial, dial_pid(dial) ? 1 : 0); /* it is about to end, and say why */
        return;
    }
    if (got <= 0) {
        errno = got ? errno : ECONNRESET;
        error_system(&dial->why, "cannot connect to its agent");
        fail_after(dial, 0);
        return;
    }
    buffer_commit(&dial->line, (size_t)got);
    if (dial->key && !dial->seal && !take_answer(dial))
        return;
    size_t taken = 0;
    for (char *end; (end = memchr(dial->line.data + taken, '\n', dial->line.size - taken));) {
        size_t length = (size_t)(end + 1 - dial->line.data) - taken;

        if (!take_line(dial, dial->line.data + taken, length))
            return;
        taken += length;
    }
    buffer_drop(&dial->line, dial->line.size - taken > MAX_NOISE_LINE
                                 ? dial->line.size - MAX_NOISE_LINE
                                 : taken);
}

static int connect_to(const json_t *target, struct error *error)
{
    struct addrinfo *found;
    int problem = getaddrinfo(
        wire_name(target, "address"), wire_name(target, "port"),
        &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found);

    if (problem)
        return error_set(error, "cannot look up %s: %s", wire_name(target, "address"),
                         error_of_lookup(problem));
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        (connect(fd, found->ai_addr, found->ai_addrlen) < 0 && errno != EINPROGRESS)) {
        error_system(error, "cannot connect to its agent");
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

struct dial *dial_start(struct ev_loop *loop, const json_t *setup, const json_t *target,
                        struct dial_owner owner)
{
    struct dial *dial = xmalloc(sizeof *dial);
    struct strv argv = {0};
    int in = -1;
    int out = -1;

    *dial = (struct dial){loop, owner, wire_real(setup, "timeout")};
    if (json_object_get(target, "port")) {
        in = out = connect_to(target, &dial->why);
        dial->key = wire_text(target, "key");
        dial->knock = knock_make(dial->key);
        buffer_append(&dial->unsent, &dial->knock, sizeof dial->knock);
    } else {
        remote_command(setup, target, &argv);
        dial->shell =
            helper_start(loop, &argv, NULL, false, &in, &out, on_shell_ended, dial, &dial->why);
        strv_release(&argv);
    }
    ev_io_init(&dial->readable, on_readable, in, EV_READ);
    ev_io_init(&dial->writable, on_writable, out, EV_WRITE);
    ev_timer_init(&dial->late, on_late, LATE_AFTER / 2, 0);
    ev_timer_init(&dial->deadline, on_deadline, in < 0 ? 0 : dial->timeout, 0);
    dial->readable.data = dial->writable.data = dial->late.data = dial->deadline.data = dial;
    ev_timer_start(loop, &dial->deadline);
    ev_timer_start(loop, &dial->late);
    if (in >= 0)
        ev_io_start(loop, &dial->readable);
    if (in >= 0 && dial->unsent.size > 0)
        ev_io_start(loop, &dial->writable);
    return dial;
}

void dial_destroy(struct dial *dial)
{
    if (!dial)
        return;
    stop_watching(dial);
    if (!dial->connected && dial->readable.fd >= 0)
        close(dial->readable.fd);
    if (!dial->connected && dial->writable.fd != dial->readable.fd)
        close(dial->writable.fd);
    helper_destroy(dial->shell);
    seal_destroy(dial->seal);
    free(dial->key);
    free(dial);
}

pid_t dial_pid(const struct dial *dial)
{
    return dial->shell ? helper_pid(dial->shell) : 0;
}

char *dial_explain(struct dial *dial)
{
    return dial->shell ? helper_explain(dial->shell) : xstrdup("");
}

char *dial_explain_loss(struct dial *dial, const char *why)
{
    char *words = dial_explain(dial);
    char *whole = xasprintf(*words ? "%s (%s)" : "%s%s", why, words);

    free(words);
    return whole;
}
