#include "launcher/usage/energy.h"

#include "tests/unit/fake_sys.h"

#define RANGE "262143328850"

static struct ev_loop *loop;
static struct energy *energy;

static int set_up(void **state)
{
    loop = ev_loop_new(0);
    energy = NULL;
    return make_sysroot(state);
}

static int tear_down(void **state)
{
    energy_destroy(energy);
    ev_loop_destroy(loop);
    return remove_sysroot(state);
}

static void put(const char *zone, const char *name, const char *text)
{
    char *folder = xasprintf("/sys/class/powercap/%s", zone);

    put_file(folder, name, text);
    free(folder);
}

static void add_zone(const char *zone, const char *name, const char *range, const char *counter)
{
    put(zone, "name", name);
    put(zone, "max_energy_range_uj", range);
    if (counter)
        put(zone, "energy_uj", counter);
}

static void no_zone_counts_twice(void **state)
{
    static const char *const zones[][3] = {
        {"intel-rapl:0", "package-0", "1000000"},      {"intel-rapl:0:0", "core", "500000"},
        {"intel-rapl:0:1", "uncore", "100000"},        {"intel-rapl:0:2", "dram", "2000000"},
        {"intel-rapl:1", "package-1", "4000000"},      {"intel-rapl:2", "psys", "90000000"},
        {"intel-rapl-mmio:0", "package-0", "1000000"},
    };

    for (size_t i = 0; i < LENGTH(zones); i++)
        add_zone(zones[i][0], zones[i][1], RANGE, "0");
    energy = energy_create(loop);
    for (size_t i = 0; i < LENGTH(zones); i++)
        put(zones[i][0], "energy_uj", zones[i][2]);
    assert_float_equal(energy_joules(energy), 7, 1e-6);
}

static void the_platform_stands_in_for_packages(void **state)
{
    add_zone("intel-rapl:0", "psys", RANGE, "262000000000");
    energy = energy_create(loop);
    put("intel-rapl:0", "energy_uj", "500000000");
    assert_float_equal(energy_joules(energy), 643.32885, 1e-3);
}

static void the_timer_follows_several_wraps(void **state)
{
    static const char *const readings[] = {"8000000", "7000000", "6000000"};

    add_zone("intel-rapl:0", "package-0", "10000000", "9000000");
    energy = energy_create(loop);
    for (size_t i = 0; i < LENGTH(readings); i++) {
        put("intel-rapl:0", "energy_uj", readings[i]);
        ev_run(loop, EVRUN_ONCE);
    }
    assert_float_equal(energy_joules(energy), 27, 1e-6);
}

static void no_counters_give_unknown(void **state)
{
    energy = energy_create(loop);
    assert_true(energy_joules(energy) < 0);
    assert_false(ev_run(loop, EVRUN_NOWAIT));
}

static void one_unreadable_counter_gives_unknown(void **state)
{
    add_zone("intel-rapl:0", "package-0", RANGE, "0");
    add_zone("intel-rapl:1", "package-1", RANGE, NULL);
    energy = energy_create(loop);
    put("intel-rapl:0", "energy_uj", "1000000");
    put("intel-rapl:1", "energy_uj", "1000000");
    assert_true(energy_joules(energy) < 0);
}

static void doubtful_readings_give_unknown(void **state)
{
    add_zone("intel-rapl:0", "package-0", "", "1000000");
    energy = energy_create(loop);
    assert_true(energy_joules(energy) < 0);
    put("intel-rapl:0", "energy_uj", "");
    assert_true(energy_joules(energy) < 0);
    put("intel-rapl:0", "energy_uj", "3000000");
    assert_float_equal(energy_joules(energy), 2, 1e-6);
    put("intel-rapl:0", "energy_uj", "2000000"); /* a wrap of unknown size */
    assert_true(energy_joules(energy) < 0);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(no_zone_counts_twice),
        TEST(the_platform_stands_in_for_packages),
        TEST(the_timer_follows_several_wraps),
        TEST(no_counters_give_unknown),
        TEST(one_unreadable_counter_gives_unknown),
        TEST(doubtful_readings_give_unknown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
