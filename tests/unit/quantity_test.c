#include <signal.h>

#include "base/quantity.h"
#include "tests/unit/unit.h"

static struct error error;

/* Each of these gives -1 for a refusal. */
static int whole(const char *text)
{
    int value;

    return quantity_parse_int(text, 0, 100, &value, &error) < 0 ? -1 : value;
}

static double seconds(const char *text)
{
    double value;

    return quantity_parse_seconds(text, &value, &error) < 0 ? -1 : value;
}

static double limit(const char *text)
{
    double value;

    return quantity_parse_time_limit(text, &value, &error) < 0 ? -1 : value;
}

static int signal_number(const char *text)
{
    int value;

    return quantity_parse_signal(text, &value, &error) < 0 ? -1 : value;
}

static void whole_numbers(void **state)
{
    const char *bad[] = {
        "", "-", "-2", "101", " 1", "1 ", "+1", "1.0", "0x1", "4294967297", "99999999999999999999"};

    assert_true(whole("0") == 0 && whole("100") == 100 && whole("010") == 10);
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_int_equal(whole(bad[i]), -1);
    assert_contains(error.text, "from 0 to 100");
}

static void durations(void **state)
{
    const char *bad[] = {"", ".", "s", "-1", "1e3", "inf", "nan", "0x10", "1ms", "1,5", "10001d"};

    assert_true(seconds("30") == 30 && seconds(".5") == 0.5 && seconds("2s") == 2);
    assert_true(seconds("1.5m") == 90 && seconds("2H") == 7200 && seconds("1d") == 86400);
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_true(seconds(bad[i]) == -1);
}

static void time_limits_have_the_forms_of_srun(void **state)
{
    const char *bad[] = {"", "1.5", "1:", ":1", "1:2:3:4", "1-", "-1", "1-2-3", "soon", "10001-0"};

    assert_true(limit("10") == 600 && limit("1:30") == 90 && limit("1:02:03") == 3723);
    assert_true(limit("1-2") == 93600 && limit("1-2:03") == 93780 && limit("1-2:03:04") == 93784);
    assert_true(limit("45s") == 45 && limit("0") == 0 && limit("UNLIMITED") == 0);
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_true(limit(bad[i]) == -1);
}

static void signals(void **state)
{
    const char *bad[] = {"", "SIG", "0", "65", "SIG9", "USR3"};

    assert_true(signal_number("usr1") == SIGUSR1 && signal_number("9") == SIGKILL);
    for (int number = 1; number < 32; number++) {
        char *name = quantity_signal_name(number);

        assert_int_equal(signal_number(name), number);
        free(name);
    }
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_int_equal(signal_number(bad[i]), -1);
    assert_made(quantity_signal_name(40), "signal 40");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers),
        cmocka_unit_test(durations),
        cmocka_unit_test(time_limits_have_the_forms_of_srun),
        cmocka_unit_test(signals),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
