#include "base/wire.h"
#include "pmix-server/pmi_wire.h"
#include "tests/unit/unit.h"

static struct error error;

/* The expected JSON has ' for ". No start of the text may be taken for a message. */
static void assert_parses(int version, const char *text, const char *expected)
{
    char *followed = xasprintf("%scmd=next", text);
    json_t *message;

    for (size_t size = 0; size < strlen(text); size++)
        assert_int_equal(pmi_wire_parse(version, text, size, &message, &error), 0);
    assert_int_equal(pmi_wire_parse(version, followed, strlen(followed), &message, &error),
                     strlen(text));
    char *json = json_dumps(message, JSON_COMPACT);
    for (char *quote = json; (quote = strchr(quote, '"'));)
        *quote = '\'';
    assert_made(json, expected);
    json_decref(message);
    free(followed);
}

static void assert_refused(int version, const char *text, const char *why)
{
    json_t *message;

    assert_int_equal(pmi_wire_parse(version, text, strlen(text), &message, &error), -1);
    assert_null(message);
    assert_contains(error.text, why);
}

static void version_1_has_lines(void **state)
{
    assert_parses(1, "cmd=get  key=a=b \n", "{'cmd':'get','key':'a=b'}");
    assert_parses(1, "cmd=put value=a key=b\n", "{'cmd':'put','value':'a key=b'}");
    assert_parses(1,
                  "mcmd=spawn\ntotspawns=2\nspawnssofar=1\narg1=a b\nendcmd\n"
                  "mcmd=spawn\ntotspawns=2\nspawnssofar=2\nendcmd\n",
                  "{'cmd':'spawn','programs':["
                  "{'mcmd':'spawn','totspawns':'2','spawnssofar':'1','arg1':'a b'},"
                  "{'mcmd':'spawn','totspawns':'2','spawnssofar':'2'}]}");
}

static void version_2_has_lengths(void **state)
{
    assert_parses(2, "19    cmd=put;value=a;;b;", "{'cmd':'put','value':'a;b'}");
    assert_parses(2, "    32cmd=spawn;subcmd=a;n=1;subcmd=b;",
                  "{'cmd':'spawn','programs':[{'subcmd':'a','n':'1'},{'subcmd':'b'}]}");
}

static void other_text_is_refused(void **state)
{
    char *endless = xcalloc(PMI_MAX_MESSAGE + 100, 1);

    assert_refused(1, "hello\n", "no PMI-1 command");
    assert_refused(2, "cmd=init\n", "no PMI-2 command");
    assert_refused(2, "-1    cmd=a;", "no PMI-2 command");
    assert_refused(2, "4     a=b;", "no PMI-2 command");
    assert_refused(2, "404 not found\n", "no PMI-2 command");
    assert_refused(1, memset(endless, 'x', PMI_MAX_MESSAGE + 99), "more than");
    free(endless);
}

static void assert_formats(int version, const char *value, const char *expected)
{
    json_t *fields = json_pack("{si ss}", "rc", -1, "value", value);
    struct buffer out = {0};

    pmi_wire_format(version, "r", fields, &out);
    assert_made(buffer_take(&out), expected);
    json_decref(fields);
}

static void a_reply_is_one_message(void **state)
{
    assert_formats(1, "a;b", "cmd=r rc=-1 value=a;b\n");
    assert_formats(2, "a;b", "23    cmd=r;rc=-1;value=a;;b;");
    assert_formats(1, "a\nb", "cmd=r rc=-1 value=a b\n");
}

static void values_survive_both_versions(void **state)
{
    for (int trial = 0; trial < 4000; trial++) {
        int version = 1 + trial % 2;
        char value[12] = {0};
        struct buffer out = {0};
        json_t *message;

        for (int i = random_below(sizeof value); i-- > 0;)
            value[i] = "a;= \xff\n"[random_below(version == 2 ? 6 : 5)];
        json_t *fields = json_pack("{so}", "value", wire_from_text(value));
        pmi_wire_format(version, "put", fields, &out);
        assert_int_equal(pmi_wire_parse(version, out.data, out.size, &message, &error), out.size);
        assert_made(wire_text(message, "value"), value);
        json_decref(message);
        json_decref(fields);
        buffer_release(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_has_lines),          cmocka_unit_test(version_2_has_lengths),
        cmocka_unit_test(other_text_is_refused),        cmocka_unit_test(a_reply_is_one_message),
        cmocka_unit_test(values_survive_both_versions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
