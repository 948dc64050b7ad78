#include <stdbool.h>

#include "launcher/label.h"
#include "tests/unit/unit.h"

struct page {
    struct label_state state;
    struct buffer text;
    const char *format;
};

static void put(struct page *page, int task, int fd, const char *text, size_t size, bool last)
{
    struct frame *frame = frame_create(
        0, 0, 0, json_pack("{si si sb}", "task", task, "fd", fd, "last", last), text, size);

    label_append(&page->state, page->format ? page->format : LABEL_USUAL, 2, frame, &page->text);
    frame_unref(frame);
}

static void the_width_fits_the_highest_rank(void **state)
{
    assert_true(label_width(1) == 1 && label_width(10) == 1 && label_width(11) == 2);
}

static void a_label_never_stands_inside_a_line(void **state)
{
    struct page page = {0};

    put(&page, 0, 1, "a\n\nb", 4, false);
    put(&page, 7, 1, "", 0, true);
    put(&page, 0, 1, "c", 1, false);
    put(&page, 0, 2, "d", 1, false);
    put(&page, 10, 1, "e", 1, false);
    put(&page, 10, 1, "", 0, true);
    assert_made(buffer_take(&page.text), " 0: a\n 0: \n 0: bc\n 0: d\n10: e\n");
}

static void formats_are_checked_and_followed(void **state)
{
    static const char *const bad[] = {"",    "%s",   "%t%t",   "%t%",
                                      "%0t", "%12t", "%t%s%s", "%t and far too much more"};
    struct page page = {.format = "[%1t]<%s>:"};

    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(label_check(bad[i], &(struct error){0}), -1);
    assert_int_equal(label_check(page.format, &(struct error){0}), 0);
    put(&page, 3, 2, "a\n", 2, false);
    page.format = "%4t:";
    put(&page, 12, 1, "b\n", 2, false);
    assert_made(buffer_take(&page.text), "[3]<stderr>:a\n  12:b\n");
}

static void cutting_a_stream_changes_nothing(void **state)
{
    for (int trial = 0; trial < 1000; trial++) {
        struct page whole = {0};
        struct page cut = {0};
        char text[30];

        for (size_t i = 0; i < sizeof text; i++)
            text[i] = "a\n\r"[random_below(4)];
        put(&whole, 3, 1, text, sizeof text, true);
        for (size_t at = 0, piece; at < sizeof text; at += piece) {
            piece = (size_t)random_below((int)(sizeof text - at) + 1);
            put(&cut, 3, 1, text + at, piece, at + piece == sizeof text);
        }
        assert_int_equal(cut.text.size, whole.text.size);
        assert_memory_equal(cut.text.data, whole.text.data, whole.text.size);
        buffer_release(&whole.text);
        buffer_release(&cut.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_width_fits_the_highest_rank),
        cmocka_unit_test(a_label_never_stands_inside_a_line),
        cmocka_unit_test(formats_are_checked_and_followed),
        cmocka_unit_test(cutting_a_stream_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
