#include "base/wire.h"
#include "tests/unit/unit.h"

static void any_bytes_survive_json(void **state)
{
    for (int trial = 0; trial < 2000; trial++) {
        char bytes[40];
        size_t size = (size_t)random_below(sizeof bytes);
        size_t size_again;

        for (size_t i = 0; i < size; i++)
            bytes[i] = (char)random_below(256);
        json_t *sent = wire_from_bytes(bytes, size);
        char *text = json_dumps(sent, JSON_ENCODE_ANY);
        assert_non_null(text);
        json_t *received = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        char *again = wire_to_bytes(received, &size_again);
        assert_int_equal(size_again, size);
        assert_memory_equal(again, bytes, size);
        free(again);
        free(text);
        json_decref(received);
        json_decref(sent);
    }
}

static void lists_keep_empty_and_foreign_text(void **state)
{
    struct strv list = {0};

    strv_add_all(&list, (char *[]){"", "\xff\xfe", "caf\xc3\xa9", NULL});
    json_t *array = wire_from_strv(&list);
    json_array_append_new(array, wire_from_text(NULL));
    strv_release(&list);
    wire_to_strv(array, &list);
    assert_made(strv_join(&list, "|"), "|\xff\xfe|caf\xc3\xa9");
    strv_release(&list);
    json_decref(array);
}

static void missing_and_mistyped_members_read_as_nothing(void **state)
{
    json_t *object = json_pack("{si ss}", "number", 3, "text", "4");

    assert_true(wire_int(object, "number") == 3 && wire_real(object, "number") == 3);
    assert_true(wire_int(object, "text") == 0 && wire_int64(NULL, "any") == 0);
    assert_true(!wire_bool(object, "number") && wire_int_at(object, 0) == 0);
    assert_string_equal(wire_name(object, "number"), "");
    assert_made(wire_text(object, "absent"), "");
    assert_null(wire_to_text(object));
    json_decref(object);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_survive_json),
        cmocka_unit_test(lists_keep_empty_and_foreign_text),
        cmocka_unit_test(missing_and_mistyped_members_read_as_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
