#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/agent/scratch.h"
#include "launcher/site/charter.h"
#include "tests/unit/unit.h"

#define LEAST "[cluster]\nController = head\nNodes = n[1-2]\n"

static struct error error;

static int enter_folder(void **state)
{
    char folder[] = "/tmp/muster-charter-XXXXXX";

    *state = xstrdup(mkdtemp(folder));
    return chdir(folder) || setenv(CHARTER_FOLDER_VARIABLE, folder, 1);
}

static int remove_folder(void **state)
{
    scratch_remove_tree(*state);
    free(*state);
    return 0;
}

static void put(const char *name, const char *text)
{
    assert_int_equal(file_replace(name, text, strlen(text), &error), 0);
}

static void a_file_as_people_save_it(void **state)
{
    put("lab.ini", "\xef\xbb\xbf[partition a]\r\nNodes = x\r\n\r\n [ Cluster ] ; ours\r\n"
                   "controller: head # the old one\r\n\tNODES = \"n[1-2]\"\r\n"
                   "munge_socket=/run/m\r\nRoot Jobs = On\r\n[pool]\r\nPort = none\r\n");
    struct charter *charter = charter_find("lab", &error);

    assert_non_null(charter);
    assert_string_equal(charter->controller, "head");
    assert_string_equal(charter->nodes, "n[1-2]");
    assert_string_equal(charter->munge_socket, "/run/m");
    assert_string_equal(charter->state, "/var/lib/muster/lab");
    assert_int_equal(charter->port, 6830);
    assert_true(charter->root_jobs && charter->needs_controllers);
    charter_destroy(charter);
}

static void mistakes_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"[pool]\n", "needs a section [cluster]"},
        {LEAST "Prot = 1\n", "lab.ini:4: unknown setting 'Prot'"},
        {LEAST "Port = 70000\n", "lab.ini:4: Port: "},
        {LEAST "Nodes = n3\n", "Nodes is set twice"},
        {LEAST "Prolog = prolog\n", "not an absolute path"},
        {LEAST "Name = other\n", "other.ini"},
        {LEAST "Default = maybe\n", "neither yes nor no"},
        {LEAST "ScriptTimeout = 0\n", "above 0"},
        {LEAST "User =\n", "it is empty"},
        {LEAST "words\n", "neither [SECTION] nor"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        put("lab.ini", cases[i][0]);
        assert_null(charter_find("lab", &error));
        assert_contains(error.text, cases[i][1]);
    }
    assert_null(charter_find("../lab", &error));
    assert_contains(error.text, "has lab");
    assert_null(charter_load("lab.conf", &error));
    assert_contains(error.text, "is not named NAME.ini");
}

static void the_default_is_the_only_or_the_marked_one(void **state)
{
    assert_null(charter_default_name());
    put("a.ini", LEAST);
    put("a.ini.old", LEAST);
    put(".b.ini", LEAST);
    assert_made(charter_default_name(), "a");
    put("b.ini", "damaged");
    assert_null(charter_default_name());
    put("c.ini", LEAST "Default = yes\n");
    assert_made(charter_default_name(), "c");
}

static void a_flaw_in_another_section_stops_no_command(void **state)
{
    put("lab.ini", "words\r[pool]\rmore words\r[\xc2\xa0"
                   "cluster]\rController = \u201chead\u201d\r"
                   "Nodes\xc2\xa0=\xc2\xa0n1,\xc2\xa0n2\r[pool\rPort = none");
    struct charter *charter = charter_find("lab", &error);

    assert_non_null(charter);
    assert_string_equal(charter->controller, "head");
    assert_string_equal(charter->nodes, "n1, n2");
    charter_destroy(charter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_file_as_people_save_it, enter_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_flaw_in_another_section_stops_no_command, enter_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(mistakes_are_named, enter_folder, remove_folder),
        cmocka_unit_test_setup_teardown(the_default_is_the_only_or_the_marked_one, enter_folder,
                                        remove_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
