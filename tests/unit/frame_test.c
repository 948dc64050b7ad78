#include "base/buffer.h"
#include "base/frame.h"
#include "base/queue.h"
#include "base/wire.h"
#include "tests/unit/unit.h"

/* Feeds the bytes in pieces of random size. */
static int read_frames(const char *bytes, size_t size, struct queue *frames, struct error *error)
{
    struct frame_reader reader = {0};
    int result = 0;

    for (size_t at = 0; result == 0 && at < size;) {
        struct frame *frame;
        size_t wanted;
        char *space = frame_reader_space(&reader, &wanted);
        size_t piece = 1 + (size_t)random_below((int)(wanted < size - at ? wanted : size - at));

        memcpy(space, bytes + at, piece);
        at += piece;
        result = frame_reader_advance(&reader, piece, &frame, error);
        if (frame)
            queue_push(frames, frame);
    }
    frame_reader_release(&reader);
    return result;
}

static void the_layout_is_as_documented(void **state)
{
    const char expected[] = "Mu\1\7\0\0\1\2\xff\xff\xff\xfd\0\0\0\2\0\0\0\3{}xyz";
    struct frame *frame = frame_create(7, 258, -3, json_object(), "xyz", 3);

    assert_int_equal(frame_size(frame), sizeof expected - 1);
    assert_memory_equal(frame_bytes(frame), expected, sizeof expected - 1);
    frame_unref(frame);
}

static void frames_survive_any_cutting(void **state)
{
    struct buffer stream = {0};
    struct queue frames = {0};
    struct error error;
    char data[500];

    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (char)random_below(256);
    for (int i = 0; i < (int)sizeof data; i++) {
        struct frame *frame = frame_create(
            i % 256, i - 4, -i, i % 3 ? json_pack("{si}", "i", i) : NULL, data, (size_t)i);

        buffer_append(&stream, frame_bytes(frame), frame_size(frame));
        frame_unref(frame);
    }
    buffer_append(&stream, "Mu\1", 3);
    assert_int_equal(read_frames(stream.data, stream.size, &frames, &error), 0);
    assert_int_equal(frames.count, sizeof data);
    for (int i = 0; frames.count > 0; i++) {
        struct frame *frame = queue_pop(&frames);

        assert_true(frame_type(frame) == i % 256 && frame_from(frame) == i - 4 &&
                    frame_to(frame) == -i);
        assert_true(i % 3 ? wire_int(frame_body(frame), "i") == i : !frame_body(frame));
        assert_int_equal(frame_data_size(frame), i);
        assert_memory_equal(frame_data(frame), data, (size_t)i);
        frame_unref(frame);
    }
    queue_release(&frames);
    buffer_release(&stream);
}

static void assert_header_refused(const char *header, const char *why)
{
    struct queue frames = {0};
    struct error error;

    assert_int_equal(read_frames(header, FRAME_HEADER_SIZE, &frames, &error), -1);
    assert_contains(error.text, why);
}

static void bad_headers_are_refused(void **state)
{
    assert_header_refused("Last login: yesterday", "something other than Muster");
    assert_header_refused("Mu\11\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", "protocol 9");
    assert_header_refused("Mu\1\1\0\0\0\0\0\0\0\0\4\0\0\1\0\0\0\0", "past the limit");
    assert_header_refused("Mu\1\1\0\0\0\0\0\0\0\0\0\0\0\0\x40\0\0\1", "past the limit");
}

static void a_body_that_is_no_object_reads_as_none(void **state)
{
    const char stream[] = "Mu\1\1\0\0\0\0\0\0\0\0\0\0\0\2\0\0\0\0[]"
                          "Mu\1\1\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\1{}";
    struct queue frames = {0};
    struct error error;

    assert_int_equal(read_frames(stream, sizeof stream - 1, &frames, &error), 0);
    assert_int_equal(frames.count, 2);
    for (struct frame *frame; (frame = queue_pop(&frames)); frame_unref(frame))
        assert_null(frame_body(frame));
    queue_release(&frames);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_layout_is_as_documented),
        cmocka_unit_test(frames_survive_any_cutting),
        cmocka_unit_test(bad_headers_are_refused),
        cmocka_unit_test(a_body_that_is_no_object_reads_as_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
