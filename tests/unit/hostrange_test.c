#include "base/hostrange.h"
#include "tests/unit/pace.h"

static void assert_expands(const char *text, const char *expected)
{
    struct strv names = {0};
    struct error error;

    assert_int_equal(hostrange_expand(text, &names, &error), 0);
    assert_made(strv_join(&names, " "), expected);
    strv_release(&names);
}

static void assert_refused(const char *text, const char *why)
{
    struct strv names = {0};
    struct error error;

    assert_int_equal(hostrange_expand(text, &names, &error), -1);
    assert_contains(error.text, why);
    strv_release(&names);
}

static void assert_compresses(const char *text, const char *expected)
{
    struct strv names = {0};

    strv_split(&names, text, " ");
    assert_made(hostrange_compress(&names), expected);
    strv_release(&names);
}

static void ranges_expand_in_order(void **state)
{
    assert_expands("", "");
    assert_expands("b, a\tc,,", "b a c");
    assert_expands("n[9-11,3]", "n9 n10 n11 n3");
    assert_expands("n[098-100]", "n098 n099 n100");
    assert_expands("n[ 1 , 2 ].example.org:4", "n1.example.org:4 n2.example.org:4");
    assert_expands("r[1-2]n[0,5]", "r1n0 r1n5 r2n0 r2n5");
    assert_expands("[fd00::1]:2,fd00::[1-2]", "[fd00::1]:2 fd00::1 fd00::2");
}

static void bad_ranges_are_refused(void **state)
{
    const char *bad[] = {"n[", "n[]", "n[1", "n[1-]", "n[2-1]", "n[a]", "n[1,]", "n[1234567890]"};
    char long_name[HOSTRANGE_MAX_LENGTH + 2] = {0};

    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_refused(bad[i], "bad range");
    assert_refused("n[0-999999999]", "more than");
    assert_refused("[0-999999][0-999999][0-999999][0-999999]", "more than");
    assert_refused(memset(long_name, 'n', sizeof long_name - 1), "too long");
}

static void names_compress_in_order(void **state)
{
    assert_compresses("", "");
    assert_compresses("n1", "n1");
    assert_compresses("n1 n2 n3 n7 login n8", "n[1-3,7],login,n8");
    assert_compresses("n9 n10 n011 n012", "n[9-10,011-012]");
    assert_compresses("n2 n1 n1", "n[2,1,1]");
}

static void compressed_names_expand_to_the_same(void **state)
{
    const char *stems[] = {"n", "n0", "", "gpu-", "10.0.0.", "fd00::", "n12345678"};

    for (int trial = 0; trial < 2000; trial++) {
        struct strv names = {0};

        for (int runs = random_below(5); runs > 0; runs--) {
            const char *stem = stems[random_below(LENGTH(stems))];
            const char *tail = random_below(6) ? "" : "-ib";
            int width = random_below(5);
            int first = random_below(2) ? random_below(12) : 95 + random_below(6);

            for (int i = 0, count = 1 + random_below(6); i < count; i++)
                strv_addf(&names, "%s%0*d%s", stem, width, first + i, tail);
        }
        char *list = hostrange_compress(&names);
        char *plain = strv_join(&names, " ");
        assert_expands(list, plain);
        free(plain);
        free(list);
        strv_release(&names);
    }
}

static void numbers_print_as_ranges(void **state)
{
    struct buffer out = {0};

    hostrange_print_numbers(&out, (int[]){0, 1, 2, 5, 7, 8}, 6);
    assert_made(buffer_take(&out), "0-2,5,7-8");
}

static void expand_scattered(int count)
{
    struct buffer text = {0};
    struct strv names = {0};
    struct error error;

    for (int i = 0; i < count; i++)
        buffer_printf(&text, "%s%09d", i ? "," : "n[", 2 * i);
    buffer_printf(&text, "]");
    assert_int_equal(hostrange_expand(text.data, &names, &error), 0);
    assert_made(hostrange_compress(&names), text.data);
    strv_release(&names);
    buffer_release(&text);
}

static void expand_brackets(int count)
{
    char *text = xcalloc((size_t)count + 2, 1);

    memset(text, '[', (size_t)count);
    text[count] = ':';
    assert_refused(text, "too long");
    free(text);
}

static void time_is_linear(void **state)
{
    assert_linear(expand_scattered, 100000);
    assert_linear(expand_brackets, 200000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_expand_in_order),
        cmocka_unit_test(bad_ranges_are_refused),
        cmocka_unit_test(names_compress_in_order),
        cmocka_unit_test(compressed_names_expand_to_the_same),
        cmocka_unit_test(numbers_print_as_ranges),
        cmocka_unit_test(time_is_linear),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
