#include <pwd.h>
#include <sys/mount.h>

#include "base/env.h"
#include "base/size.h"
#include "launcher/node/grant.h"
#include "tests/unit/played_pool.h"

#define HOARD "x=$(head -c 40000000 /dev/zero | tr '\\0' x)\n"
#define POLICY "/sys/devices/system/cpu/cpu1/cpufreq"
#define ZONE "/sys/class/powercap/intel-rapl:0"

static void a_script_runs_as_it_was_submitted(void **state)
{
    attach();
    store("echo \"$1|$2|$A|$B|$MUSTER_ALLOCATION|${MUSTER_SYSROOT-none}\"; cat\n"
          "umask; ulimit -s; ulimit -c; [ $(ulimit -l) = $(ulimit -Hl) ] && echo raised >&2\n"
          "grep '^Sig[BI]' /proc/self/status | cut -f 2 | sort -u; ls /proc/self/fd | wc -l\n"
          "stat -c %a ${0%/*} out; echo $MUSTER_POOL_RELAY >relay\n"
          "sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status >cpus; exit 9",
          "'argv': ['a b', ''], 'env': ['A=1', 'B=1'], 'umask': 23, 'stack_limit': 4194304");
    run("3", "'env': ['B=2']");
    json_t *outcome = expect_end("3", 9, "");
    assert_string_equal(content_of("out"),
                        "a b||1|2|3|none\n0027\n4096\n0\nraised\n0000000000000000\n4\n700\n640");
    assert_string_equal(content_of("relay"), pool.relay);
    assert_string_equal(content_of("cpus"), pool.cpu);
    assert_true(wire_real(outcome, "start_time") < wire_real(outcome, "end_time"));
    assert_true(wire_int64(outcome, "peak_memory_bytes") > 0);
    assert_true(json_is_null(json_object_get(outcome, "frequency_khz")));
    assert_true(json_is_null(json_object_get(outcome, "energy_joules")));
}

static void the_first_line_names_the_interpreter(void **state)
{
    attach();
    store("#! /bin/sh  -e \r\nfalse\nexit 0", "");
    run("1", "");
    expect_end("1", 1, "");
    store("#!/no/such/shell\n", "");
    run("2", "");
    expect_end("2", STATUS_NOT_FOUND, "/no/such/shell");
    assert_contains(content_of("out"), "/no/such/shell");
    store("", "");
    run("3", "");
    expect_end("3", 0, "");
    store("rm -f $0; kill -SEGV $$", "");
    run("4", "");
    expect_end("4", STATUS_SIGNAL + SIGSEGV, "");
    run("5", "");
    expect_end("5", STATUS_SIGNAL + SIGSEGV, "");
    tell(POOL_FORGET, parse("{'key': 'k'}"));
    run("6", "");
    expect_end("6", STATUS_ERROR, "script");
}

static bool mount_noexec(void)
{
    return unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tmpfs", "/dev/shm", "tmpfs", MS_NOEXEC, NULL) == 0;
}

static void a_script_can_run_itself_where_shared_memory_is_noexec(void **state)
{
    pool.prepare = mount_noexec;
    attach();
    store("#!/bin/sh\n[ \"$1\" ] || exec $0 again\necho $0", "");
    run("1", "");
    expect_end("1", 0, "");
    assert_contains(content_of("out"), pool.folder);
    tell(POOL_LEAVE, NULL);
    AWAIT(is_childless());
    assert_int_equal(access(content_of("out"), F_OK), -1);
}

static void output_goes_where_the_patterns_say(void **state)
{
    const struct passwd *user = getpwuid(geteuid());

    if (!user)
        skip();
    attach();
    put_file("", "12_3.trial", "older\n");
    store("echo out; echo err >&2", "'output': '%j.%x', 'error': '%A-%a-%N-%%-%u'");
    run("12_3", "");
    expect_end("12_3", 0, "");
    run("12_3", "'attempt': 2");
    expect_end("12_3", 0, "");
    assert_string_equal(content_of("12_3.trial"), "out\nout");
    assert_string_equal(
        content_of(json_string_value(keep(json_sprintf("12-3-n1-%%-%s", user->pw_name)))),
        "err\nerr");
}

static void what_keeps_a_job_from_starting_is_its_reason(void **state)
{
    const char *const cases[][3] = {
        {"'output': 'no/out'", "", "no/out: No such file"},
        {"'error': '/'", "", "cannot write /"},
        {"'output': '%q'", "", "not a field"},
        {"'directory': '/no/where'", "", "cannot enter the directory /no/where"},
        {"'frequency': 'fast'", "", "'fast' is not a frequency"},
        {"", "'grant': {'cpus': '8000'}", "cannot bind to CPUs 8000"},
        {"", "'grant': {'cpus': ''}", "the grant's CPUs"},
    };

    attach();
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const char id[] = {(char)('1' + i), '\0'};

        store("touch ran", cases[i][0]);
        run(id, cases[i][1]);
        expect_end(id, STATUS_ERROR, cases[i][2]);
    }
    assert_int_equal(access("ran", F_OK), -1);
}

static void a_job_sees_only_its_devices(void **state)
{
    const char *source = getenv("MUSTER_SOURCE");

    if (!source)
        skip();
    strv_addf(&pool.env, "HWLOC_XMLFILE=%s/tests/topologies/gpus.xml", source);
    strv_add(&pool.env, "CUDA_VISIBLE_DEVICES=1,2,3");
    attach();
    store("echo \"<${CUDA_VISIBLE_DEVICES-unset}>\"", "'env': ['CUDA_VISIBLE_DEVICES=0']");
    run("1", "'grant': {'cpus': '7', 'devices': ['cuda1', 'cuda3']}");
    expect_end("1", 0, "");
    assert_string_equal(content_of("out"), "<1,3>");
    run("2", "");
    expect_end("2", 0, "");
    assert_string_equal(content_of("out"), "<>");
}

static void each_runtime_has_its_variables(void **state)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    struct devices devices = {0};
    struct strv env = {0};

    for (int i = 0; i < 2; i++)
        devices_add_gpu(&devices, (struct device){.runtime = DEVICE_ROCM, .cpus = cpus});
    devices_add_gpu(&devices, (struct device){.runtime = DEVICE_LEVEL_ZERO, .cpus = cpus});
    devices_add(&devices, &(struct device){DEVICE_MIC, DEVICE_OFFLOAD, "mic0", "0", .cpus = cpus});
    env_put(&env, "HIP_VISIBLE_DEVICES=5");
    grant_export_devices(keep(parse("{'devices': ['rsmi1', 'mic0']}")), &devices, &env);
    assert_made(strv_join(&env, " "),
                "HIP_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=1 ZE_AFFINITY_MASK=-1 "
                "ZE_ENABLE_PCI_ID_DEVICE_ORDER=1 ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE "
                "OFFLOAD_DEVICES=0");
    strv_release(&env);
    devices_release(&devices);
    hwloc_bitmap_free(cpus);
}

/* The stray stops only when it has used a fifth of a second. */
static void strays_are_counted_and_killed(void **state)
{
    attach();
    put_file("", "hog",
             HOARD "until set -- $(cat /proc/$$/stat); [ $((${14} + ${15})) -ge 20 ]; do\n"
                   "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; done\n"
                   "echo $$ >stray; kill -STOP $$");
    store("(setsid sh hog &); until [ -s stray ]; do sleep 0.1; done", "");
    run("1", "");
    json_t *outcome = expect_end("1", 0, "");
    assert_false(lives(await_pid("stray")));
    assert_true(wire_real(outcome, "user_seconds") + wire_real(outcome, "system_seconds") >= 0.2);
    assert_true(wire_int64(outcome, "peak_memory_bytes") > 35 * SIZE_MIB);
    store("", "");
    run("2", "");
    outcome = expect_end("2", 0, "");
    assert_true(wire_real(outcome, "user_seconds") + wire_real(outcome, "system_seconds") < 0.1);
}

static void the_memory_limit_ends_the_whole_job(void **state)
{
    attach();
    store(LEAVE_STRAY HOARD "while :; do sleep 1; done", "");
    run("1", "'grant': {'memory': 16777216}");
    expect_end("1", STATUS_SIGNAL + SIGKILL, "memory");
    assert_false(lives(await_pid("stray")));
    assert_contains(content_of("out"), "16 MiB");
}

static void a_warning_comes_before_the_time_limit(void **state)
{
    attach();
    store("sleep 100", "");
    run("1", "'time_limit': 100.05, 'signal': 'SIGUSR1', 'signal_lead': 100");
    expect_end("1", STATUS_SIGNAL + SIGUSR1, "");
    run("2", "'time_limit': 0.2, 'grace': 0.1");
    json_t *outcome = expect_end("2", STATUS_TIME_LIMIT, "timeout");
    assert_true(wire_real(outcome, "end_time") - wire_real(outcome, "start_time") >= 0.2);
    assert_contains(content_of("out"), "time limit");
}

static void all_of_a_cancelled_job_gets_the_grace(void **state)
{
    attach();
    store("setsid sh -c 'trap \"sleep 0.1; echo saved; exit\" TERM; echo $$ >leader\n"
          "while :; do sleep 0.01; done' 2>/dev/null & wait",
          "");
    run("1", "'grace': 100");
    await_pid("leader");
    tell(POOL_KILL, parse("{'id': '1'}"));
    expect_end("1", STATUS_SIGNAL + SIGTERM, "cancelled");
    assert_string_equal(content_of("out"), "saved");

    store("trap '' TERM\n" LEAVE_STRAY "sleep 100", "");
    run("2", "'grace': 0.1");
    pid_t stray = await_pid("stray");
    tell(POOL_KILL, parse("{'id': '2'}"));
    expect_end("2", STATUS_SIGNAL + SIGKILL, "cancelled");
    assert_false(lives(stray));
}

static void a_signal_reaches_only_the_named_job(void **state)
{
    attach();
    store("trap 'exit 5' USR2; echo $$ >$MUSTER_ALLOCATION; while :; do sleep 0.01; done", "");
    run("1", "");
    run("12", "");
    await_pid("1");
    pid_t other = await_pid("12");
    tell(POOL_KILL, parse("{'id': '1', 'signal': 'USR2'}"));
    expect_end("1", 5, "");
    assert_true(lives(other));
}

static void frequency_is_set_and_energy_counted(void **state)
{
    strv_add(&pool.env, "HWLOC_SYNTHETIC=core:2 pu:1");
    put_file(POLICY, "affected_cpus", "1\n");
    put_file(POLICY, "scaling_available_frequencies", "2400000 1200000\n");
    put_file(POLICY, "scaling_available_governors", "ondemand powersave\n");
    put_file(POLICY, "scaling_governor", "ondemand\n");
    put_file(POLICY, "scaling_min_freq", "1200000\n");
    put_file(POLICY, "scaling_max_freq", "2400000\n");
    put_file(POLICY, "scaling_cur_freq", "1200000\n");
    put_file(ZONE, "name", "package-0\n");
    put_file(ZONE, "max_energy_range_uj", "262143328850\n");
    put_file(ZONE, "energy_uj", "1000000\n");
    attach();
    for (int i = 0; i < 2; i++) {
        store("read used <." ZONE "/energy_uj; echo $((used + 2000000)) >." ZONE "/energy_uj\n"
              "cat ." POLICY "/scaling_governor",
              i ? "" : "'frequency': 'powersave'");
        run(i ? "2" : "1", "'grant': {'cpus': '1'}");
        json_t *outcome = expect_end(i ? "2" : "1", 0, "");
        assert_string_equal(content_of("out"), i ? "ondemand" : "powersave");
        assert_int_equal(wire_int(outcome, "frequency_khz"), 1200000);
        assert_true(wire_real(outcome, "energy_joules") == 2);
    }
}

static void one_runner_serves_an_array_and_then_goes(void **state)
{
    attach();
    store("echo $PPID >>runners; echo ${0%/*} >folder", "");
    for (int i = 0; i < 50; i++) {
        const char *id = json_string_value(keep(json_sprintf("1_%d", i)));

        run(id, "");
        expect_end(id, 0, "");
    }
    const char *runners = content_of("runners");
    pid_t runner = (pid_t)strtol(runners, NULL, 10);
    assert_int_equal(strtol(strrchr(runners, '\n'), NULL, 10), runner);
    AWAIT(!lives(runner));
    assert_int_equal(access(content_of("folder"), F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOL_TEST(a_script_runs_as_it_was_submitted),
        POOL_TEST(the_first_line_names_the_interpreter),
        POOL_TEST(a_script_can_run_itself_where_shared_memory_is_noexec),
        POOL_TEST(output_goes_where_the_patterns_say),
        POOL_TEST(what_keeps_a_job_from_starting_is_its_reason),
        POOL_TEST(a_job_sees_only_its_devices),
        POOL_TEST(each_runtime_has_its_variables),
        POOL_TEST(strays_are_counted_and_killed),
        POOL_TEST(the_memory_limit_ends_the_whole_job),
        POOL_TEST(a_warning_comes_before_the_time_limit),
        POOL_TEST(all_of_a_cancelled_job_gets_the_grace),
        POOL_TEST(a_signal_reaches_only_the_named_job),
        POOL_TEST(frequency_is_set_and_energy_counted),
        POOL_TEST(one_runner_serves_an_array_and_then_goes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
