/* The pure parts of a pool's commands. */

#include "tests/unit/unit.h"

#include <time.h>

#include "base/wire.h"
#include "launcher/pool/commands/batch_options.h"
#include "launcher/pool/commands/cell.h"
#include "launcher/pool/commands/filter.h"
#include "launcher/pool/commands/moment.h"
#include "launcher/pool/commands/script.h"
#include "launcher/pool/commands/totals.h"

static struct error error;

static char *cleaned(const char *text, size_t size)
{
    struct buffer script = {0};

    buffer_append(&script, text, size);
    if (script_clean(&script, "job", &error) == 0)
        return buffer_take(&script);
    buffer_release(&script);
    return NULL;
}
#define CLEANED(text) cleaned(text, sizeof(text) - 1)

static void scripts_are_cleaned(void **state)
{
    assert_made(CLEANED("\xef\xbb\xbf#!/bin/sh\r\n\r\necho"), "#!/bin/sh\n\necho\n");
    assert_made(CLEANED("#!/bin/sh\recho\r"), "#!/bin/sh\necho\n");
    assert_made(CLEANED("printf 'a\rb'\n"), "printf 'a\rb'\n");
    assert_null(CLEANED(" \r\n"));
    assert_string_equal(error.text, "job is empty");
    assert_null(CLEANED("#\0!\0"));
    assert_contains(error.text, "UTF-16");
}

static int note_directive(void *notes, int line, const struct strv *words, struct error *unused)
{
    char *joined = strv_join(words, "|");

    buffer_printf(notes, "%d:%s;", line, joined);
    free(joined);
    return 0;
}

static void directives_follow_sbatch(void **state)
{
    struct buffer notes = {0};

    assert_int_equal(script_read_directives("#!/bin/sh\n"
                                            "#SBATCH -J 'a b'  -o \"x#y\" # it's a comment\n"
                                            "\n"
                                            "  # text\n"
                                            "##SBATCH -n 1\n"
                                            " #SBATCH -n 2\n"
                                            "#SBATCHED\n"
                                            "#MUSTER\t--mem=1G\xc2\xa0-J a\\ b#c\n"
                                            "echo\n"
                                            "#SBATCH -n 3\n",
                                            "job", note_directive, &notes, &error),
                     0);
    assert_string_equal(notes.data, "2:#SBATCH|-J|a b|-o|x#y;8:#MUSTER|--mem=1G|-J|a b;");
    assert_int_equal(
        script_read_directives("#\n#SBATCH -J 'a\n", "job", note_directive, &notes, &error), -1);
    assert_string_equal(error.text, "job:2: the quote ' is not closed");
    buffer_release(&notes);
}

/* Returns NULL for a failure. */
static struct request *request_of(const char *command, const char *script)
{
    struct batch_options *options = batch_options_create();
    struct request *request = request_create();
    struct strv argv = {0};

    strv_split(&argv, command, " ");
    if (batch_options_parse(options, (int)argv.count, argv.items, &error) < 0 ||
        batch_options_read(options, script, "job", &error) < 0 ||
        batch_options_apply(options, request, &error) < 0) {
        request_destroy(request);
        request = NULL;
    }
    strv_release(&argv);
    batch_options_destroy(options);
    return request;
}

static void the_command_line_wins(void **state)
{
    struct request *request = request_of("batch -n 3 --mem-per-cpu=1K -w b --signal=B:USR1@5",
                                         "#SBATCH --ntasks=8 --mem 1G --nodelist=a -c 1\n"
                                         "#MUSTER -c 2 -t 1\n");

    assert_non_null(request);
    assert_int_equal(request->shape.ranks, 3);
    assert_int_equal(request->parts[0].cores, 2);
    assert_int_equal(request->memory, 0);
    assert_int_equal(request->memory_per_core, 1024);
    assert_int_equal(hosts_count(request->hosts), 1);
    assert_string_equal(hosts_at(request->hosts, 0).name, "b");
    assert_true(request->time_limit == 60 && request->warning_lead == 5);
    request_destroy(request);
}

static void bad_directives_name_their_line(void **state)
{
    static const char *const cases[][2] = {
        {"#\n#SBATCH -n x\n#SBATCH -c 1\n", "job:2: --ntasks: "},
        {"#SBATCH --colour\n", "job:1: unknown option --colour"},
        {"#SBATCH -n 1 2\n", "job:1: '2' is not an option"},
        {"#SBATCH --label\n", "job:1: --label: it is about one launch"},
        {"#SBATCH --wrap=x\n", "job:1: --wrap: "},
        {"#SBATCH -o %q\n", "job:1: -o: '%q'"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_null(request_of("batch", cases[i][0]));
        assert_contains(error.text, cases[i][1]);
    }
}

static char *cell(char *(*format)(enum cell_kind, const json_t *), enum cell_kind kind,
                  json_t *value)
{
    char *text = format(kind, value);

    json_decref(value);
    return text;
}

static void text_cannot_disturb_a_terminal(void **state)
{
    assert_made(cell_tame("a\033[2J\n\x7f\xc2\x9b\xff\xe2\x82"),
                "a\\x1b[2J\\x0a\\x7f\\xc2\\x9b\\xff\\xe2\\x82");
    assert_made(cell_tame("gr\xc3\xbcn \xe2\x82\xac \xf0\x9f\x98\x80"),
                "gr\xc3\xbcn \xe2\x82\xac \xf0\x9f\x98\x80");
    assert_int_equal(cell_width("gr\xc3\xbcn"), 4);
}

static void cells_are_for_people(void **state)
{
    assert_made(cell(cell_format, CELL_JOULES, json_null()), "-");
    assert_made(cell(cell_format, CELL_TIME, json_integer(0)), "-");
    assert_made(cell(cell_format, CELL_TIME_LIMIT, json_real(0)), "none");
    assert_made(cell(cell_format, CELL_DURATION, json_real(90061.5)), "1-01:01:01");
    assert_made(cell(cell_format, CELL_NUMBER, json_real(0.5)), "0.50");
    assert_made(cell(cell_format, CELL_TEXT, json_pack("[s, s]", "a", "b")), "a,b");
}

static void names_stay_text_in_csv(void **state)
{
    static const char *const cases[][2] = {
        {"=1+1", "'=1+1"}, {" @x", "' @x"},     {"-x", "'-x"},          {"+a,b", "\"'+a,b\""},
        {"007", "'007"},   {"1e5", "'1e5"},     {"3-4", "'3-4"},        {"3d", "3d"},
        {"e1", "e1"},      {"\t=x", "\\x09=x"}, {"a\"b", "\"a\"\"b\""},
    };

    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_made(cell(cell_csv, CELL_TEXT, wire_from_text(cases[i][0])), cases[i][1]);
    assert_made(cell(cell_csv, CELL_NUMBER, json_string("12")), "12");
    assert_made(cell(cell_csv, CELL_JOULES, json_null()), "");
}

static void json_has_unicode(void **state)
{
    json_t *wire = json_pack("{s:[o, o]}", "a", wire_from_text("\xc3\xbc"), wire_from_text("\xfc"));
    json_t *plain = cell_to_unicode(wire);

    assert_made(json_dumps(plain, JSON_ENSURE_ASCII), "{\"a\": [\"\\u00FC\", \"\\u00FC\"]}");
    json_decref(plain);
    json_decref(wire);
}

static void moments_are_read(void **state)
{
    static const struct {
        const char *text;
        double hours; /* after the start of 2030-01-31 in a zone two hours ahead of UTC */
    } cases[] = {
        {"now", 10},
        {"now+1h", 11},
        {"now-30", 9.5},
        {"today", 0},
        {"Tomorrow+8h", 32},
        {"14:30", 14.5},
        {"2030-01-31", 0},
        {"2030-02-01 01:00", 25},
        {"2030-01-31T03:00:00", 3},
        {"2030-01-31T03:00Z", 5},
        {"2030-01-31T03:00:00-01:00", 6},
    };
    static const char *const bad[] = {"", "soon", "now+", "2030-02-30", "01/02/2030", "14:30x"};
    const double midnight = 1896040800;
    double moment;

    setenv("TZ", "TEST-2", 1);
    tzset();
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_int_equal(moment_parse(cases[i].text, midnight + 36000, &moment, &error), 0);
        assert_int_equal(moment - midnight, cases[i].hours * 3600);
    }
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_int_equal(moment_parse(bad[i], midnight, &moment, &error), -1);
}

/* Returns NULL for a failure. */
static char *filter_of(const char *command)
{
    json_t *filter = json_object();
    struct strv argv = {0};

    strv_split(&argv, command, " ");
    int result = filter_parse(&(struct option_table){0},
                              (struct option_group[]){{filter_option_rows, filter}, {0}},
                              (int)argv.count, argv.items, filter, &error);
    char *text = result < 0 ? NULL : json_dumps(filter, JSON_COMPACT | JSON_SORT_KEYS);

    strv_release(&argv);
    json_decref(filter);
    return text;
}

static void filters_are_read(void **state)
{
    assert_made(filter_of("queue 7,8.0 -t PD,Failed 12_[1-2]"),
                "{\"ids\":[\"7\",\"8.0\",\"12_1\",\"12_2\"],\"states\":[\"pending\",\"failed\"]}");
    assert_null(filter_of("cancel --name="));
    assert_null(filter_of("cancel ,"));
    assert_null(filter_of("cancel 1.2_3"));
    assert_null(filter_of("cancel -t asleep"));
}

static void totals_keep_the_unknown_apart(void **state)
{
    json_t *jobs = json_loads("[{\"state\": \"failed\", \"cores\": 4, \"elapsed_seconds\": 2},"
                              " {\"state\": \"completed\", \"energy_joules\": 5.0},"
                              " {\"state\": \"failed\", \"cores\": 1, \"elapsed_seconds\": 3}]",
                              0, NULL);
    struct strv keys = {(char *[]){"state", NULL}, 1};
    struct totals *sums = totals_create(&keys);

    for (size_t i = 0; i < json_array_size(jobs); i++)
        totals_add(sums, json_array_get(jobs, i));
    json_t *totals = totals_finish(sums);
    assert_int_equal(json_array_size(totals), 3);
    assert_int_equal(wire_real(json_array_get(totals, 1), "core_seconds"), 11);
    assert_true(json_is_null(json_object_get(json_array_get(totals, 1), "energy_joules")));
    assert_int_equal(wire_int(json_array_get(totals, 2), "jobs"), 3);
    assert_int_equal(wire_int(json_array_get(totals, 2), "jobs_with_energy"), 1);
    json_decref(totals);
    json_decref(jobs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scripts_are_cleaned),
        cmocka_unit_test(directives_follow_sbatch),
        cmocka_unit_test(the_command_line_wins),
        cmocka_unit_test(bad_directives_name_their_line),
        cmocka_unit_test(text_cannot_disturb_a_terminal),
        cmocka_unit_test(cells_are_for_people),
        cmocka_unit_test(names_stay_text_in_csv),
        cmocka_unit_test(json_has_unicode),
        cmocka_unit_test(moments_are_read),
        cmocka_unit_test(filters_are_read),
        cmocka_unit_test(totals_keep_the_unknown_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
