#include "launcher/pattern.h"
#include "tests/unit/unit.h"

static struct error error;

static char *expanded(const char *pattern)
{
    assert_int_equal(pattern_check(pattern, &error), 0);
    return pattern_expand(pattern, (struct pattern_values){"job", "n%t", 2, 13});
}

static void fields_are_filled_in(void **state)
{
    assert_made(expanded("plain"), "plain");
    assert_made(expanded("%j/%J-%N.%n.%t"), "job/job-n%t.2.13");
    assert_made(expanded("%4t %03n %1t %8j"), "0013 002 13 job");
    assert_made(expanded("%%t%%%t"), "%t%13");
    assert_made(pattern_expand("%j %J %2s", (struct pattern_values){"12_3.4"}), "12_3 12_3.4 04");
}

static char *expanded_for(const char *job, const char *pattern)
{
    assert_int_equal(pattern_check_batch(pattern, &error), 0);
    return pattern_expand(pattern, (struct pattern_values){job, "n1", .name = "a%j"});
}

static void batch_jobs_have_more_fields(void **state)
{
    assert_made(expanded_for("12_3", "%j %A %a %x %N %%a %4A %2a"), "12_3 12 3 a%j n1 %a 0012 03");
    assert_made(expanded_for("12", "%j %A %a %4j"), "12 12 0 0012");
    assert_int_equal(pattern_check("%A", &error), -1);
    assert_int_equal(pattern_check_batch("%s", &error), -1);
}

static void unknown_fields_are_refused(void **state)
{
    const char *bad[] = {"", "%", "a%4", "%%%", "%100t", "%-1t", "out.%q"};

    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_int_equal(pattern_check(bad[i], &error), -1);
    assert_contains(error.text, "'%q' is not a field");
}

static void a_pattern_is_per_node_when_nodes_get_different_files(void **state)
{
    assert_false(pattern_is_per_node(NULL));
    for (int trial = 0; trial < 5000; trial++) {
        char pattern[8] = {0};

        for (int i = random_below(sizeof pattern); i-- > 0;)
            pattern[i] = "%%%2tnNj"[random_below(8)];
        if (pattern_check(pattern, &error) < 0)
            continue;
        char *here = expanded(pattern);
        char *there = pattern_expand(pattern, (struct pattern_values){"job", "other", 3, 14});
        assert_int_equal(pattern_is_per_node(pattern), strcmp(here, there) != 0);
        free(here);
        free(there);
    }
}

static void a_file_that_cannot_be_made_is_named(void **state)
{
    assert_int_equal(pattern_open("/dev/null/out", &error), -1);
    assert_string_equal(error.text, "cannot write /dev/null/out: Not a directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_filled_in),
        cmocka_unit_test(batch_jobs_have_more_fields),
        cmocka_unit_test(unknown_fields_are_refused),
        cmocka_unit_test(a_pattern_is_per_node_when_nodes_get_different_files),
        cmocka_unit_test(a_file_that_cannot_be_made_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
