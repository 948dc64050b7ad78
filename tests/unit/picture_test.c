/* The two pictures of a placement. */
#include "tests/unit/trial.h"
#include "topo/picture.h"

enum {
    MOST_RANKS = 3000
};

/* The node's ranks are those of the job from 10 on. */
static struct picture picture_of(const char *title)
{
    static int ranks[MOST_RANKS];

    for (int i = 0; i < MOST_RANKS; i++)
        ranks[i] = 10 + i;
    return (struct picture){title,           trial.topology, trial.usable, &trial.devices,
                            trial.placement, ranks,          trial.count};
}

static char *draw(int columns, bool colour)
{
    struct picture picture = picture_of("n1");
    struct buffer text = {0};

    picture_draw_text(&picture, columns, colour, &text);
    return buffer_take(&text);
}

static char *without_colour(char *text)
{
    for (char *start; (start = strchr(text, '\033'));) {
        const char *rest = start + strcspn(start, "m") + 1;

        memmove(start, rest, strlen(rest) + 1);
    }
    return text;
}

static void ranks_stand_on_their_cores_beside_their_devices(void **state)
{
    use_node("cards.xml");
    allow_only("0-6");
    place(2, 0, "gres=mic:2 mem-bind=local");
    assert_made(draw(80, false),
                "n1: 2 ranks on 2 sockets, 2 NUMA nodes, 8 cores, 8 CPUs, 2 MIC cards\n"
                "+- Socket 0 -------------------------+ +- Socket 1 -------------------------+\n"
                "|  0   1   2   3                     | |  4   5   6   7                     |\n"
                "| [10=-----------]                   | | [11=-------] x                     |\n"
                "| NUMA 0 16 GiB memory       rank 10 | | NUMA 1 16 GiB memory       rank 11 |\n"
                "| mic0   MIC card x100       rank 10 | | mic1   MIC card x100       rank 11 |\n"
                "+------------------------------------+ +------------------------------------+\n"
                "[7] rank 7   = claimed   - borrowed while free   x off limits\n"
                "CPU numbers stand above\n"
                "\n"
                "rank  CPUs  NUMA    devices\n"
                "  10  0-3   0 only  mic0\n"
                "  11  4-6   1 only  mic1\n");
}

static void text_fits_any_width_and_reads_the_same_in_colour(void **state)
{
    static const char *const nodes[] = {"gpus.xml", "hybrid.xml", "tiles.xml",
                                        "card.xml", "pu:1",       "[numa] pack:3 core:33 pu:2"};
    static const int counts[] = {0, 1, 7, MOST_RANKS};

    for (size_t i = 0; i < LENGTH(nodes) * LENGTH(counts); i++) {
        use_node(nodes[i / LENGTH(counts)]);
        place(counts[i % LENGTH(counts)], 0, i < LENGTH(counts) ? "gres=gpu:4" : "");
        for (int columns = 40; columns < 160; columns += 13) {
            char *text = draw(columns, false);

            for (const char *line = text; *line; line += strcspn(line, "\n") + 1)
                assert_in_range(strcspn(line, "\n"), 0, columns);
            assert_made(without_colour(draw(columns, true)), text);
            free(text);
        }
    }
}

static void thousands_of_ranks_are_summed_up(void **state)
{
    use_node("pack:2 [numa] core:2 pu:1");
    place(MOST_RANKS, 0, "");
    char *text = draw(80, false);
    assert_contains(text, "[10+749][11+749]");
    assert_contains(text, "1500 ranks");
    assert_contains(text, "2984 more");
    free(text);
}

static void svg_is_one_document_with_escaped_text(void **state)
{
    struct buffer svg = {0};

    use_node("gpus.xml");
    place(4, 0, "gres=gpu:4");
    const struct picture pictures[] = {picture_of("<a> & n\xc5\x93ud"), picture_of("b\033\xff")};
    picture_draw_svg(pictures, LENGTH(pictures), &svg);
    assert_contains(svg.data, ">&#60;a&#62; &#38; n\xc5\x93ud</text>");
    assert_contains(svg.data, ">b?\?</text>");
    assert_contains(svg.data, ">cuda3</text>");
    assert_contains(svg.data, ">rank 13</text>");
    assert_string_equal(strstr(svg.data, "</svg>"), "</svg>\n");
    buffer_release(&svg);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_stand_on_their_cores_beside_their_devices),
        cmocka_unit_test(text_fits_any_width_and_reads_the_same_in_colour),
        cmocka_unit_test(thousands_of_ranks_are_summed_up),
        cmocka_unit_test(svg_is_one_document_with_escaped_text),
    };

    return cmocka_run_group_tests(tests, NULL, end_trial);
}
