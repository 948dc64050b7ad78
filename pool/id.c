#include "pool/id.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/wire.h"

/* Leaves the text where it is unless it starts with the mark and a number in range. */
static int read_part(char **text, char mark)
{
    char *end;

    if (**text != mark || !isdigit((unsigned char)(*text)[1]))
        return ID_NONE;
    long long value = strtoll(*text + 1, &end, 10);
    if (value > INT_MAX)
        return ID_NONE;
    *text = end;
    return (int)value;
}

int id_parse(const char *text, struct id *id, struct error *error)
{
    char *rest;

    id->number = strtoll(text, &rest, 10);
    id->task = read_part(&rest, '_');
    id->step = read_part(&rest, '.');
    if (!isdigit((unsigned char)*text) || *rest || id->number == LLONG_MAX)
        return error_set(error, "'%.100s' is not a job's ID, such as 12, 12_3 or 12.0", text);
    return 0;
}

struct id_text id_format(struct id id)
{
    struct id_text name;
    int length = sprintf(name.text, "%lld", (long long)id.number);

    if (id.task != ID_NONE)
        length += sprintf(name.text + length, "_%d", id.task);
    if (id.step != ID_NONE)
        sprintf(name.text + length, ".%d", id.step);
    return name;
}

json_t *id_to_json(struct id id)
{
    return json_string(id_format(id).text);
}

json_t *id_to_row(struct id id)
{
    return json_pack("{sI si si}", "number", (json_int_t)id.number, "task", id.task, "step",
                     id.step);
}

struct id id_from_row(const json_t *row)
{
    return (struct id){wire_int64(row, "number"), wire_int(row, "task"), wire_int(row, "step")};
}

int id_compare(const void *a, const void *b)
{
    const struct id *one = a;
    const struct id *other = b;

    if (one->number != other->number)
        return one->number < other->number ? -1 : 1;
    if (one->task != other->task)
        return one->task < other->task ? -1 : 1;
    return (one->step > other->step) - (one->step < other->step);
}
