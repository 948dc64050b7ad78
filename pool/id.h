/* The name of a job, of an array's task, or of a step: the ID of launcher/pool/protocol.h. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

enum {
    ID_NONE = -1
};

struct id {
    int64_t number;
    int task; /* or ID_NONE */
    int step; /* likewise */
};

struct id_text {
    char text[48];
};

int id_parse(const char *text, struct id *id, struct error *error);
struct id_text id_format(struct id id);

/* A new string. */
json_t *id_to_json(struct id id);

/* As the columns "number", "task" and "step" of a row. The row is a new reference. */
json_t *id_to_row(struct id id);
struct id id_from_row(const json_t *row);

/* For qsort(): a job comes before its tasks, and each before its steps. */
int id_compare(const void *a, const void *b);
