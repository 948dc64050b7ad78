/* musterd's side of a link to a real node daemon, which serves the node "n1".
 * The test is a subreaper, so whatever the daemon starts stays in its family. */
#pragma once

#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/frame.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/agent/family.h"
#include "launcher/pool/protocol.h"
#include "launcher/process.h"
#include "launcher/protocol.h"
#include "tests/unit/children.h"
#include "tests/unit/fake_sys.h"

/* A script's line that leaves a process with no ties, whose pid is then in the file "stray". */
#define LEAVE_STRAY                                                                                \
    "(setsid sh -c 'trap \"\" TERM; echo $$ >stray; exec sleep 100' &)\n"                          \
    "until [ -s stray ]; do sleep 0.01; done\n"
#define STAY "echo $$ >leader; exec sleep 100\n"

/* The current directory is the test's own, and so is the jobs'. */
static struct played {
    char *muster;
    char *id;
    char *relay;
    char *folder;
    const char *patience;
    struct strv env;       /* the daemon's, besides the test's */
    bool (*prepare)(void); /* runs in a bridge before its exec */
    int link;
    pid_t bridge;
    pid_t daemon;
    json_t *node;
    json_t *kept; /* all that was received: it lasts as long as the test */
    json_t *ended;
    char cpu[16]; /* the last one that the test may use */
} pool;

static inline json_t *keep(json_t *value)
{
    json_array_append_new(pool.kept, value);
    return value;
}

/* JSON with single quotes, as a new reference. */
PRINTF_LIKE(1, 2) static inline json_t *parse(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *value = json_loads(text, 0, NULL);
    assert_non_null(value);
    free(text);
    return value;
}

static inline void assert_json(const json_t *value, const char *expected)
{
    if (!json_equal(value, keep(parse("%s", expected))))
        fail_msg("%s is not %s", json_dumps(value, JSON_ENCODE_ANY), expected);
}

static inline void send_to(int fd, int type, json_t *body, const void *data, size_t size)
{
    struct frame *frame = frame_create(type, 7, 0, body, data, size);

    file_write_fd(fd, frame_bytes(frame), frame_size(frame));
    frame_unref(frame);
}

static inline void tell(int type, json_t *body)
{
    send_to(pool.link, type, body, NULL, 0);
}

static inline ssize_t read_soon(int fd, char *space, size_t size)
{
    assert_int_equal(poll(&(struct pollfd){fd, POLLIN}, 1, PATIENCE_SECONDS * 1000), 1);
    return read(fd, space, size);
}

/* The next that is no POOL_LOAD, unless that is wanted; NULL at a close. */
static inline struct frame *receive_from(int fd, bool wants_load)
{
    struct frame_reader reader = {0};
    struct frame *frame = NULL;

    for (double began = seconds_on(CLOCK_MONOTONIC);
         !frame || (frame_type(frame) == POOL_LOAD && !wants_load);) {
        size_t wanted;
        char *space = frame_reader_space(&reader, &wanted);
        ssize_t got = read_soon(fd, space, wanted);

        frame_unref(frame);
        if (got <= 0) {
            frame_reader_release(&reader);
            return NULL;
        }
        assert_true(seconds_on(CLOCK_MONOTONIC) - began < PATIENCE_SECONDS);
        assert_int_equal(frame_reader_advance(&reader, (size_t)got, &frame, &(struct error){0}), 0);
    }
    return frame;
}

static inline json_t *expect_from(int fd, int type)
{
    struct frame *frame = receive_from(fd, type == POOL_LOAD);

    assert_non_null(frame);
    assert_int_equal(frame_type(frame), type);
    json_t *body = keep(json_incref(frame_body(frame)));
    frame_unref(frame);
    return body;
}

static inline json_t *expect(int type)
{
    return expect_from(pool.link, type);
}

/* Its stderr goes to the file "complaints". */
static inline void start_bridge(void)
{
    char greeting[sizeof GREETING] = "";
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    if ((pool.bridge = fork_child()) == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        dup2(open("complaints", O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
        for (size_t i = 0; i < pool.env.count; i++)
            putenv(pool.env.items[i]);
        if (!pool.prepare || pool.prepare())
            execl(pool.muster, "muster", "node", "--pool", pool.id, "--name", "n1", "--patience",
                  pool.patience, NULL);
        _exit(1);
    }
    close(ends[1]);
    pool.link = ends[0];
    if (read_soon(pool.link, greeting, strlen(GREETING)) == 0 && pool.prepare)
        skip();
    assert_string_equal(greeting, GREETING);
}

static inline void attach(void)
{
    start_bridge();
    tell(POOL_ATTACH, parse("{'pool': '%s', 'node': 'n1'}", pool.id));
    pool.node = expect(POOL_NODE);
    pool.daemon = wire_int(pool.node, "pid");
}

/* As when musterd is killed. */
static inline void detach(void)
{
    close(pool.link);
    pool.link = -1;
    assert_int_equal(await_child(pool.bridge), 0);
}

/* `more` is members of SCRIPT. The key is "k". */
static inline void store(const char *text, const char *more)
{
    json_t *script = parse("{'env': ['PATH=/usr/bin:/bin'], 'directory': '%s', 'umask': 18, "
                           "'output': 'out'}",
                           pool.folder);

    json_object_update_new(script, parse("{%s}", more));
    send_to(pool.link, POOL_STORE, json_pack("{ss so}", "key", "k", "script", script), text,
            strlen(text));
}

/* `more` is members of POOL_RUN. */
static inline void run(const char *id, const char *more)
{
    json_t *order = parse("{'id': '%s', 'attempt': 1, 'key': 'k', 'name': 'trial', "
                          "'grant': {'cpus': '%s'}}",
                          id, pool.cpu);
    json_t *changes = keep(parse("{%s}", more));

    json_object_update_recursive(order, changes);
    tell(POOL_RUN, order);
}

/* The outcome of the next to end, which must be this one. */
static inline json_t *expect_end(const char *id, int status, const char *reason)
{
    if (json_array_size(pool.ended) == 0)
        pool.ended = json_object_get(expect(POOL_ENDED), "ended");
    json_t *entry = keep(json_incref(json_array_get(pool.ended, 0)));
    json_t *outcome = json_object_get(entry, "outcome");

    json_array_remove(pool.ended, 0);
    assert_string_equal(wire_name(entry, "id"), id);
    if (*reason)
        assert_contains(wire_name(outcome, "reason"), reason);
    else
        assert_string_equal(wire_name(outcome, "reason"), "");
    assert_int_equal(wire_int(outcome, "exit_status"), status);
    return outcome;
}

/* Without trailing space; "" when there is no such file. It lasts as long as the test. */
static inline const char *content_of(const char *name)
{
    char *text = knob_read(pool.folder, name);
    json_t *value = keep(json_string_nocheck(text ? text : ""));

    free(text);
    return json_string_value(value);
}

static inline pid_t await_pid(const char *name)
{
    AWAIT(knob_number(pool.folder, name) > 0);
    return (pid_t)knob_number(pool.folder, name);
}

static inline bool lives(pid_t pid)
{
    return family_inspect(pid, &(struct relative){0});
}

static inline bool is_childless(void)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    return !family_exists();
}

static inline int set_up_pool(void **state)
{
    char *own = process_own_path();
    cpu_set_t cpus;

    if (make_sysroot(state) < 0 || sched_getaffinity(0, sizeof cpus, &cpus) < 0)
        abort();
    pool = (struct played){xasprintf("%s/../../muster", dirname(own)),
                           token_create(12),
                           .folder = file_system_path("%s", ""),
                           .patience = "60",
                           .link = -1,
                           .kept = json_array()};
    pool.relay = xasprintf("muster-node-%s-n1", pool.id);
    strv_addf(&pool.env, "TMPDIR=%s", pool.folder);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus))
            snprintf(pool.cpu, sizeof pool.cpu, "%d", cpu);
    free(own);
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return chdir(pool.folder);
}

static inline int tear_down_pool(void **state)
{
    struct relative daemon;

    close(pool.link);
    if (pool.daemon && family_inspect(pool.daemon, &daemon) && daemon.session == pool.daemon)
        kill(pool.daemon, SIGTERM);
    for (int i = 0; i < 20000 && !is_childless(); i++)
        usleep(1000);
    bool is_clean = is_childless();
    family_sweep();
    strv_release(&pool.env);
    json_decref(pool.kept);
    free(pool.relay);
    free(pool.folder);
    free(pool.id);
    free(pool.muster);
    return remove_sysroot(state) == 0 && is_clean ? 0 : -1;
}

#define POOL_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_pool, tear_down_pool)
