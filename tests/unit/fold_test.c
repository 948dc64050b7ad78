#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "launcher/job/fold.h"
#include "launcher/protocol.h"
#include "tests/unit/unit.h"
#include "topo/indexes.h"

enum {
    RANKS = 4
};

static void keep(void *page, int fd, const char *text, size_t size)
{
    buffer_append(page, text, size);
}

static void put_on(int fd, struct fold *fold, int type, int rank, const char *text)
{
    struct frame *frame =
        frame_create(type, 0, 0, json_pack("{si si}", "task", rank, "fd", fd), text, strlen(text));

    fold_receive(fold, frame);
    frame_unref(frame);
}

static void put(struct fold *fold, int type, int rank, const char *text)
{
    put_on(1, fold, type, rank, text);
}

static void streams_fold_whichever_is_read_first(void **state)
{
    struct buffer page = {0};
    struct fold *fold = fold_create(EV_DEFAULT, 2, keep, &page);

    put_on(2, fold, MESSAGE_OUTPUT, 0, "err\n");
    put_on(1, fold, MESSAGE_OUTPUT, 0, "out\n");
    put_on(1, fold, MESSAGE_OUTPUT, 1, "out\n");
    put_on(2, fold, MESSAGE_OUTPUT, 1, "err\n");
    assert_made(buffer_take(&page), "0-1: err\n0-1: out\n");
    fold_destroy(fold);
}

static void shared_lines_fold_around_those_of_one_rank(void **state)
{
    struct buffer page = {0};
    struct fold *fold = fold_create(EV_DEFAULT, 3, keep, &page);

    put(fold, MESSAGE_OUTPUT, 2, "a\ntwo\nb\nb\n");
    put(fold, MESSAGE_OUTPUT_PART, 0, "ban");
    put(fold, MESSAGE_OUTPUT, 0, "n");
    put(fold, MESSAGE_OUTPUT, 0, "er\na\nb\nb\n");
    put(fold, MESSAGE_OUTPUT, 1, "a\nb");
    fold_flush(fold);
    assert_made(buffer_take(&page), "0: banner\n0-2: a\n2: two\n0-2: b\n0,2: b\n");
    fold_destroy(fold);
}

/* Gives each rank the letters that are printed for it. */
static void unfold(char *page, struct buffer *read)
{
    hwloc_bitmap_t ranks = hwloc_bitmap_alloc();

    for (char *line; (line = strsep(&page, "\n")) && *line;) {
        hwloc_bitmap_zero(ranks);
        assert_int_equal(indexes_parse(strsep(&line, ":"), ranks, &(struct error){0}), 0);
        for (int rank = -1; (rank = hwloc_bitmap_next(ranks, rank)) >= 0;)
            buffer_printf(&read[rank], "%s\n", line + 1);
    }
    hwloc_bitmap_free(ranks);
}

static void each_rank_keeps_its_lines_and_their_order(void **state)
{
    for (int trial = 0; trial < 2000; trial++) {
        struct buffer written[RANKS] = {0};
        struct buffer read[RANKS] = {0};
        struct buffer page = {0};
        struct fold *fold = fold_create(EV_DEFAULT, RANKS - trial % 2, keep, &page);

        for (int i = 0; i < 40; i++) {
            char line[] = {(char)('a' + random_below(2 + trial % 5)), '\n', '\0'};
            int rank = random_below(RANKS);

            buffer_printf(&written[rank], "%s", line);
            put(fold, MESSAGE_OUTPUT, rank, line);
        }
        fold_flush(fold);
        unfold(page.data, read);
        for (int rank = 0; rank < RANKS; rank++) {
            char *expected = buffer_take(&written[rank]);

            assert_made(buffer_take(&read[rank]), expected);
            free(expected);
        }
        buffer_release(&page);
        fold_destroy(fold);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_lines_fold_around_those_of_one_rank),
        cmocka_unit_test(streams_fold_whichever_is_read_first),
        cmocka_unit_test(each_rank_keeps_its_lines_and_their_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
