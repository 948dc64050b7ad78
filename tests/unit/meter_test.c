/* The meter and the reaper together, as an agent uses them. */
#include "launcher/usage/meter.h"

#include "base/wire.h"
#include "tests/unit/fake_sys.h"
#include "tests/unit/tracked_job.h"

#define ZONE "/sys/class/powercap/intel-rapl:0"
#define CPUFREQ "/sys/devices/system/cpu/cpu0/cpufreq"

static struct agent {
    struct job *job;
    struct ev_loop *loop;
    struct meter *meter;
    ev_child ranks[40];
    int started;
    int ended;
    void *killed;
    char cause[200];
} agent;

static void on_killed(void *context, void *owner, const char *cause)
{
    assert_true(ev_is_active((ev_child *)owner));
    agent.killed = owner;
    snprintf(agent.cause, sizeof agent.cause, "%s", cause);
}

static void on_reaped(void *context, const struct remains *remains)
{
    meter_reaped(agent.meter, remains);
}

static void on_ended(struct ev_loop *loop, ev_child *watcher, int events)
{
    reaper_stop(loop, watcher);
    agent.ended++;
}

static int set_up(void **state)
{
    int result = set_up_job(state);

    agent = (struct agent){*state, ev_loop_new(EVFLAG_SIGNALFD)};
    reaper_open(agent.loop, on_reaped, NULL);
    return result < 0 ? -1 : make_sysroot(state);
}

static int tear_down(void **state)
{
    for (int i = 0; i < agent.started; i++)
        reaper_stop(agent.loop, &agent.ranks[i]);
    meter_destroy(agent.meter);
    reaper_close(agent.loop);
    ev_loop_destroy(agent.loop);
    remove_sysroot(state);
    return tear_down_job(state);
}

static void create_meter(struct meter_setting setting)
{
    struct error error;

    setting.loop = agent.loop;
    setting.node = "n1";
    setting.folder = scratch_path(agent.job->scratch);
    setting.backend = agent.job->backend;
    setting.killed = on_killed;
    if (!(agent.meter = meter_create(&setting, &error))) {
        assert_string_equal(setting.backend, "cgroup");
        skip();
    }
}

static void start(rank_fn *body, hwloc_const_bitmap_t cpus)
{
    ev_child *watcher = &agent.ranks[agent.started];
    struct error error;
    int door;
    int rank = meter_add(agent.meter, &(struct meter_rank){"w", 10 + agent.started, cpus, watcher},
                         &door, &error);

    assert_int_equal(rank, agent.started++);
    ev_child_init(watcher, on_ended, fork_rank(agent.job, door, body), 0);
    meter_started(agent.meter, rank, watcher->pid);
    reaper_start(agent.loop, watcher);
}

static void await_ends(int count)
{
    AWAIT((ev_run(agent.loop, EVRUN_NOWAIT), agent.ended == count));
}

static void exit_with_3(struct board *board)
{
    _exit(3);
}

static void work(struct board *board)
{
    occupy(24, MAP_PRIVATE);
    burn(0.1);
}

static void a_plain_job_costs_nothing(void **state)
{
    create_meter((struct meter_setting){0});
    for (size_t i = 0; i < LENGTH(agent.ranks); i++)
        start(exit_with_3, NULL);
    await_ends(agent.started);
    for (int i = 0; i < agent.started; i++)
        assert_int_equal(WEXITSTATUS(agent.ranks[i].rstatus), 3);
    assert_false(ev_run(agent.loop, EVRUN_NOWAIT));
    assert_null(meter_finish(agent.meter));
    assert_int_equal(rmdir(scratch_path(agent.job->scratch)), 0);
}

static void the_record_has_every_figure(void **state)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    struct error error;

    put_file(ZONE, "name", "package-0");
    put_file(ZONE, "energy_uj", "1000000");
    put_file(CPUFREQ, "scaling_cur_freq", "1600000");
    put_file(CPUFREQ, "scaling_governor", "ondemand");
    create_meter((struct meter_setting){.frequency = "performance", .reports = true});
    hwloc_bitmap_set(cpus, 0);
    assert_int_equal(meter_tune(agent.meter, cpus, &error), 0);
    assert_made(get_file(CPUFREQ, "scaling_governor"), "performance");
    start(work, cpus);
    start(exit_with_3, NULL);
    start(report_and_idle, NULL);
    hwloc_bitmap_free(cpus);
    await_ends(2);
    put_file(ZONE, "energy_uj", "3500000");

    json_t *node = meter_finish(agent.meter);
    const json_t *ranks = json_object_get(node, "ranks");
    const json_t *worker = json_array_get(ranks, 0);
    assert_string_equal(wire_name(node, "tracker"), agent.job->backend);
    assert_float_equal(wire_real(node, "energy_joules"), 2.5, 1e-6);
    assert_false(wire_bool(node, "shared"));
    assert_int_equal(wire_int(worker, "rank"), 10);
    assert_string_equal(wire_name(worker, "cpus"), "0");
    for (int i = 0; i < 2; i++) {
        const json_t *usage = i ? node : worker;

        assert_true(wire_real(usage, "elapsed_seconds") > 0.09);
        assert_true(wire_real(usage, "user_seconds") + wire_real(usage, "system_seconds") > 0.09);
        assert_true(wire_int64(usage, "peak_memory_bytes") > 22 * SIZE_MIB);
        assert_int_equal(wire_int(usage, "frequency_khz"), 1600000);
    }
    assert_int_equal(wire_int(json_array_get(ranks, 1), "status"), 3);
    assert_true(json_is_null(json_object_get(json_array_get(ranks, 1), "frequency_khz")));
    assert_true(json_is_null(json_object_get(json_array_get(ranks, 2), "status")));
    json_decref(node);
    meter_destroy(agent.meter);
    agent.meter = NULL;
    assert_made(get_file(CPUFREQ, "scaling_governor"), "ondemand");
}

static void a_hog_is_named_with_its_peak(void **state)
{
    create_meter((struct meter_setting){.limits = true});
    meter_limit(agent.meter, 64 * SIZE_MIB);
    start(report_and_idle, NULL);
    start(hog, NULL);
    await_ends(1);
    assert_ptr_equal(agent.killed, &agent.ranks[1]);
    assert_int_equal(agent.ranks[1].rstatus, SIGKILL);
    assert_contains(agent.cause, "was killed for memory: its peak was ");
    assert_in_range(strtol(agent.cause + strcspn(agent.cause, "0123456789"), NULL, 10), 48, 128);
    assert_contains(agent.cause, " MiB, and the job's limit on the node is 64 MiB");
}

static void assert_shared(void)
{
    json_t *node = meter_finish(agent.meter);

    assert_true(wire_bool(node, "shared"));
    assert_true(json_is_null(json_object_get(node, "energy_joules")));
    json_decref(node);
}

static void other_work_means_shared(void **state)
{
    put_file("/proc", "stat", "cpu  10000 0 10000 500 0");
    create_meter((struct meter_setting){.reports = true});
    put_file("/proc", "stat", "cpu  90000 0 10000 500 0");
    assert_shared();
}

static void another_launch_means_shared(void **state)
{
    create_meter((struct meter_setting){.reports = true});
    meter_note_sharing(agent.meter);
    assert_shared();
}

#define TEST(test, backend) BACKEND_TEST(test, backend, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_plain_job_costs_nothing, ""),          TEST(the_record_has_every_figure, "procfs"),
        TEST(the_record_has_every_figure, "cgroup"),  TEST(a_hog_is_named_with_its_peak, "procfs"),
        TEST(a_hog_is_named_with_its_peak, "cgroup"), TEST(other_work_means_shared, "procfs"),
        TEST(another_launch_means_shared, "procfs"),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
