#include "tests/unit/unit.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/farm/list.h"
#include "launcher/farm/logbook.h"
#include "launcher/farm/words.h"

static char path[] = "/tmp/muster-farm-test-XXXXXX";

static int make_file(void **state)
{
    return close(mkstemp(path));
}

static int remove_file(void **state)
{
    return unlink(path);
}

static void write_file(const char *content, size_t size)
{
    assert_int_equal(file_replace(path, content, size, &(struct error){0}), 0);
}

static void simple_lines_are_split(void **state)
{
    static const char *const cases[][2] = {
        {"./a  --b=c\t1,2 ", "./a|--b=c|1,2"},
        {"a 'b \"$c' \"d 'e\"f ''", "a|b \"$c|d 'ef|"},
        {"/bin/echo echo", "/bin/echo|echo"},
        {"ech caf\xc3\xa9", "ech|caf\xc3\xa9"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct strv words = {0};

        assert_true(words_split(cases[i][0], &words));
        assert_made(strv_join(&words, "|"), cases[i][1]);
        strv_release(&words);
    }
}

static void the_rest_is_left_to_the_shell(void **state)
{
    static const char *const lines[] = {
        "A=1 a", "echo a", "'cd' /", ". a",   ":",      "while",   "time a", "a $b", "a \"$b\"",
        "a `b`", "a\\ b",  "a 'b",   "a >b",  "a|b",    "a;b",     "a &",    "(a)",  "a *",
        "a ?",   "a [b]",  "a ~",    "a # b", "{ a; }", "a {b,c}", "! a",    "''",   "%1"};

    for (size_t i = 0; i < LENGTH(lines); i++) {
        struct strv words = {0};

        if (words_split(lines[i], &words))
            fail_msg("'%s' would start without a shell", lines[i]);
        assert_int_equal(words.count, 0);
    }
}

static void lines_survive_the_edges_of_reads(void **state)
{
    enum {
        LINES = 400
    };
    struct buffer content = {0};
    int lengths[LINES];

    for (int i = 0; i < LINES; i++) {
        lengths[i] = random_below(i % 50 ? 2000 : 200000) * (random_below(5) > 0);
        memset(buffer_reserve(&content, (size_t)lengths[i]), 'x', (size_t)lengths[i]);
        buffer_commit(&content, (size_t)lengths[i]);
        buffer_printf(&content, random_below(2) ? "\r\n" : "\n");
    }
    write_file(content.data, content.size);
    struct list *list = list_open(path, &(struct error){0});
    int count = list_count(list);
    for (int i = 0; i < LINES; i++) {
        if (lengths[i] == 0)
            continue;
        struct farm_line *line = list_take(list);
        assert_int_equal(line->number, i + 1);
        assert_int_equal(strlen(line->text), lengths[i]);
        count--;
        free(line);
    }
    assert_true(list_is_exhausted(list));
    assert_int_equal(count, 0);
    list_close(list);
    buffer_release(&content);
}

static void a_record_cut_anywhere_has_only_its_whole_successes(void **state)
{
    const struct logbook_setting setting = {path, path};
    struct farm_line *lines[] = {farm_line_create(12, "a", 1), farm_line_create(1, "a", 1),
                                 farm_line_create(2, "b", 1)};
    const int statuses[] = {0, 0, 10};
    struct buffer whole = {0};
    struct error error;

    write_file("", 0);
    struct logbook *logbook = logbook_open(&setting, &error);
    for (size_t i = 0; i < LENGTH(lines); i++)
        assert_int_equal(logbook_add(logbook, lines[i], statuses[i], &error), 0);
    assert_null(logbook_open(&setting, &error));
    logbook_close(logbook);
    file_read(path, SIZE_MAX, &whole, &error);
    for (size_t size = strcspn(whole.data, "\n") + 1, rows = 0; size <= whole.size;
         rows += whole.data[size++] == '\n') {
        write_file(whole.data, size);
        assert_non_null(logbook = logbook_open(&setting, &error));
        for (size_t i = 0; i < LENGTH(lines); i++)
            assert_int_equal(logbook_has(logbook, lines[i]), i < rows && statuses[i] == 0);
        logbook_close(logbook);
    }
    for (size_t i = 0; i < LENGTH(lines); i++)
        free(lines[i]);
    buffer_release(&whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simple_lines_are_split),
        cmocka_unit_test(the_rest_is_left_to_the_shell),
        cmocka_unit_test(lines_survive_the_edges_of_reads),
        cmocka_unit_test(a_record_cut_anywhere_has_only_its_whole_successes),
    };

    return cmocka_run_group_tests(tests, make_file, remove_file);
}
