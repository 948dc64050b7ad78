#include "base/size.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

static const char units[] = "KMGTPE";

/* 0 for a suffix that is no unit. */
static int64_t unit_of(const char *suffix, int64_t default_unit)
{
    if (!*suffix)
        return default_unit;
    const char *letter = memchr(units, toupper((unsigned char)*suffix), strlen("KMGT"));
    if (!letter ||
        (suffix[1] && strcasecmp(suffix + 1, "B") != 0 && strcasecmp(suffix + 1, "iB") != 0))
        return 0;
    return SIZE_KIB << 10 * (letter - units);
}

int size_parse(const char *text, int64_t default_unit, int64_t *bytes, struct error *error)
{
    char *end;
    double number = strtod(text, &end);
    int64_t unit = unit_of(end, default_unit);

    if (end == text || end != text + strspn(text, "0123456789.") || unit == 0)
        return error_set(error, "'%s' is not a size, such as 500M or 2G", text);
    if (number * (double)unit > 0x1p60)
        return error_set(error, "'%s' is too large a size", text);
    *bytes = (int64_t)(number * (double)unit);
    if (number > 0 && *bytes == 0)
        return error_set(error, "'%s' is less than a byte", text);
    return 0;
}

char *size_format(int64_t bytes)
{
    double number = (double)bytes / 1024;
    const char *unit = units;

    if (bytes < SIZE_KIB)
        return xasprintf("%d B", (int)bytes);
    for (; number >= 1023.5; unit++)
        number /= 1024;
    int tenths = (int)(number * 10 + 0.5);
    return xasprintf("%.*f %ciB", tenths < 1000 && tenths % 10 != 0, number, *unit);
}
