#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/tree/knock.h"
#include "tests/unit/unit.h"

#define KEY "00112233445566778899aabbccddeeff"

enum {
    RECORD_BYTES = 4 + 6 + 16
};

struct link {
    struct seal *parent;
    struct seal *agent;
    int ends[2];
};

static struct link open_link(void)
{
    struct knock call = knock_make(KEY);
    struct knock answer;
    struct link link = {.agent = knock_answer(KEY, &call, &answer)};

    link.parent = knock_check(KEY, &call, &answer);
    assert_true(link.parent && link.agent);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, link.ends), 0);
    return link;
}

static void close_link(const struct link *link)
{
    seal_destroy(link->parent);
    seal_destroy(link->agent);
    close(link->ends[0]);
    close(link->ends[1]);
}

static void record(const struct link *link, char bytes[RECORD_BYTES])
{
    assert_int_equal(seal_write(link->parent, link->ends[0], "secret", 6), 6);
    assert_int_equal(read(link->ends[1], bytes, RECORD_BYTES), RECORD_BYTES);
    assert_null(memmem(bytes, RECORD_BYTES, "secret", 6));
}

static ssize_t play(const struct link *link, struct seal *reader, const char bytes[RECORD_BYTES])
{
    char text[16];

    assert_int_equal(write(link->ends[0], bytes, RECORD_BYTES), RECORD_BYTES);
    return seal_read(reader, link->ends[1], text, sizeof text);
}

static void bytes_arrive_however_they_are_cut(void **state)
{
    const size_t size = 3 << 20;
    struct link link = open_link();
    char *sent = xmalloc(size);
    char *got = xmalloc(size);
    size_t piece = 0;

    for (size_t i = 0; i < size; i++)
        sent[i] = (char)random_below(256);
    setsockopt(link.ends[0], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
    for (size_t written = 0, taken = 0; taken < size;) {
        if (piece == 0 && written < size)
            piece = 1 + (size_t)random_below((int)(size - written) / (1 + random_below(200)) + 1) %
                            (size - written);
        ssize_t done = piece ? seal_write(link.parent, link.ends[0], sent + written, piece) : 0;

        assert_true(done >= 0 || errno == EAGAIN);
        written += done > 0 ? (size_t)done : 0;
        piece = done > 0 ? 0 : piece;
        done = seal_read(link.agent, link.ends[1], got + taken,
                         1 + (size_t)random_below(30000) % (size - taken));
        assert_true(done > 0 || errno == EAGAIN);
        taken += done > 0 ? (size_t)done : 0;
    }
    assert_memory_equal(got, sent, size);
    free(got);
    free(sent);
    close_link(&link);
}

static void no_changed_bit_opens(void **state)
{
    for (int bit = 0; bit < 8 * RECORD_BYTES; bit++) {
        struct link link = open_link();
        char bytes[RECORD_BYTES];

        record(&link, bytes);
        bytes[bit / 8] = (char)(bytes[bit / 8] ^ 1 << bit % 8);
        assert_int_equal(play(&link, link.agent, bytes), -1);
        close_link(&link);
    }
}

static void a_record_opens_once_in_its_own_place(void **state)
{
    struct link link = open_link();
    struct link other = open_link();
    char first[RECORD_BYTES];
    char second[RECORD_BYTES];

    record(&link, first);
    record(&link, second);
    assert_int_equal(play(&other, other.agent, first), -1);
    assert_int_equal(play(&link, link.parent, first), -1);
    assert_int_equal(play(&link, link.agent, first), 6);
    assert_int_equal(play(&link, link.agent, first), -1);
    assert_int_equal(errno, EBADMSG);
    assert_int_equal(play(&link, link.agent, second), -1);
    close_link(&other);
    close_link(&link);
}

static void a_knock_takes_the_key(void **state)
{
    struct knock call = knock_make(KEY);
    struct knock later = knock_make(KEY);
    struct knock answer;

    assert_null(knock_answer("ffeeddccbbaa99887766554433221100", &call, &answer));
    assert_null(knock_check(KEY, &call, &call));
    seal_destroy(knock_answer(KEY, &call, &answer));
    assert_null(knock_check(KEY, &later, &answer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_arrive_however_they_are_cut),
        cmocka_unit_test(no_changed_bit_opens),
        cmocka_unit_test(a_record_opens_once_in_its_own_place),
        cmocka_unit_test(a_knock_takes_the_key),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
