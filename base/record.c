#include "base/record.h"

#include <stdlib.h>

#include "base/wire.h"

/* NULL for a member that is zero or empty. */
static json_t *encode(const void *member, enum record_kind kind)
{
    switch (kind) {
    case RECORD_FLAG:
        return *(const bool *)member ? json_true() : NULL;
    case RECORD_INT:
        return *(const int *)member ? json_integer(*(const int *)member) : NULL;
    case RECORD_LONG:
        return *(const int64_t *)member ? json_integer(*(const int64_t *)member) : NULL;
    case RECORD_TEXT:
        return *(char *const *)member ? wire_from_text(*(char *const *)member) : NULL;
    default:
        return ((const struct strv *)member)->count ? wire_from_strv(member) : NULL;
    }
}

static void decode(void *member, enum record_kind kind, const json_t *value)
{
    switch (kind) {
    case RECORD_FLAG:
        *(bool *)member = json_is_true(value);
        break;
    case RECORD_INT:
        *(int *)member = (int)json_integer_value(value);
        break;
    case RECORD_LONG:
        *(int64_t *)member = json_integer_value(value);
        break;
    case RECORD_TEXT:
        *(char **)member = wire_to_text(value);
        break;
    default:
        wire_to_strv(value, member);
    }
}

json_t *record_to_json(const void *record, const struct record_field *fields)
{
    json_t *object = json_object();

    for (; fields->name; fields++)
        json_object_set_new(object, fields->name,
                            encode((const char *)record + fields->offset, fields->kind));
    return object;
}

void record_from_json(void *record, const struct record_field *fields, const json_t *object)
{
    for (; fields->name; fields++)
        decode((char *)record + fields->offset, fields->kind,
               json_object_get(object, fields->name));
}

void record_release(void *record, const struct record_field *fields)
{
    for (; fields->name; fields++) {
        void *member = (char *)record + fields->offset;

        if (fields->kind == RECORD_TEXT)
            free(*(char **)member);
        else if (fields->kind == RECORD_LIST)
            strv_release(member);
    }
}
