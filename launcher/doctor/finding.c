#include "launcher/doctor/finding.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"

static void set_text(json_t *finding, const char *key, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

static void set_text(json_t *finding, const char *key, const char *format, va_list arguments)
{
    char *text = xvasprintf(format, arguments);

    json_object_set_new(finding, key, wire_from_text(text));
    free(text);
}

static json_t *member(json_t *dossier, const char *key, json_t *(*create)(void))
{
    if (!json_object_get(dossier, key))
        json_object_set_new(dossier, key, create());
    return json_object_get(dossier, key);
}

json_t *finding_add(json_t *dossier, enum finding_level level, const char *check,
                    const char *format, ...)
{
    json_t *finding = json_pack("{si ss}", "level", level, "check", check);
    va_list arguments;

    va_start(arguments, format);
    set_text(finding, "text", format, arguments);
    va_end(arguments);
    json_array_append_new(member(dossier, "findings", json_array), finding);
    return finding;
}

void finding_fix(json_t *finding, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    set_text(finding, "fix", format, arguments);
    va_end(arguments);
}

void finding_mark_checked(json_t *dossier, const char *check)
{
    json_object_set_new(member(dossier, "checked", json_object), check, json_true());
}

void finding_merge(json_t *dossier, json_t *part)
{
    json_array_extend(member(dossier, "findings", json_array), json_object_get(part, "findings"));
    json_object_update(member(dossier, "checked", json_object), json_object_get(part, "checked"));
    json_object_update_missing(dossier, part);
}
