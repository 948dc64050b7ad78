#include "launcher/doctor/verdict.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/doctor/finding.h"

static const char *const levels[] = {"problem", "warning", "note"};

static const char *const checks[] = {
    "reach", "version",  "program",   "libraries",   "wire-up",  "directory",    "limits",
    "shm",   "loopback", "addresses", "connections", "adapters", "registration", "clocks"};

/* Each group is {"finding", "hosts": {NAME: true}}, under a key that equal findings share. */
static void gather(json_t *groups, const json_t *dossier)
{
    const json_t *findings = json_object_get(dossier, "findings");

    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        char *key = xcheck(json_dumps(finding, JSON_ENCODE_ANY));

        if (!json_object_get(groups, key))
            json_object_set_new(groups, key, json_pack("{sO s{}}", "finding", finding, "hosts"));
        json_object_set_new(json_object_get(json_object_get(groups, key), "hosts"),
                            wire_name(dossier, "name"), json_true());
        free(key);
    }
}

/* Text from other hosts must not steer the terminal. */
static json_t *render(const json_t *finding, const char *key, const char *host)
{
    char *text = wire_text(finding, key);
    struct buffer shown = {0};

    for (const char *at = text; *at; at++)
        if (*at == *FINDING_HOST)
            buffer_printf(&shown, "%s", host);
        else
            buffer_append(&shown, iscntrl((unsigned char)*at) ? "?" : at, 1);
    json_t *unicode = json_string(shown.data);
    json_t *value = unicode ? unicode : wire_from_text(shown.data);
    buffer_release(&shown);
    free(text);
    return value;
}

static json_t *describe(const json_t *group)
{
    const json_t *finding = json_object_get(group, "finding");
    struct strv names = {0};
    const char *name;
    json_t *unused;

    json_object_foreach (json_object_get(group, "hosts"), name, unused)
        strv_add(&names, name);
    char *range = hostrange_compress(&names);
    const char *host = names.count == 1 ? range : "HOST";
    json_t *row = json_pack("{ss ss ss sI so so}", "level", levels[wire_int(finding, "level")],
                            "check", wire_name(finding, "check"), "hosts", range, "host_count",
                            (json_int_t)names.count, "text", render(finding, "text", host), "fix",
                            render(finding, "fix", host));
    free(range);
    strv_release(&names);
    return row;
}

/* Appends those of one level, in the order of the checks. Returns how many. */
static int list_level(json_t *groups, int level, json_t *rows, json_t *passed)
{
    size_t before = json_array_size(rows);
    const char *key;
    json_t *group;

    for (size_t i = 0; i < LENGTH(checks); i++) {
        json_object_foreach (groups, key, group) {
            const json_t *finding = json_object_get(group, "finding");

            if (wire_int(finding, "level") != level ||
                strcmp(wire_name(finding, "check"), checks[i]) != 0)
                continue;
            json_array_append_new(rows, describe(group));
            if (level != FINDING_NOTE)
                json_object_del(passed, checks[i]);
        }
    }
    return (int)(json_array_size(rows) - before);
}

json_t *verdict_create(const json_t *dossiers)
{
    json_t *groups = json_object();
    json_t *checked = json_object();
    json_t *rows = json_array();
    json_t *passed = json_array();
    struct strv names = {0};
    int counts[FINDING_LEVELS];
    int examined = 0;

    for (size_t i = 0; i < json_array_size(dossiers); i++) {
        const json_t *dossier = json_array_get(dossiers, i);

        gather(groups, dossier);
        json_object_update(checked, json_object_get(dossier, "checked"));
        examined += wire_bool(json_object_get(dossier, "checked"), "reach");
        strv_add(&names, wire_name(dossier, "name"));
    }
    for (int level = 0; level < FINDING_LEVELS; level++)
        counts[level] = list_level(groups, level, rows, checked);
    for (size_t i = 0; i < LENGTH(checks); i++)
        if (wire_bool(checked, checks[i]))
            json_array_append_new(passed, json_string(checks[i]));
    char *range = hostrange_compress(&names);
    json_t *verdict =
        json_pack("{ss sI si si si so so}", "hosts", range, "host_count", (json_int_t)names.count,
                  "examined", examined, "problems", counts[FINDING_PROBLEM], "warnings",
                  counts[FINDING_WARNING], "passed", passed, "findings", rows);
    free(range);
    strv_release(&names);
    json_decref(checked);
    json_decref(groups);
    return verdict;
}

static void print_count(struct buffer *out, int count, const char *noun)
{
    if (count == 0)
        buffer_printf(out, "no %s", noun);
    else
        buffer_printf(out, "%d %s%s", count, noun, count == 1 ? "" : "s");
}

void verdict_print(const json_t *verdict, struct buffer *out)
{
    size_t index;
    json_t *each;

    json_array_foreach (json_object_get(verdict, "findings"), index, each) {
        buffer_printf(out, "%s on %s (%s): %s\n", wire_name(each, "level"),
                      wire_name(each, "hosts"), wire_name(each, "check"), wire_name(each, "text"));
        if (*wire_name(each, "fix"))
            buffer_printf(out, "    fix: %s\n", wire_name(each, "fix"));
    }
    json_array_foreach (json_object_get(verdict, "passed"), index, each)
        buffer_printf(out, "%s%s%s", index ? ", " : "passed: ", json_string_value(each),
                      index + 1 == json_array_size(json_object_get(verdict, "passed")) ? "\n" : "");
    buffer_printf(out, "%d of ", wire_int(verdict, "examined"));
    print_count(out, wire_int(verdict, "host_count"), "host");
    buffer_printf(out, " examined: ");
    print_count(out, wire_int(verdict, "problems"), "problem");
    buffer_printf(out, ", ");
    print_count(out, wire_int(verdict, "warnings"), "warning");
    buffer_printf(out, "\n");
}
