#include "pool/store.h"

#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "pool/scripts.h"
#include "tests/unit/unit.h"

static int open_store(void **state)
{
    struct error error;

    return (*state = store_open(":memory:", false, &error)) ? 0 : -1;
}

static int close_store(void **state)
{
    store_close(*state);
    return 0;
}

static void save(struct store *store, int64_t number, const char *script, size_t size)
{
    struct frame *frame =
        frame_create(POOL_SUBMIT, 0, 0,
                     json_pack("{s{s[s] si}}", "script", "env", "A=1", "umask", 18), script, size);

    scripts_save(store, number, frame);
    frame_unref(frame);
}

static int64_t count_texts(struct store *store)
{
    return store_read_number(store, "SELECT count(*) FROM texts", NULL);
}

static void equal_texts_are_kept_once_and_while_in_use(void **state)
{
    struct store *store = *state;
    struct error error;

    save(store, 1, "a\0\xff", 3);
    save(store, 2, "a\0\xff", 3);
    save(store, 3, "a\0b", 3);
    assert_int_equal(count_texts(store), 3);
    scripts_forget(store, 1);
    scripts_forget(store, 3);
    assert_int_equal(count_texts(store), 2);

    struct frame *frame = scripts_load(store, 2, &error);
    const json_t *script = json_object_get(frame_body(frame), "script");
    assert_int_equal(frame_data_size(frame), 3);
    assert_memory_equal(frame_data(frame), "a\0\xff", 3);
    assert_int_equal(wire_int(script, "umask"), 18);
    assert_string_equal(json_string_value(json_array_get(json_object_get(script, "env"), 0)),
                        "A=1");
    frame_unref(frame);

    scripts_forget(store, 2);
    assert_int_equal(count_texts(store), 0);
    assert_null(scripts_load(store, 2, &error));
}

static void a_failed_transaction_leaves_nothing(void **state)
{
    struct store *store = *state;
    size_t size = 1 << 20;
    char *large = xcalloc(size, 1);
    struct error error;

    store_read_number(store, "PRAGMA max_page_count = 50", NULL);
    save(store, 1, "a", 1);
    save(store, 2, large, size);
    save(store, 3, "c", 1);
    assert_int_equal(store_commit(store, &error), -1);
    assert_contains(error.text, "full");
    assert_int_equal(count_texts(store), 0);
    save(store, 1, "a", 1);
    assert_int_equal(store_commit(store, &error), 0);
    assert_int_equal(count_texts(store), 2);
    free(large);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(equal_texts_are_kept_once_and_while_in_use, open_store,
                                        close_store),
        cmocka_unit_test_setup_teardown(a_failed_transaction_leaves_nothing, open_store,
                                        close_store),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
