#include "rdma/steering.h"

#include "tests/unit/made_node.h"

#define VERBS                                                                                      \
    "UCX_TLS=ib,sm,self FI_PROVIDER=verbs OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any "              \
    "OMPI_MCA_pml_ucx_devices=any"
#define TCP                                                                                        \
    "UCX_TLS=tcp,sm,self FI_PROVIDER=tcp OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,uct,ofi,usnic"

/* The environment of the second rank, whose nearest adapter is the second. */
static void assert_steers(const char *words, const char *before, const char *after)
{
    struct made_node node;
    struct strv env = {0};

    made_node_init(&node, 8);
    node.ranks[1].nearest = "mlx5_1";
    assert_int_equal(made_node_choose(&node, words, 2, NULL), WINDOWS_TAKEN);
    strv_split(&env, before, " ");
    steering_export(node.windows, 1, 0, &env);
    assert_made(strv_join(&env, " "), after);
    strv_release(&env);
    made_node_release(&node);
}

static void defaults_narrow_nothing(void **state)
{
    assert_steers("sn_all,instances=2,mpi,dedicated", "", "");
    assert_steers("us", "", VERBS);
    assert_steers("ip", "", TCP);
}

static void named_adapters_reach_the_libraries(void **state)
{
    assert_steers("sn_single", "",
                  VERBS " UCX_NET_DEVICES=mlx5_1:1 OMPI_MCA_btl_openib_if_include=mlx5_1:1 "
                        "FI_VERBS_DEVICE_NAME=mlx5_1");
    assert_steers("devname=ib0", "UCX_NET_DEVICES=all OMPI_MCA_btl_tcp_if_exclude=lo",
                  "UCX_NET_DEVICES=ib0 " TCP " OMPI_MCA_btl_tcp_if_include=ib0 FI_TCP_IFACE=ib0");
    assert_steers("ip,devtype=ib,instances=2", "",
                  TCP " UCX_NET_DEVICES=ib0,eth1 OMPI_MCA_btl_tcp_if_include=ib0,eth1 "
                      "FI_TCP_IFACE=ib0");
}

static void finer_choices_stay(void **state)
{
    assert_steers("ip", "UCX_TLS=tcp FI_PROVIDER=sockets OMPI_MCA_pml=^ucx OMPI_MCA_btl=^vader",
                  "UCX_TLS=tcp FI_PROVIDER=sockets OMPI_MCA_pml=ob1 "
                  "OMPI_MCA_btl=^vader,openib,uct,ofi,usnic");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_narrow_nothing),
        cmocka_unit_test(named_adapters_reach_the_libraries),
        cmocka_unit_test(finer_choices_stay),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
