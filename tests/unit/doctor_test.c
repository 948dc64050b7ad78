/* The doctor's reasoning: clocks, who calls whom, and grouping. */

#include "tests/unit/unit.h"

#include "base/wire.h"
#include "launcher/doctor/finding.h"
#include "launcher/doctor/mesh.h"
#include "launcher/doctor/skew.h"
#include "launcher/doctor/verdict.h"

static bool is_reported(double offset, int longest_ms)
{
    struct skew skew = {0};
    json_t *dossier = json_object();
    double now = 1e9;

    do {
        double there = random_below(longest_ms) / 1e3;
        double back = random_below(longest_ms) / 1e3;

        skew_add(&skew, now, now + there + offset, now + there + back);
        now += there + back;
    } while (!skew_is_settled(&skew));
    skew_judge(&skew, dossier);
    bool reported = json_object_get(dossier, "findings");
    json_decref(dossier);
    return reported;
}

static void no_delay_makes_or_hides_a_clock_difference(void **state)
{
    for (int i = 0; i < 2000; i++) {
        int longest_ms = 1 + random_below(i % 2 ? 50 : 9000);

        assert_false(is_reported((random_below(1980) - 990) / 1e3, longest_ms));
        assert_true(is_reported((i % 3 ? 1 : -1) * (1.01 + longest_ms / 1e3), longest_ms));
    }
}

/* Plays the probes of so many hosts, of which one takes no connection. */
static json_t *play_mesh(int count, int closed)
{
    json_t *dossiers = json_array();
    int *called = xcalloc((size_t)count, sizeof *called);
    int expected = count - 1 < MESH_MAX_PEERS ? count - 1 : MESH_MAX_PEERS;

    for (int i = 0; i < count; i++)
        json_array_append_new(dossiers, json_pack("{so ss s[{so}] s[]}", "name",
                                                  json_sprintf("n%d", i), "port", "1", "interfaces",
                                                  "address", json_sprintf("a%d", i), "probes"));
    json_t *plan = mesh_plan(dossiers);
    for (int i = 0; i < count; i++) {
        const json_t *peers = json_array_get(plan, (size_t)i);

        assert_int_equal(json_array_size(peers), expected);
        for (size_t k = 0; k < json_array_size(peers); k++) {
            int peer = wire_int(json_array_get(peers, k), "peer");

            assert_int_not_equal(peer, i);
            called[peer]++;
            json_array_append_new(
                json_object_get(json_array_get(dossiers, (size_t)i), "probes"),
                json_pack("{si ss*}", "peer", peer, "why", peer == closed ? "no answer" : NULL));
        }
    }
    for (int i = 0; i < count; i++)
        assert_int_equal(called[i], expected);
    json_decref(plan);
    free(called);
    return dossiers;
}

static void few_calls_find_the_one_closed_host(void **state)
{
    for (int count = 3; count < 10000; count += 1 + count / 3) {
        int closed = random_below(count);
        json_t *dossiers = play_mesh(count, closed);

        mesh_judge(dossiers);
        json_t *verdict = verdict_create(dossiers);
        assert_int_equal(wire_int(verdict, "problems"), 1);
        assert_made(xasprintf("n%d", closed),
                    wire_name(json_array_get(json_object_get(verdict, "findings"), 0), "hosts"));
        json_decref(verdict);
        json_decref(dossiers);
    }
}

static void equal_findings_are_one_and_problems_come_first(void **state)
{
    json_t *dossiers = json_array();
    struct buffer text = {0};

    for (int i = 1; i <= 1000; i++) {
        json_t *dossier = json_pack("{so}", "name", json_sprintf("n%d", i));

        finding_mark_checked(dossier, "reach");
        finding_mark_checked(dossier, "shm");
        finding_fix(finding_add(dossier, i == 7 ? FINDING_PROBLEM : FINDING_WARNING, "shm", "low"),
                    "ssh " FINDING_HOST);
        json_array_append_new(dossiers, dossier);
    }
    json_t *verdict = verdict_create(dossiers);
    verdict_print(verdict, &text);
    assert_made(buffer_take(&text), "problem on n7 (shm): low\n    fix: ssh n7\n"
                                    "warning on n[1-6,8-1000] (shm): low\n    fix: ssh HOST\n"
                                    "passed: reach\n"
                                    "1000 of 1000 hosts examined: 1 problem, 1 warning\n");
    json_decref(verdict);
    json_decref(dossiers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_delay_makes_or_hides_a_clock_difference),
        cmocka_unit_test(few_calls_find_the_one_closed_host),
        cmocka_unit_test(equal_findings_are_one_and_problems_come_first),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
