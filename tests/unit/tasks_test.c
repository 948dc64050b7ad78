#include "pool/tasks.h"

#include "base/buffer.h"
#include "tests/unit/unit.h"

static void reads_as(const char *text, const char *expected, size_t count, int at_once)
{
    struct error error;
    int found = -1;
    struct tasks *tasks = tasks_parse(text, &found, &error);

    assert_non_null(tasks);
    assert_made(tasks_format(tasks), expected);
    assert_int_equal(tasks_count(tasks), count);
    assert_int_equal(found, at_once);
    tasks_destroy(tasks);
}

static void reads_what_sbatch_does(void **state)
{
    reads_as("7", "7", 1, 0);
    reads_as("0-99:2%4", "0-98:2", 50, 4);
    reads_as("9,1,1,2-3", "1-3,9", 4, 0);
    reads_as("0-10:2,1-9:2", "0-10", 11, 0);
    reads_as("1-1000000", "1-1000000", TASKS_MOST, 0);
    reads_as("0,2147483647", "0,2147483647", 2, 0);
    reads_as("2147483646-2147483647:2147483647", "2147483646", 1, 0);
}

static void refuses_the_rest(void **state)
{
    static const char *const bad[] = {"",   "-1",  "3-1", "1-",    "1,",         "1-5:0",    "1%",
                                      "%2", "1 2", "a",   "1%2,3", "2147483648", "0-1000000"};
    struct error error;

    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_null(tasks_parse(bad[i], NULL, &error));
    assert_contains(error.text, "at most 1000000");
}

static bool is_chosen(void *context, int index)
{
    return ((const bool *)context)[index];
}

static void agrees_with_a_plain_set(void **state)
{
    for (int round = 0; round < 300; round++) {
        bool present[64] = {0};
        bool chosen[64];
        struct buffer text = {0};
        struct error error;

        for (int items = 1 + random_below(5); items > 0; items--) {
            int first = random_below(64);
            int last = first + random_below(64 - first);
            int stride = 1 + random_below(5);

            buffer_printf(&text, "%s%d-%d:%d", text.size ? "," : "", first, last, stride);
            for (int i = first; i <= last; i += stride)
                present[i] = true;
        }
        for (int i = 0; i < 64; i++)
            chosen[i] = random_below(3) == 0;
        struct tasks *tasks = tasks_parse(text.data, NULL, &error);
        present[tasks_take_first(tasks)] = false;
        struct tasks *taken = tasks_take(tasks, is_chosen, chosen);
        char *kept = tasks_format(tasks);
        struct tasks *again = tasks_parse(kept, NULL, &error);
        for (int i = 0; i < 64; i++) {
            assert_int_equal(tasks_contain(taken, i), present[i] && chosen[i]);
            assert_int_equal(tasks_contain(again, i), present[i] && !chosen[i]);
        }
        free(kept);
        tasks_destroy(again);
        tasks_destroy(taken);
        tasks_destroy(tasks);
        buffer_release(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_sbatch_does),
        cmocka_unit_test(refuses_the_rest),
        cmocka_unit_test(agrees_with_a_plain_set),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
