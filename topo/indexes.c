#include "topo/indexes.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"

int indexes_parse(const char *list, hwloc_bitmap_t set, struct error *error)
{
    return indexes_parse_up_to(list, INDEXES_MOST, set, error);
}

int indexes_parse_up_to(const char *list, int most, hwloc_bitmap_t set, struct error *error)
{
    char *end;

    for (const char *at = list; isdigit((unsigned char)*at); at = end + 1) {
        unsigned long first = strtoul(at, &end, 10), last = first;

        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtoul(end + 1, &end, 10);
        if (first > last || last > (unsigned long)most)
            break;
        hwloc_bitmap_set_range(set, (unsigned)first, (int)last);
        if (!*end)
            return 0;
        if (*end != ',')
            break;
    }
    return error_set(error, "'%s' is not a list like 0-3,8 of numbers up to %d", list, most);
}

char *indexes_format(hwloc_const_bitmap_t set)
{
    char *text = NULL;

    hwloc_bitmap_list_asprintf(&text, set);
    return xcheck(text);
}

unsigned indexes_at(hwloc_const_bitmap_t set, int position)
{
    int member = -1;

    for (int i = position % hwloc_bitmap_weight(set); i >= 0; i--)
        member = hwloc_bitmap_next(set, member);
    return (unsigned)member;
}

int indexes_check(hwloc_const_bitmap_t asked, hwloc_const_bitmap_t allowed, const char *source,
                  const char *nouns, struct error *error)
{
    if (hwloc_bitmap_isincluded(asked, allowed))
        return 0;
    char *asked_text = indexes_format(asked), *allowed_text = indexes_format(allowed);

    error_set(error, "%s names %s %s, but the job may use only %s", source, nouns, asked_text,
              allowed_text);
    free(asked_text);
    free(allowed_text);
    return -1;
}
