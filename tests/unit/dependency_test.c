#include "pool/dependency.h"

#include "tests/unit/unit.h"

/* Job 1 waits, 2 runs, 3 has succeeded and 4 has failed. */
struct world {
    struct progress jobs[5];
    int64_t namesake;
    int64_t watched;
};

static const struct world beginning = {{{0}, {0}, {true}, {true, true, true}, {true, true}}};

static int look(void *context, struct id id, struct progress *progress, struct error *error)
{
    const struct world *world = context;

    if (id.number < 1 || id.number > 4)
        return error_set(error, "no such job");
    *progress = world->jobs[id.number];
    return 0;
}

static int64_t namesake(void *context)
{
    return ((const struct world *)context)->namesake;
}

static void watch(void *context, int64_t number)
{
    ((struct world *)context)->watched = number;
}

static enum dependency_verdict judge(struct dependency *dependency, int64_t number,
                                     struct world *world, struct error *why)
{
    return dependency_judge(dependency, number,
                            &(struct dependency_source){look, namesake, watch, world}, why);
}

static void each_kind_is_judged(void **state)
{
    static const struct {
        const char *text;
        enum dependency_verdict verdict;
    } cases[] = {
        {"after:1", DEPENDENCY_WAITS},
        {"after:2:3:4", DEPENDENCY_MET},
        {"afterany:2", DEPENDENCY_WAITS},
        {"3:4", DEPENDENCY_MET},
        {"afterok:3_7,afternotok:4", DEPENDENCY_MET},
        {"afterok:1:4", DEPENDENCY_NEVER},
        {"afternotok:3", DEPENDENCY_NEVER},
        {"afterok:4?afterok:1", DEPENDENCY_WAITS},
        {"afterok:1?afterok:3", DEPENDENCY_MET},
        {"afterok:4?afternotok:3", DEPENDENCY_NEVER},
        {"afterok:3?afterok:9", DEPENDENCY_UNKNOWN_JOB},
        {"singleton", DEPENDENCY_MET},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct world world = beginning;
        struct error error;
        struct dependency *dependency = dependency_parse(cases[i].text, &error);

        assert_non_null(dependency);
        assert_int_equal(judge(dependency, 0, &world, &error), cases[i].verdict);
        dependency_destroy(dependency);
    }
}

static void follows_the_jobs_that_it_waits_for(void **state)
{
    struct world world = beginning;
    struct error why;
    struct dependency *dependency = dependency_parse("afterok:3:1,singleton", &why);

    world.namesake = 8;
    assert_int_equal(judge(dependency, 0, &world, &why), DEPENDENCY_WAITS);
    assert_made(dependency_describe(dependency), "afterok:1,singleton (job 8)");
    world.namesake = 6;
    assert_int_equal(judge(dependency, 8, &world, &why), DEPENDENCY_WAITS);
    assert_int_equal(world.watched, 6);
    world.jobs[1] = world.jobs[4];
    assert_int_equal(judge(dependency, 1, &world, &why), DEPENDENCY_NEVER);
    assert_contains(why.text, "afterok:1 can never be met");
    dependency_destroy(dependency);
}

static void refuses_what_is_malformed(void **state)
{
    static const char *const bad[] = {"",
                                      ",",
                                      ":",
                                      "afterok",
                                      "afterok:",
                                      "before:1",
                                      "afterok:x",
                                      "singleton:1",
                                      "after:1_",
                                      "after:-1",
                                      "after:1+5",
                                      "after:1,after:2?after:3",
                                      "after:99999999999999999999"};
    struct error error;

    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_null(dependency_parse(bad[i], &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_is_judged),
        cmocka_unit_test(follows_the_jobs_that_it_waits_for),
        cmocka_unit_test(refuses_what_is_malformed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
