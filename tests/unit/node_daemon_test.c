#include <sys/un.h>

#include "launcher/node/listener.h"
#include "launcher/pool/route.h"
#include "tests/unit/played_pool.h"

enum {
    STRANGER = 65534
};

static struct error error;

static const char *link_of(pid_t pid, const char *name)
{
    static char target[256];
    char *path = xasprintf("/proc/%d/%s", pid, name);

    memset(target, 0, sizeof target);
    ssize_t size = readlink(path, target, sizeof target - 1);
    free(path);
    return size < 0 ? "" : target;
}

static bool pass_a_descriptor(void)
{
    return dup2(STDERR_FILENO, 100) == 100;
}

static void the_daemon_stands_alone_and_describes_its_node(void **state)
{
    struct relative daemon;

    strv_add(&pool.env, "HWLOC_SYNTHETIC=pack:2 core:3 pu:1");
    strv_add(&pool.env, "MUSTER_WINDOWS=5");
    put_file("/proc", "loadavg", "1.25 1 1 1/1 1\n");
    put_file("/sys/class/infiniband/mlx5_0/ports/1", "state", "4: ACTIVE\n");
    put_file("/proc", "meminfo", "MemTotal: 1048576 kB\n");
    pool.prepare = pass_a_descriptor;
    attach();
    assert_string_equal(wire_name(json_object_get(pool.node, "hardware"), "usable"), "0-5");
    assert_string_equal(wire_name(pool.node, "relay"), pool.relay);
    assert_int_equal(wire_int(pool.node, "windows"), 5);
    assert_true(wire_int64(pool.node, "table_bytes") > 0);
    assert_json(json_object_get(pool.node, "running"), "[]");
    assert_json(expect(POOL_LOAD), "{'load': 1.25}");
    assert_true(family_inspect(pool.daemon, &daemon) && daemon.session == pool.daemon);
    assert_string_equal(link_of(pool.daemon, "cwd"), "/");
    assert_string_equal(link_of(pool.daemon, "fd/2"), "/dev/null");
    assert_string_equal(link_of(pool.daemon, "fd/100"), "");
}

static void a_failed_survey_is_explained(void **state)
{
    strv_add(&pool.env, "MUSTER_WINDOWS=many");
    start_bridge();
    assert_int_equal(await_child(pool.bridge), STATUS_ERROR);
    assert_contains(content_of("complaints"), "MUSTER_WINDOWS");
}

static void jobs_outlive_musterd_and_outcomes_are_kept_until_noted(void **state)
{
    attach();
    const char *instance = wire_name(pool.node, "instance");
    store("echo ran >>runs; echo $$ >leader; until [ -e go ]; do sleep 0.01; done; exit 3", "");
    run("1", "");
    pid_t leader = await_pid("leader");
    kill_child(pool.bridge);
    close(pool.link);
    attach();
    assert_string_equal(wire_name(pool.node, "instance"), instance);
    assert_json(json_object_get(pool.node, "running"), "[{'id': '1', 'attempt': 1}]");
    run("1", "");
    run("2", "");
    expect_end("2", STATUS_ERROR, "has not got the job's script");
    tell(POOL_NOTED, parse("{'ended': [{'id': '2', 'attempt': 1}]}"));
    detach();

    put_file("", "go", "");
    AWAIT(!lives(leader));
    for (attach(); json_array_size(json_object_get(pool.node, "running")) > 0; attach())
        detach();
    pool.ended = json_object_get(pool.node, "ended");
    assert_int_equal(json_array_size(pool.ended), 1);
    expect_end("1", 3, "");
    store("echo again >>runs", "");
    run("1", "");
    tell(POOL_NOTED, parse("{'ended': [{'id': '1', 'attempt': 1}]}"));
    tell(POOL_KILL, parse("{'id': '1', 'ask': true}"));
    assert_json(expect(POOL_KILL), "{'id': '1'}");
    detach();
    attach();
    assert_json(json_object_get(pool.node, "ended"), "[]");
    assert_string_equal(content_of("runs"), "ran");
}

static int call(void)
{
    pid_t server;
    int fd = route_connect(pool.relay, &server, &error);

    assert_true(fd >= 0);
    assert_int_equal(server, pool.daemon);
    return fd;
}

static void assert_closed(int fd)
{
    assert_null(receive_from(fd, false));
    close(fd);
}

static void a_new_link_replaces_the_old_unless_it_is_another_pools(void **state)
{
    attach();
    int old = pool.link;
    attach();
    assert_closed(old);
    int other = call();
    send_to(other, POOL_ATTACH, parse("{'pool': 'other', 'node': 'n1'}"), NULL, 0);
    assert_closed(other);
    other = call();
    file_write_fd(other, "This is no frame of Muster's.", 29);
    assert_closed(other);
    for (int type = POOL_STORE; type <= POOL_NOTED; type++)
        tell(type, NULL);
    tell(POOL_LEAVE, NULL);
    AWAIT(!lives(pool.daemon));
}

/* Returns the client's number. */
static int ask_through(int client)
{
    send_to(client, POOL_STATUS, parse("{'a': 1}"), "data", 4);
    struct frame *inner = frame_create(POOL_STATUS, 7, 0, parse("{'a': 1}"), "data", 4);
    struct frame *outer = receive_from(pool.link, false);
    int number = wire_int(frame_body(outer), "client");

    assert_int_equal(frame_type(outer), POOL_RELAYED);
    assert_int_equal(frame_data_size(outer), frame_size(inner));
    assert_memory_equal(frame_data(outer), frame_bytes(inner), frame_size(inner));
    frame_unref(outer);
    frame_unref(inner);
    return number;
}

static void commands_are_relayed(void **state)
{
    attach();
    int first = call();
    int second = call();
    int first_number = ask_through(first);
    int second_number = ask_through(second);
    char *large = xcalloc(4, 1 << 20);
    struct frame *reply = frame_create(POOL_REPLY, 0, 7, parse("{'b': 2}"), large, 4 << 20);

    assert_int_not_equal(first_number, second_number);
    assert_int_equal(ask_through(first), first_number);
    send_to(pool.link, POOL_RELAYED, parse("{'client': %d}", second_number), frame_bytes(reply),
            frame_size(reply));
    tell(POOL_RELAYED, parse("{'client': %d}", second_number));
    close(first);
    struct frame *closing = receive_from(pool.link, false);
    assert_int_equal(wire_int(frame_body(closing), "client"), first_number);
    assert_int_equal(frame_data_size(closing), 0);
    assert_json(expect_from(second, POOL_REPLY), "{'b': 2}");
    assert_closed(second);
    frame_unref(closing);
    frame_unref(reply);
    free(large);
}

static void commands_are_closed_while_musterd_is_away(void **state)
{
    attach();
    int client = call();
    ask_through(client);
    detach();
    assert_closed(client);
    send_to(client = call(), POOL_STATUS, NULL, NULL, 0);
    assert_closed(client);
}

static void another_user_is_not_served(void **state)
{
    struct sockaddr_un address = {AF_UNIX};
    size_t length = strlen(pool.relay);

    if (geteuid() != 0)
        skip();
    attach();
    memcpy(address.sun_path + 1, pool.relay, length);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    pid_t stranger = fork_child();
    if (stranger == 0)
        _exit(setuid(STRANGER) < 0 ||
              connect(fd, (struct sockaddr *)&address,
                      (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) < 0);
    assert_int_equal(await_child(stranger), 0);
    send_to(fd, POOL_ATTACH, parse("{'pool': '%s', 'node': 'n1'}", pool.id), NULL, 0);
    assert_closed(fd);
}

static void another_users_socket_is_not_trusted(void **state)
{
    if (geteuid() != 0 || seteuid(STRANGER) < 0)
        skip();
    int listener = listener_open(pool.relay, &error);
    assert_int_equal(seteuid(0), 0);
    start_bridge();
    assert_int_equal(await_child(pool.bridge), STATUS_ERROR);
    assert_contains(content_of("complaints"), "belongs to user 65534");
    close(listener);
}

static void start_stubborn_job(void)
{
    attach();
    store("dirname $0 >folder; echo $PPID >runner\n" LEAVE_STRAY STAY, "");
    run("1", "'grace': 0.05, 'grant': {'memory': 1073741824}");
    await_pid("leader");
}

static void assert_nothing_is_left_of_it(void)
{
    assert_false(lives(await_pid("leader")));
    assert_false(lives(await_pid("stray")));
    assert_int_equal(access(content_of("folder"), F_OK), -1);
}

static void a_killed_daemon_leaves_nothing(void **state)
{
    start_stubborn_job();
    const char *instance = wire_name(pool.node, "instance");
    kill(pool.daemon, SIGKILL);
    assert_closed(pool.link);
    AWAIT(is_childless());
    assert_nothing_is_left_of_it();
    attach();
    assert_string_not_equal(wire_name(pool.node, "instance"), instance);
}

static void a_killed_runner_fails_its_own_job_alone(void **state)
{
    start_stubborn_job();
    store("echo $$ >other; until [ -e go ]; do sleep 0.01; done", "");
    run("2", "");
    await_pid("other");
    kill(await_pid("runner"), SIGKILL);
    json_t *outcome = expect_end("1", STATUS_SIGNAL + SIGKILL, "SIGKILL");
    assert_true(json_is_null(json_object_get(outcome, "user_seconds")));
    assert_nothing_is_left_of_it();
    put_file("", "go", "");
    expect_end("2", 0, "");
}

static void leaving_ends_the_jobs(void **state)
{
    start_stubborn_job();
    tell(POOL_LEAVE, NULL);
    expect_end("1", STATUS_SIGNAL + SIGTERM, "cancelled");
    assert_null(receive_from(pool.link, false));
    assert_nothing_is_left_of_it();
    AWAIT(is_childless());
}

static void a_terminated_daemon_looks_like_a_lost_node(void **state)
{
    start_stubborn_job();
    kill(pool.daemon, SIGTERM);
    assert_null(receive_from(pool.link, false));
    assert_nothing_is_left_of_it();
}

static void without_musterd_it_leaves_once_it_holds_nothing(void **state)
{
    pool.patience = "0.5";
    attach();
    run("1", "");
    expect_end("1", STATUS_ERROR, "script");
    detach();
    usleep(900000);
    assert_true(lives(pool.daemon));
    attach();
    tell(POOL_NOTED, parse("{'ended': [{'id': '1', 'attempt': 1}]}"));
    tell(POOL_KILL, parse("{'id': '1', 'ask': true}"));
    expect(POOL_KILL);
    detach();
    AWAIT(is_childless());
}

static json_t *ask_for_door(const char *id, const char *command)
{
    tell(POOL_DOOR, parse("{'id': '%s', 'ask': 4, 'command': '%s', 'grant': {'cpus': '%s'}}", id,
                          command, pool.cpu));
    json_t *answer = expect(POOL_DOOR);
    assert_int_equal(wire_int(answer, "ask"), 4);
    return answer;
}

/* Returns the command's process, which is the only one below a runner that is not `other`. */
static struct relative open_door(const char *id, pid_t other)
{
    struct relative found = {0};
    size_t count;

    assert_contains(wire_name(ask_for_door(id, "agent"), "line"), ANNOUNCEMENT_MARK "n1 ");
    struct relative *family = family_list(NULL, NULL, &count);
    for (size_t i = 0; i < count; i++)
        if (family[i].pid != pool.bridge && family[i].pid != pool.daemon &&
            family[i].parent != pool.daemon && family[i].pid != other)
            found = family[i];
    free(family);
    assert_true(found.pid > 0);
    return found;
}

static void a_door_opens_within_its_grant(void **state)
{
    struct buffer env = {0};
    cpu_set_t cpus;

    attach();
    pid_t door = open_door("5", 0).pid;
    char *path = xasprintf("/proc/%d/environ", door);
    char *wanted = xasprintf("MUSTER_GRANT={\"cpus\":\"%s\"}", pool.cpu);
    assert_int_equal(file_read(path, SIZE_MAX, &env, &error), 0);
    assert_non_null(memmem(env.data, env.size, wanted, strlen(wanted) + 1));
    assert_non_null(memmem(env.data, env.size, pool.relay, strlen(pool.relay) + 1));
    assert_int_equal(sched_getaffinity(door, sizeof cpus, &cpus), 0);
    assert_true(CPU_COUNT(&cpus) == 1 && CPU_ISSET(strtol(pool.cpu, NULL, 10), &cpus));
    buffer_release(&env);
    free(wanted);
    free(path);

    assert_contains(wire_name(ask_for_door("6", "run"), "error"), "'run' is not a command");
    expect_end("6", STATUS_ERROR, "not a command");
}

static void a_step_ends_with_its_last_door(void **state)
{
    attach();
    struct relative first = open_door("5.0", 0);
    struct relative second = open_door("5.0", first.pid);
    detach();
    attach();
    assert_json(json_object_get(pool.node, "running"), "[{'id': '5.0', 'attempt': 0}]");
    kill(first.parent, SIGKILL);
    AWAIT(!lives(first.pid));
    tell(POOL_KILL, parse("{'id': '5', 'signal': 'SIGTERM'}"));
    tell(POOL_KILL, parse("{'id': '5.', 'ask': true}"));
    expect(POOL_KILL);
    assert_true(lives(second.pid));
    tell(POOL_KILL, parse("{'id': '5', 'ask': true}"));
    json_t *ended = json_object_get(expect(POOL_ENDED), "ended");
    assert_false(lives(second.pid));
    assert_int_equal(json_array_size(ended), 1);
    assert_true(json_is_integer(json_object_get(json_array_get(ended, 0), "attempt")));
    assert_int_equal(wire_int(json_array_get(ended, 0), "attempt"), 0);
    assert_json(expect(POOL_KILL), "{'id': '5'}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOL_TEST(the_daemon_stands_alone_and_describes_its_node),
        POOL_TEST(a_failed_survey_is_explained),
        POOL_TEST(jobs_outlive_musterd_and_outcomes_are_kept_until_noted),
        POOL_TEST(a_new_link_replaces_the_old_unless_it_is_another_pools),
        POOL_TEST(commands_are_relayed),
        POOL_TEST(commands_are_closed_while_musterd_is_away),
        POOL_TEST(another_user_is_not_served),
        POOL_TEST(another_users_socket_is_not_trusted),
        POOL_TEST(a_killed_daemon_leaves_nothing),
        POOL_TEST(a_killed_runner_fails_its_own_job_alone),
        POOL_TEST(leaving_ends_the_jobs),
        POOL_TEST(a_terminated_daemon_looks_like_a_lost_node),
        POOL_TEST(without_musterd_it_leaves_once_it_holds_nothing),
        POOL_TEST(a_door_opens_within_its_grant),
        POOL_TEST(a_step_ends_with_its_last_door),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
