/* The syntax of the placement options. */
#include "tests/unit/trial.h"

static void a_later_value_replaces_an_earlier_one(void **state)
{
    assert_int_equal(make_wish("cpu-bind=v,map_cpu:1,2 cpu-bind=core gres=gpu:a100:2 gres=mic"), 0);
    assert_int_equal(trial.wish.cpu_bind, WISH_CPU_CORES);
    assert_int_equal(trial.wish.cpu_list.count, 0);
    assert_false(trial.wish.cpu_verbose);
    assert_false(wish_wants_gpus(&trial.wish));
    assert_string_equal(trial.wish.gpu_type, "");
    assert_int_equal(trial.wish.mics, 1);
}

static void verbose_goes_with_any_binding(void **state)
{
    assert_int_equal(make_wish("cpu-bind=verbose mem-bind=v,local gpu-bind=verbose,single:3"), 0);
    assert_true(trial.wish.cpu_verbose && trial.wish.mem_verbose && trial.wish.gpu_verbose);
    assert_int_equal(trial.wish.cpu_bind, WISH_CPU_AUTO);
    assert_int_equal(trial.wish.gpu_bind_count, 3);
}

static void masks_may_be_wider_than_a_word(void **state)
{
    assert_int_equal(make_wish("cpu-bind=mask_cpu:0x30000000000000001"), 0);
    assert_made(indexes_format(wish_list_at(&trial.wish.cpu_list, 5)), "0,64-65");
}

static void bad_values_are_explained(void **state)
{
    static const char *const cases[][2] = {
        {"cpu-bind=boards", "--cpu-bind: 'boards' is not one of"},
        {"cpu-bind=map_cpu", "needs a list"},
        {"cpu-bind=map_cpu:1,,2", "'' is not a number"},
        {"cpu-bind=map_cpu:1*65535,2", "more than 65535 entries"},
        {"cpu-bind=mask_cpu:0x0", "is empty"},
        {"cpu-bind=mask_cpu:xyz", "not a hexadecimal mask"},
        {"cpu-bind=cores:2", "takes no value"},
        {"gpu-bind=single", "needs a count"},
        {"gres=gpu:1,gpu:2", "twice"},
        {"gres=fpga:1", "not one of gpu, mic, none"},
        {"threads-per-core=0", "--threads-per-core: "},
        {"colour=red", "not a placement option"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_int_equal(make_wish(cases[i][0]), -1);
        assert_contains(trial.error.text, cases[i][1]);
    }
}

static void every_listed_option_is_known_and_refuses_nonsense(void **state)
{
    static const char *const names[] = {
        "cpu-bind",         "mem-bind",          "hint",
        "threads-per-core", "ntasks-per-socket", "socket-distribution",
        "core-kind",        "thread-order",      "gres",
        "gpus-per-task",    "gpu-bind",          "gpu-visibility"};

    for (size_t i = 0; i < LENGTH(names); i++) {
        wish_release(&trial.wish);
        assert_int_equal(wish_set(&trial.wish, names[i], "?", &trial.error), -1);
        assert_null(strstr(trial.error.text, "not a placement option"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_later_value_replaces_an_earlier_one),
        cmocka_unit_test(verbose_goes_with_any_binding),
        cmocka_unit_test(masks_may_be_wider_than_a_word),
        cmocka_unit_test(bad_values_are_explained),
        cmocka_unit_test(every_listed_option_is_known_and_refuses_nonsense),
    };

    return cmocka_run_group_tests(tests, NULL, end_trial);
}
