#include "base/env.h"
#include "tests/unit/pace.h"
#include "tests/unit/unit.h"

#include <string.h>

static void names_match_whole(void **state)
{
    struct strv env = {0};

    assert_null(env_get(&env, "A"));
    env_put(&env, "AB=1=2");
    assert_null(env_get(&env, "A"));
    env_set(&env, "A", "%s", "");
    assert_string_equal(env_get(&env, "A"), "");
    assert_string_equal(env_get(&env, "AB"), "1=2");
    strv_release(&env);
}

static void a_new_value_keeps_its_place(void **state)
{
    struct strv env = {0};
    struct strv more = {0};

    strv_split(&env, "A=1 B=2", " ");
    strv_split(&more, "C=3 A=4", " ");
    env_merge(&env, &more);
    env_set(&env, "B", "%s:more", env_get(&env, "B"));
    env_put(&env, env.items[0]);
    assert_made(strv_join(&env, " "), "A=4 B=2:more C=3");
    strv_release(&more);
    strv_release(&env);
}

static void patterns_remove_names_and_families(void **state)
{
    struct strv env = {0};

    env_remove(&env, (const char *[]){"A", NULL});
    strv_split(&env, "PMI_RANK=1 PMIX_RANK=2 TMP=3 TMPDIR=4 X=TMP", " ");
    env_remove(&env, (const char *[]){"PMI_*", "TMP", NULL});
    assert_made(strv_join(&env, " "), "PMIX_RANK=2 TMPDIR=4 X=TMP");
    assert_null(env.items[env.count]);
    env_remove(&env, (const char *[]){"*", NULL});
    assert_int_equal(env.count, 0);
    strv_release(&env);
}

static void merge_halves(int size)
{
    struct strv env = {0};
    struct strv entries = {0};

    for (int i = 0; i < size; i++) {
        strv_addf(&env, "V%d=old", i);
        strv_addf(&entries, "V%d=new", i + size / 2);
    }
    env_merge(&env, &entries);
    assert_int_equal(env.count, size + size / 2);
    for (size_t i = 0; i < env.count; i++)
        assert_string_equal(strchr(env.items[i], '='), i < (size_t)size / 2 ? "=old" : "=new");
    strv_release(&entries);
    strv_release(&env);
}

static void long_lists_merge_in_linear_time(void **state)
{
    assert_linear(merge_halves, 40000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_whole),
        cmocka_unit_test(a_new_value_keeps_its_place),
        cmocka_unit_test(patterns_remove_names_and_families),
        cmocka_unit_test(long_lists_merge_in_linear_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
