#include "base/size.h"
#include "tests/unit/unit.h"

/* -1 for a refusal. */
static int64_t parsed(const char *text)
{
    int64_t bytes;

    return size_parse(text, SIZE_MIB, &bytes, &(struct error){0}) < 0 ? -1 : bytes;
}

static void sizes_are_read(void **state)
{
    const char *bad[] = {"", "G", "-1", "1e3", "1X", "1Gi", "1GBs", "1,5G", "9999999T", ".0001K"};

    assert_true(parsed("0") == 0 && parsed("500") == 500 * SIZE_MIB && parsed("2k") == 2048);
    assert_true(parsed("1.5GiB") == 1536 * SIZE_MIB && parsed("1tb") == 1024 * SIZE_GIB);
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_true(parsed(bad[i]) == -1);
}

static void sizes_are_written(void **state)
{
    assert_made(size_format(1023), "1023 B");
    assert_made(size_format(1024), "1 KiB");
    assert_made(size_format(SIZE_MIB - 1), "1 MiB");
    assert_made(size_format(200 * SIZE_MIB + 400 * SIZE_KIB), "200 MiB");
    assert_made(size_format(1536 * SIZE_MIB), "1.5 GiB");
    assert_made(size_format(INT64_MAX), "8 EiB");
}

static void a_written_size_is_near_the_truth(void **state)
{
    for (int trial = 0; trial < 5000; trial++) {
        int64_t bytes = (int64_t)(1024 + random_below(1 << 20)) << random_below(29);
        char *text = size_format(bytes);
        char *space = strchr(text, ' ');

        memmove(space, space + 1, strlen(space));
        assert_in_range(parsed(text), bytes - bytes / 20, bytes + bytes / 20);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read),
        cmocka_unit_test(sizes_are_written),
        cmocka_unit_test(a_written_size_is_near_the_truth),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
