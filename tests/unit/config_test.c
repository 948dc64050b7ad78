#include "tests/unit/made_pool.h"
#include "tests/unit/pace.h"

static void assert_sample(const char *text)
{
    struct error error = {0};
    struct config *config = make_config(text, &error);

    if (!config) {
        fail_msg("%s", error.text);
        return;
    }
    const struct config_section *cpu = config->partitions.items;

    assert_string_equal(config->prefix, "od");
    assert_int_equal(config->partitions.count, 2);
    assert_string_equal(cpu->name, "cpu");
    assert_made(strv_join(&cpu->nodes, " "), "n1 n2 n3");
    assert_true(cpu->is_default && cpu->max_time == 5400 && cpu->max_cpus_per_node == 12);
    assert_string_equal(config->partitions.items[1].name, "all");
    assert_int_equal(config->switches.items[0].nodes.count, 2);
    config_destroy(config);
}

static void reads_a_file_however_it_was_saved(void **state)
{
    assert_sample("[pool]\nPartitionPrefix=od\n[partition cpu]\nNodes=n[1-3]\nDefault=yes\n"
                  "MaxTime=1:30:00\nMaxCPUsPerNode=12\n[partition all]\n[switch s]\nNodes=n1,n2\n");
    assert_sample("\xef\xbb\xbf[ POOL ]\r\n  partition_prefix = \"od-\"\r\n\r\n# note\r\n"
                  "[Partition \t cpu] ; note\r\n\tnodes: n1, n2  n3 # note\r\n  DEFAULT = True\r\n"
                  "  maxtime = 90\r\n  max_cpus_per_node = 12\r\n[partition \"all\"]\r\n"
                  "[switch s]\r\nnodes = n[1-2]");
}

static void reads_long_lines(void **state)
{
    struct buffer text = {0};

    buffer_printf(&text, "; %05000d\n[partition p]\nNodes = n0", 0);
    for (int i = 1; i < 3000; i++)
        buffer_printf(&text, ", n%d", i);
    struct config *config = make_config(text.data, &(struct error){0});

    assert_int_equal(config->partitions.items[0].nodes.count, 3000);
    config_destroy(config);
    buffer_release(&text);
}

static void refuses_with_line_and_cause(void **state)
{
    static const char *const cases[][2] = {
        {"Nodes=a", ":1: 'Nodes' stands before any section"},
        {"\n[queue a]", ":2: [queue a] is none"},
        {"[partition a", ":1: '[partition a' is neither"},
        {"[partition a]\nNodes", ":2: 'Nodes' is neither"},
        {"[partition a]\nMaxCPU=1", ":2: unknown setting 'MaxCPU'"},
        {"[partition a]\n\nMaxCPUsPerNode=many", ":3: MaxCPUsPerNode: "},
        {"[partition a]\nNodes=n[1-", ":2: Nodes: "},
        {"[partition a]\nNodes=", ":2: Nodes: the list is empty"},
        {"[partition a]\nMaxTime=1\nmaxtime=2", ":3: MaxTime is set twice"},
        {"[partition a]\nMaxTime=1\nDefaultTime=2", ":3: DefaultTime: DefaultTime is longer"},
        {"[partition a]\n[partition a]", ":2: partition 'a' is defined twice"},
        {"[partition a,b]", ":1: the name 'a,b'"},
        {"[partition a]\nDefault=1\n[partition b]\nDefault=1", ":4: Default: partition 'a' is"},
        {"[switch a]\nNodes=x\n[switch b]\nNodes=x", ":4: Nodes: node 'x' has a switch already"},
        {"[partition a]\nAllowUsers= ,", ":2: AllowUsers: the list is empty"},
        {"[users]\nMaxCores=0", ":2: MaxCores: "},
        {"[user a]\nDefaultAccount=b", ": DefaultAccount: there is no [account b]"},
        {"[database]\nPassword=x", ":2: unknown setting 'Password'"},
        {"[database]\nName=x", ": [database] needs a Host"},
        {"[metrics]\nPort=65536", ":2: Port: "},
    };
    struct error error;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_null(make_config(cases[i][0], &error));
        assert_contains(error.text, cases[i][1]);
    }
}

static void users_inherit_and_the_cluster_is_skipped(void **state)
{
    struct config *config =
        make_config("[Cluster]\nController = x\n[user a]\nmax_jobs = "
                    "2\n[Users]\nMaxJobs=1\nMaxCores=3\n[account x]\nUsers = a,b  c",
                    &(struct error){0});

    assert_int_equal(config_user(config, "a")->limits[CONFIG_JOBS], 2);
    assert_int_equal(config_user(config, "a")->limits[CONFIG_CORES], 3);
    assert_int_equal(config_user(config, "b")->limits[CONFIG_JOBS], 1);
    assert_int_equal(config_find(&config->accounts, "x")->people.users.count, 3);
    config_destroy(config);
}

static void read_many_sections(int count)
{
    struct buffer text = {0};

    for (int i = count; i > 0; i--)
        buffer_printf(&text, "[user u%d]\n[partition p%d]\nDefault=no\n[switch s%d]\nNodes=n%d\n",
                      i, i, i, i);
    struct config *config = make_config(text.data, &(struct error){0});

    assert_string_equal(config_user(config, "u7")->name, "u7");
    config_destroy(config);
    buffer_release(&text);
}

static void time_grows_with_the_file(void **state)
{
    assert_linear(read_many_sections, 40000);
}

static void a_missing_file_is_empty(void **state)
{
    struct config *config = config_load("/nonexistent/pool.ini", &(struct error){0});

    assert_int_equal(config->partitions.count, 0);
    config_destroy(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_file_however_it_was_saved),
        cmocka_unit_test(reads_long_lines),
        cmocka_unit_test(refuses_with_line_and_cause),
        cmocka_unit_test(users_inherit_and_the_cluster_is_skipped),
        cmocka_unit_test(time_grows_with_the_file),
        cmocka_unit_test(a_missing_file_is_empty),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
