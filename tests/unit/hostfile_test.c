/* Host lists and host files. */

#include <sys/mman.h>
#include <unistd.h>

#include "alloc/hostfile.h"
#include "base/file.h"
#include "tests/unit/pace.h"

static struct error error;
static bool names_ranks;

static int read_bytes(struct hosts *hosts, const char *bytes, size_t size)
{
    int fd = memfd_create("hosts", 0);
    char *path = xasprintf("/proc/self/fd/%d", fd);

    assert_int_equal(file_write_fd(fd, bytes, size), 0);
    int result = hostfile_read(hosts, path, &names_ranks, &error);
    free(path);
    close(fd);
    return result;
}

static int read_text(struct hosts *hosts, const char *text, struct error *unused)
{
    return read_bytes(hosts, text, strlen(text));
}

typedef int reader_fn(struct hosts *hosts, const char *text, struct error *error);

/* Each host is expected as USER@NAME*SLOTS/CAPACITY, without the parts that it lacks. */
static void assert_hosts(reader_fn *reader, const char *text, const char *expected)
{
    struct hosts *hosts = hosts_create();
    struct buffer out = {0};

    if (reader(hosts, text, &error) < 0)
        fail_msg("%s: %s", text, error.text);
    for (size_t i = 0; i < hosts_count(hosts); i++) {
        struct host host = hosts_at(hosts, i);

        buffer_printf(&out, "%s%s%s%s", i ? " " : "", host.user ? host.user : "",
                      host.user ? "@" : "", host.name);
        if (host.slots)
            buffer_printf(&out, "*%d", host.slots);
        if (host.capacity)
            buffer_printf(&out, "/%d", host.capacity);
    }
    assert_made(buffer_take(&out), expected);
    hosts_destroy(hosts);
}

static void assert_refused(reader_fn *reader, const char *text, const char *why)
{
    struct hosts *hosts = hosts_create();

    if (reader(hosts, text, &error) == 0)
        fail_msg("'%s' was accepted", text);
    assert_contains(error.text, why);
    hosts_destroy(hosts);
}

static void lists_have_ranges_counts_users_and_addresses(void **state)
{
    assert_hosts(hosts_add_list, "b,a.example.org", "b a.example.org");
    assert_hosts(hosts_add_list, "me@n[1-2]:4,10.0.0.1:2", "me@n1*4 me@n2*4 10.0.0.1*2");
    assert_hosts(hosts_add_list, "fd00::1,me@[fd00::2]:4", "fd00::1 me@fd00::2*4");
    assert_hosts(hosts_add_list, "n1,n2,N1", "n1*2 n2*1");
    assert_hosts(hosts_add_list, "n1:2,n2,n1:3", "n1*5 n2");
}

static void bad_lists_are_refused(void **state)
{
    assert_refused(hosts_add_list, " ,", "no host");
    assert_refused(hosts_add_list, "n1:0", "slots of n1");
    assert_refused(hosts_add_list, "-v", "not a host name");
    assert_refused(hosts_add_list, "n1;n2", "not a host name");
    assert_refused(hosts_add_list, "-l@n1", "user name");
    assert_refused(hosts_add_list, "a@n1,b@n1", "two different users");
    assert_refused(hosts_add_list, "n1,2,3", "'2' is a number");
    assert_refused(hosts_add_list, "n1:65535,n1", "more than 65535 slots");
}

static void files_have_every_common_form(void **state)
{
    assert_hosts(read_text, "n2\nn2\nn1\n", "n2*2 n1*1");
    assert_hosts(read_text, "# all\nn1 slots=2 # one\n10.0.0.2 slots=1 max_slots=4\n",
                 "n1*2 10.0.0.2*1/4");
    assert_hosts(read_text, "n1:2\nn2 : 3\nn3 4\nn4 CPU = 5 user=me", "n1*2 n2*3 n3*4 me@n4*5");
    assert_hosts(read_text, "n[01-02, 7],gpu1 gpu2", "n01 n02 n7 gpu1 gpu2");
    assert_hosts(read_text, "n[1-2] max-slots=3", "n1*3/3 n2*3/3");
    assert_hosts(read_text, "n1:2 max_slots=4", "n1*2/4");
    assert_hosts(read_text, "fd00::1 slots=2\n[fd00::2] slots=3", "fd00::1*2 fd00::2*3");
    assert_false(names_ranks);
}

static void files_may_be_saved_in_any_way(void **state)
{
    const char *ends[] = {"\n", "\r\n", "\r", " \t\n\n", " # note\r\n", "\n\xef\xbb\xbf"};
    const char *gaps[] = {" ", "\t", "   ", "\xc2\xa0"};
    const char *counts[] = {"slots=", "SLOTS = ", ":", ""};

    for (int trial = 0; trial < 300; trial++) {
        struct buffer text = {0};

        buffer_printf(&text, "%s", random_below(2) ? "\xef\xbb\xbf" : "");
        for (int host = 1; host <= 3; host++) {
            buffer_printf(&text, "%s", random_below(2) ? gaps[random_below(LENGTH(gaps))] : "");
            buffer_printf(&text, "n%d%s", host, gaps[random_below(LENGTH(gaps))]);
            buffer_printf(&text, "%s%d", counts[random_below(LENGTH(counts))], host);
            buffer_printf(&text, "%s", ends[random_below(LENGTH(ends))]);
        }
        assert_hosts(read_text, text.data, "n1*1 n2*2 n3*3");
        buffer_release(&text);
    }
}

static void errors_give_the_line(void **state)
{
    struct hosts *hosts = hosts_create();

    assert_refused(read_text, "# none\n", "names no host");
    assert_refused(read_text, "n1\r\n\r\nn2 slots=x", ":3: 'x' is not a whole number");
    assert_refused(read_text, "n1 ifhn=eth0", ":1: 'ifhn=eth0' is not understood");
    assert_refused(read_text, "n1\nslots=2", ":2: the line names no host");
    assert_refused(read_text, "n1 slots=4 max_slots=2", "more than max_slots=2");
    assert_refused(read_text, "n1:4 max_slots=2", "more than max_slots=2");
    assert_int_equal(read_bytes(hosts, "\xff\xfen\0001\0", 6), -1);
    assert_contains(error.text, "UTF-16");
    hosts_destroy(hosts);
}

static void ambiguous_lines_are_refused(void **state)
{
    assert_refused(read_text, "n1,4", "'4' is a number");
    assert_refused(read_text, "      4 n1", "'4' is a number");
    assert_refused(read_text, "n1 slots=2 n2 slots=3", "'n2' follows a count");
    assert_refused(read_text, "n1 4 all.q@n1 UNDEFINED", "follows a count");
    assert_refused(read_text, "n1 2 3", "a count twice");
    assert_refused(read_text, "n1:2 slots=3", "a count of its own");
    assert_refused(read_text, "n1 user=a,b", "not a user name");
}

static void rank_files_are_put_in_rank_order(void **state)
{
    struct hosts *hosts = hosts_create();
    size_t count;

    assert_int_equal(read_text(hosts, "rank 2=a\nrank 0 = b slot=1:0-2\nrank 1=a slot=3", NULL), 0);
    assert_true(names_ranks);
    const struct host_mention *mentions = hosts_mentions(hosts, &count);
    assert_true(count == 3 && mentions[1].host == 1 && mentions[2].host == 1 && !mentions[2].slot);
    assert_string_equal(hosts_at(hosts, mentions[0].host).name, "b");
    assert_string_equal(mentions[0].slot, "1:0-2");
    hosts_destroy(hosts);

    assert_refused(read_text, "rank 0=a\nrank 0=b", "rank 0 is listed twice");
    assert_refused(read_text, "rank 0=a\nrank 2=b", ":2: rank 2 is listed, but rank 1 is not");
    assert_refused(read_text, "rank 0=a\nb", ":2: the file mixes");
    assert_refused(read_text, "rank 0=n[1-2]", "write a rank as");
    assert_refused(read_text, "rank 0=", "write a rank as");
    assert_refused(read_text, "rank 0=a:2", "a count of its own");
}

static void read_many(int lines, bool as_ranks)
{
    struct hosts *hosts = hosts_create();
    struct buffer text = {0};

    for (int i = lines; i-- > 0;) {
        if (as_ranks)
            buffer_printf(&text, "rank %d=n%d slot=0\n", i, i / 2);
        else
            buffer_printf(&text, "n%d slots=2\r\n", i / 2);
    }
    assert_int_equal(read_bytes(hosts, text.data, text.size), 0);
    assert_int_equal(hosts_count(hosts), lines / 2);
    buffer_release(&text);
    hosts_destroy(hosts);
}

static void read_many_hosts(int lines)
{
    read_many(lines, false);
}

static void read_many_ranks(int lines)
{
    read_many(lines, true);
}

static void time_is_linear(void **state)
{
    assert_linear(read_many_hosts, 100000);
    assert_linear(read_many_ranks, 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_have_ranges_counts_users_and_addresses),
        cmocka_unit_test(bad_lists_are_refused),
        cmocka_unit_test(files_have_every_common_form),
        cmocka_unit_test(files_may_be_saved_in_any_way),
        cmocka_unit_test(errors_give_the_line),
        cmocka_unit_test(ambiguous_lines_are_refused),
        cmocka_unit_test(rank_files_are_put_in_rank_order),
        cmocka_unit_test(time_is_linear),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
