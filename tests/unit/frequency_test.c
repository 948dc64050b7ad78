#include "launcher/usage/frequency.h"

#include "launcher/usage/meter.h"
#include "tests/unit/children.h"
#include "tests/unit/fake_sys.h"

#define POLICY "/sys/devices/system/cpu/cpufreq/policy"
#define UNTOUCHED "ondemand - 1200000 2400000"

/* Two jobs. */
static struct scratch *scratches[2];
static struct frequency *frequencies[2];
static struct error error;

static void link_cpu(int cpu, const char *policy)
{
    char *link = file_system_path("/sys/devices/system/cpu/cpu%d/cpufreq", cpu);
    char *target = file_system_path("%s", policy);

    file_make_parents(link);
    assert_int_equal(symlink(target, link), 0);
    free(target);
    free(link);
}

static void add_policy(const char *policy, const char *cpus)
{
    put_file(policy, "affected_cpus", cpus);
    put_file(policy, "scaling_available_frequencies", "2400000 2000000 1600000 1200000 \n");
    put_file(policy, "scaling_available_governors",
             "conservative ondemand userspace powersave performance schedutil\n");
    put_file(policy, "scaling_governor", "ondemand\n");
    put_file(policy, "scaling_setspeed", "-\n");
    put_file(policy, "scaling_min_freq", "1200000\n");
    put_file(policy, "scaling_max_freq", "2400000\n");
    for (const char *at = cpus; *at; at++)
        if (*at != ' ')
            link_cpu(*at - '0', policy);
}

static int set_up(void **state)
{
    if (make_sysroot(state) < 0)
        return -1;
    add_policy(POLICY "0", "0");
    add_policy(POLICY "1", "1");
    add_policy(POLICY "2", "2 3");
    for (int job = 0; job < 2; job++)
        scratches[job] = scratch_create(&error);
    return 0;
}

static void end_job(int job)
{
    frequency_destroy(frequencies[job]);
    frequencies[job] = NULL;
}

static int tear_down(void **state)
{
    for (int job = 0; job < 2; job++) {
        end_job(job);
        scratch_remove(scratches[job]);
        scratch_destroy(scratches[job]);
    }
    return remove_sysroot(state);
}

static int apply(int job, const char *text, unsigned long mask)
{
    struct speed_request request;

    if (speed_parse(text, &request, &error) < 0)
        return -1;
    if (!frequencies[job])
        frequencies[job] = frequency_create(&request, scratch_path(scratches[job]));
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_from_ulong(cpus, mask);
    int result = frequency_apply(frequencies[job], cpus, &error);
    hwloc_bitmap_free(cpus);
    return result;
}

static void assert_policy(const char *policy, const char *expected)
{
    static const char *const names[] = {"scaling_governor", "scaling_setspeed", "scaling_min_freq",
                                        "scaling_max_freq"};
    struct strv values = {0};

    for (size_t i = 0; i < LENGTH(names); i++)
        strv_adopt(&values, get_file(policy, names[i]));
    assert_made(strv_join(&values, " "), expected);
    strv_release(&values);
}

static void every_form_is_set_and_restored(void **state)
{
    static const char *const cases[][2] = {
        {"low", "userspace 1200000 1200000 2400000"},
        {"Medium", "userspace 1600000 1200000 2400000"},
        {"HighM1", "userspace 2000000 1200000 2400000"},
        {"high", "userspace 2400000 1200000 2400000"},
        {"1700000", "userspace 2000000 1200000 2400000"},
        {"1", "userspace 1200000 1200000 2400000"},
        {"9000000", "userspace 2400000 1200000 2400000"},
        {"Conservative", "conservative - 1200000 2400000"},
        {"OnDemand", UNTOUCHED},
        {"Performance", "performance - 1200000 2400000"},
        {"PowerSave", "powersave - 1200000 2400000"},
        {"SchedUtil", "schedutil - 1200000 2400000"},
        {"UserSpace", "userspace - 1200000 2400000"},
        {"medium-highm1", "ondemand - 1600000 2000000"},
        {"1500000-high:PowerSave", "powersave - 1600000 2400000"},
        {"medium:UserSpace", "userspace 1600000 1600000 1600000"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_int_equal(apply(0, cases[i][0], 0x1), 0);
        assert_policy(POLICY "0", cases[i][1]);
        assert_policy(POLICY "1", UNTOUCHED);
        end_job(0);
        assert_policy(POLICY "0", UNTOUCHED);
    }
}

static void bad_forms_are_explained(void **state)
{
    static const char *const cases[][2] = {
        {"", "nor a governor"},
        {"fast", "nor a governor"},
        {"0", "not a frequency"},
        {"2.4GHz", "not a frequency"},
        {"low-", "not a frequency"},
        {"low-medium-high", "not a frequency"},
        {"high-low", "above the maximum"},
        {"2000000-1000000", "above the maximum"},
        {"high-1200000", "above the maximum"},
        {"low:OnDemand", "needs a range"},
        {"low-high:UserSpace", "not a range"},
        {"low-high:turbo", "is not Conservative"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_int_equal(apply(0, cases[i][0], 0x1), -1);
        assert_contains(error.text, cases[i][1]);
        assert_policy(POLICY "0", UNTOUCHED);
        end_job(0);
    }
}

static void a_driver_without_steps_is_held_by_limits(void **state)
{
    put_file(POLICY "0", "scaling_available_frequencies", "");
    put_file(POLICY "0", "scaling_available_governors", "performance powersave");
    put_file(POLICY "0", "cpuinfo_min_freq", "800000");
    put_file(POLICY "0", "cpuinfo_max_freq", "3950000");
    assert_int_equal(apply(0, "2010000", 0x1), 0);
    assert_policy(POLICY "0", "ondemand - 2050000 2050000");
    end_job(0);
    assert_int_equal(apply(0, "schedutil", 0x1), -1);
    assert_contains(error.text, "no governor schedutil");
}

static void a_shared_clock_needs_all_its_cpus(void **state)
{
    assert_int_equal(apply(0, "performance", 0x6), -1);
    assert_string_equal(error.text, "cannot set the frequency of CPU 2: the clock is shared with "
                                    "CPUs outside the job");
    assert_policy(POLICY "1", "performance - 1200000 2400000");
    assert_policy(POLICY "2", UNTOUCHED);
    assert_int_equal(apply(0, "performance", 0xe), 0);
    assert_policy(POLICY "2", "performance - 1200000 2400000");
    assert_int_equal(apply(0, "performance", 0x2), 0);
    assert_policy(POLICY "2", UNTOUCHED);
    assert_int_equal(apply(0, "performance", 0x30), -1);
    assert_contains(error.text, "CPUs 4-5: the kernel offers no frequency control");
}

static void an_earlier_fixed_speed_comes_back(void **state)
{
    put_file(POLICY "0", "scaling_governor", "userspace");
    put_file(POLICY "0", "scaling_setspeed", "1600000");
    assert_int_equal(apply(0, "performance", 0x1), 0);
    put_file(POLICY "0", "scaling_setspeed", "<unsupported>");
    end_job(0);
    assert_policy(POLICY "0", "userspace 1600000 1200000 2400000");
}

static void the_first_job_keeps_a_policy(void **state)
{
    assert_int_equal(apply(0, "low", 0x1), 0);
    assert_int_equal(apply(1, "high", 0x3), -1);
    assert_contains(error.text, "CPU 0: another job has set it");
    end_job(0);
    assert_policy(POLICY "1", "userspace 2400000 1200000 2400000");
    end_job(1);
    assert_policy(POLICY "0", UNTOUCHED);
    assert_policy(POLICY "1", UNTOUCHED);
}

static void a_killed_job_is_undone_from_its_folder(void **state)
{
    pid_t pid = fork_child();

    if (pid == 0) {
        apply(0, "low:userspace", 0xd);
        raise(SIGKILL);
    }
    assert_int_equal(await_child(pid), -1);
    assert_policy(POLICY "2", "userspace 1200000 1200000 1200000");
    assert_int_equal(apply(1, "high", 0x1), -1);
    meter_clean(scratch_path(scratches[0]));
    assert_policy(POLICY "0", UNTOUCHED);
    assert_policy(POLICY "2", UNTOUCHED);
    assert_int_equal(apply(1, "high", 0x1), 0);
    meter_clean(scratch_path(scratches[0]));
    assert_policy(POLICY "0", "userspace 2400000 1200000 2400000");
}

static void a_missing_file_changes_nothing(void **state)
{
    char *path = file_system_path(POLICY "0/scaling_min_freq");

    unlink(path);
    free(path);
    assert_int_equal(apply(0, "low-medium:powersave", 0x1), -1);
    assert_contains(error.text, "cannot write scaling_min_freq");
    put_file(POLICY "0", "scaling_min_freq", "1200000");
    assert_policy(POLICY "0", UNTOUCHED);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_form_is_set_and_restored),           TEST(bad_forms_are_explained),
        TEST(a_driver_without_steps_is_held_by_limits), TEST(a_shared_clock_needs_all_its_cpus),
        TEST(an_earlier_fixed_speed_comes_back),        TEST(the_first_job_keeps_a_policy),
        TEST(a_killed_job_is_undone_from_its_folder),   TEST(a_missing_file_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
