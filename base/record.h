/* Plain structs to and from JSON, by a table of their members. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

/* bool, int, int64_t, char * and struct strv. */
enum record_kind {
    RECORD_FLAG,
    RECORD_INT,
    RECORD_LONG,
    RECORD_TEXT,
    RECORD_LIST
};

/* A table ends with a zeroed row. */
struct record_field {
    const char *name;
    size_t offset;
    enum record_kind kind;
};

#define RECORD_FIELD(type, member, kind)                                                           \
    {                                                                                              \
#member, offsetof(struct type, member), RECORD_##kind                                      \
    }

/* A new reference. Members that are zero or empty are left out, and read back as that. */
json_t *record_to_json(const void *record, const struct record_field *fields);
/* Its texts and lists must be empty. */
void record_from_json(void *record, const struct record_field *fields, const json_t *object);
void record_release(void *record, const struct record_field *fields);
