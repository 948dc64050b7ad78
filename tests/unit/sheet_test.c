#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "launcher/dialect/slurm/queries/sheet.h"
#include "launcher/dialect/slurm/queries/times.h"
#include "tests/unit/unit.h"

static char *format(enum field_kind kind, double number, char unit)
{
    json_t *value = json_real(number);
    char *text = field_format(&(struct field){.kind = kind}, value, unit);

    json_decref(value);
    return text;
}

static void numbers_are_written_as_slurm_does(void **state)
{
    static const struct {
        const char *text;
        double number;
        enum field_kind kind;
        char unit;
    } cases[] = {
        {"0:07", 7.9, FIELD_SPAN},
        {"1:30:00", 5400, FIELD_SPAN},
        {"01:30:00", 5400, FIELD_CLOCK},
        {"2-00:00:01", 172801, FIELD_CLOCK},
        {"01:07.250", 67.25, FIELD_CPU_TIME},
        {"00:00:00", 0, FIELD_CPU_TIME},
        {"2", 61, FIELD_MINUTES},
        {"1500M", 1500 << 20, FIELD_MEMORY},
        {"1.50G", 1536 << 20, FIELD_MEMORY},
        {"1G", 1 << 30, FIELD_MEMORY},
        {"1024M", 1 << 30, FIELD_MEMORY, FIELD_UNIT_UNCONVERTED},
        {"0.00G", 1 << 20, FIELD_MEMORY, 'G'},
        {"1025K", (1 << 20) + 1, FIELD_RSS},
        {"0", 0, FIELD_RSS},
    };

    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_made(format(cases[i].kind, cases[i].number, cases[i].unit), cases[i].text);
}

static void durations_and_times_read_back(void **state)
{
    struct error error;

    setenv("TZ", "UTC-5", 1);
    unsetenv("SLURM_TIME_FORMAT");
    for (int i = 0; i < 2000; i++) {
        int seconds = 1 + random_below(1 << (i % 25));
        char *duration = format(i % 2 ? FIELD_SPAN : FIELD_CLOCK, seconds, 0);
        char *time = format(FIELD_TIME, 1e9 + seconds, 0);
        double back;

        assert_int_equal(quantity_parse_time_limit(duration, &back, &error), 0);
        assert_int_equal(back, seconds);
        assert_int_equal(times_parse(time, 0, &back, &error), 0);
        assert_int_equal(back, 1000000000 + seconds);
        free(time);
        free(duration);
    }
}

static void slurms_own_times_are_read(void **state)
{
    static const char *const same[][2] = {
        {"now-60", "now-1minute"},      {"now+1week", "now+7days"},
        {"now-2hours", "now-120m"},     {"midnight", "2001-09-09"},
        {"noon", "2001-09-09T12:00"},   {"01/31", "2001-01-31"},
        {"013120", "2020-01-31T00:00"}, {"01/31/20-14:05", "2020-01-31T14:05"},
    };
    struct error error;
    double moments[2];

    for (size_t i = 0; i < LENGTH(same); i++) {
        for (size_t k = 0; k < 2; k++)
            assert_int_equal(times_parse(same[i][k], 1e9, &moments[k], &error), 0);
        assert_int_equal(moments[0], moments[1]);
    }
    assert_int_equal(times_parse("02/30", 1e9, moments, &error), -1);
    assert_int_equal(times_parse("now-2fortnights", 1e9, moments, &error), -1);
}

static void any_format_has_known_fields_or_an_error(void **state)
{
    static const struct field fields[] = {{"a", 'a', .width = 3}, {"ab", 'b', .width = -3}, {0}};
    static const char alphabet[] = "%%aab.:,-#19 ";
    int accepted = 0;

    for (int i = 0; i < 30000; i++) {
        size_t length = (size_t)random_below(8);
        char *text = xcalloc(length + 1, 1);
        struct error error = {""};

        for (size_t k = 0; k < length; k++)
            text[k] = alphabet[random_below(sizeof alphabet - 1)];
        struct sheet *sheet = sheet_create(
            fields, &(struct sheet_style){(enum sheet_syntax)(i % 3), text, i % 5 ? NULL : text},
            &error);
        assert_true(!sheet == (*error.text != '\0'));
        for (size_t k = 0; sheet && sheet_field(sheet, k); k++)
            assert_non_null(sheet_field(sheet, k)->name);
        accepted += sheet != NULL;
        sheet_destroy(sheet);
        free(text);
    }
    assert_true(accepted > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_as_slurm_does),
        cmocka_unit_test(durations_and_times_read_back),
        cmocka_unit_test(slurms_own_times_are_read),
        cmocka_unit_test(any_format_has_known_fields_or_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
