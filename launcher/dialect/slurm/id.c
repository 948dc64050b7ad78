#include "launcher/dialect/slurm/id.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    INDEX_DIGITS = 10
};

char *slurm_id_from_pool(const char *id)
{
    int length = (int)strcspn(id, "_.");

    return id[length] == '_'
               ? xasprintf("%.*s%0*ld", length, id, INDEX_DIGITS, strtol(id + length + 1, NULL, 10))
               : xstrndup(id, (size_t)length);
}

char *slurm_id_to_pool(const char *id)
{
    int digits = (int)strspn(id, "0123456789");
    int length = digits - INDEX_DIGITS;

    return length > 0 && strchr(".", id[digits])
               ? xasprintf("%.*s_%ld%s", length, id, strtol(id + length, NULL, 10), id + digits)
               : xstrdup(id);
}
