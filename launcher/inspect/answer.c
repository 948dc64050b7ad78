#include "launcher/inspect/answer.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/strv.h"
#include "launcher/pool/commands/cell.h"
#include "topo/indexes.h"

hwloc_bitmap_t answer_read_set(const json_t *value)
{
    hwloc_bitmap_t set = xcheck(hwloc_bitmap_alloc());

    if (json_string_length(value) > 0)
        hwloc_bitmap_list_sscanf(set, json_string_value(value));
    return set;
}

json_t *answer_write_set(hwloc_const_bitmap_t set)
{
    char *text = indexes_format(set);
    json_t *value = json_string(text);

    free(text);
    return value;
}

/* Takes the set. */
static void unite(json_t *sets, const char *key, hwloc_bitmap_t more)
{
    hwloc_bitmap_t set = answer_read_set(json_object_get(sets, key));

    hwloc_bitmap_or(set, set, more);
    json_object_set_new(sets, key, answer_write_set(set));
    hwloc_bitmap_free(set);
    hwloc_bitmap_free(more);
}

void answer_add_rank(json_t *sets, const char *key, int rank)
{
    hwloc_bitmap_t one = xcheck(hwloc_bitmap_alloc());

    hwloc_bitmap_set(one, (unsigned)rank);
    unite(sets, key, one);
}

void answer_excuse(json_t *answer, int rank, const char *why)
{
    char *tame = cell_tame(why);

    if (!json_object_get(answer, "unread"))
        json_object_set_new(answer, "unread", json_object());
    answer_add_rank(json_object_get(answer, "unread"), tame, rank);
    free(tame);
}

static void merge_sets(json_t *into, json_t *other)
{
    const char *key;
    json_t *value;

    json_object_foreach (other, key, value) {
        unite(into, key, answer_read_set(value));
    }
}

void answer_merge(json_t *into, json_t *other)
{
    const char *key;
    json_t *value;

    json_object_foreach (other, key, value) {
        json_t *have = json_object_get(into, key);

        if (json_is_array(have))
            json_array_extend(have, value);
        else if (json_is_object(have))
            merge_sets(have, value);
        else if (json_is_string(have))
            unite(into, key, answer_read_set(value));
        else if (!have || json_number_value(value) < json_number_value(have))
            json_object_set_new(into, key, json_deep_copy(value));
    }
}

char *answer_name_ranks(hwloc_const_bitmap_t set, size_t most)
{
    char *list = indexes_format(set);
    int count = hwloc_bitmap_weight(set);
    char *comma = strlen(list) > most ? memrchr(list, ',', most) : NULL;
    char *name = comma ? xasprintf("ranks %.*s,... (%d in all)", (int)(comma - list), list, count)
                       : xasprintf("rank%s %s", count == 1 ? "" : "s", list);

    free(list);
    return name;
}

void answer_list_unread(const json_t *answer, size_t most, struct strv *lines)
{
    const char *why;
    json_t *value;

    json_object_foreach (json_object_get(answer, "unread"), why, value) {
        hwloc_bitmap_t set = answer_read_set(value);
        char *ranks = answer_name_ranks(set, most);
        char *tame = cell_tame(why);

        strv_addf(lines, "%s: %s", ranks, tame);
        free(tame);
        free(ranks);
        hwloc_bitmap_free(set);
    }
}
