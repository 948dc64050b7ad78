#include "rdma/network.h"

#include <sys/socket.h>

#include "tests/unit/unit.h"

static struct network *parse(const char *text)
{
    struct error error;
    struct network *network = network_parse(text, &error);

    if (!network)
        fail_msg("%s: %s", text, error.text);
    return xcheck(network);
}

static void defaults(void **state)
{
    struct network *network = parse("sn_all");

    assert_int_equal(network->mode, NETWORK_UNSAID);
    assert_int_equal(network->family, AF_UNSPEC);
    assert_int_equal(network_windows_per_adapter(network), 1);
    assert_false(network->single || network->dedicated || network->device);
    assert_made(strv_join(&network->protocols, " "), "mpi");
    network_destroy(network);
}

static void every_word_in_any_case(void **state)
{
    struct network *network = parse("US,IPv6,SN_single,DevName=mlx4_0,devtype=IB,instances=2K,"
                                    "LAPI,mpi_lapi,lapi,bulk_xfer=3m,cau=0,immed=0,dedicated");

    assert_int_equal(network->mode, NETWORK_US);
    assert_int_equal(network->family, AF_INET6);
    assert_true(network->single && network->infiniband && network->dedicated);
    assert_string_equal(network->device, "mlx4_0");
    assert_int_equal(network_windows_per_adapter(network), 4096);
    assert_int_equal(network->bulk_bytes, 3 << 20);
    assert_made(strv_join(&network->protocols, " "), "lapi mpi_lapi");
    network_destroy(network);
    network_destroy(parse("devtype=iponly,ipv4,shared,mpi,pami,pgas,shmem,upc,test"));
    network_destroy(parse("bulk_xfer,us"));
}

static void refusals(void **state)
{
    static const char *const cases[][2] = {
        {",", "needs a word"},
        {"warp", "'warp' is none of"},
        {"mpi=2", "'mpi=' is none of"},
        {"mpi\"", "is none of"},
        {"ip=4", "takes no value"},
        {"devname", "needs a value"},
        {"devname=", "needs a value"},
        {"devname=a,devname=b", "only one"},
        {"devtype=hfi", "no IBM hfi"},
        {"devtype=x", "none of ib"},
        {"instances=0", "from 1"},
        {"instances=k", "from 1"},
        {"instances=99999999999k", "from 1"},
        {"bulk_xfer", "needs us"},
        {"us,bulk_xfer=lots", "not a size"},
        {"us,cau=1", "HFI"},
        {"us,immed=1k", "HFI"},
        {"sn_all,sn_single", "exclude each other"},
        {"us,devtype=iponly", "exclude each other"},
        {"shared,dedicated", "exclude each other"},
        {"upca,upcb,upcc,upcd,upce,upcf,upcg,upch,upci,upcj,upck,upcl,upcm,upcn,upco,upcp,upcq,"
         "upcr,upcs,upct,upcu",
         "more than 20"},
    };
    struct error error;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_null(network_parse(cases[i][0], &error));
        assert_contains(error.text, cases[i][1]);
    }
}

static void keys_are_random_and_unprivileged(void **state)
{
    int64_t seen = 0;

    for (int i = 0; i < 200; i++) {
        int64_t key = network_create_key();

        assert_in_range(network_qkey(key), 1, INT32_MAX);
        seen |= key;
    }
    assert_int_equal(seen, ((int64_t)1 << 53) - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(every_word_in_any_case),
        cmocka_unit_test(refusals),
        cmocka_unit_test(keys_are_random_and_unprivileged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
