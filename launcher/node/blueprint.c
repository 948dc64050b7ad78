#include "launcher/node/blueprint.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/token.h"
#include "launcher/agent/scratch.h"

#define NAME_FORMAT "blueprint-%016" PRIx64

void blueprint_publish(const char *folder, const char *relay, const char *xml)
{
    char *path = xasprintf("%s/" NAME_FORMAT, folder, token_digest(relay));

    file_replace(path, xml, strlen(xml), &(struct error){0});
    free(path);
}

char *blueprint_find(const char *relay)
{
    char *name = xasprintf(NAME_FORMAT, token_digest(relay));
    struct strv paths = {0};

    scratch_find(name, &paths);
    char *path = paths.count > 0 ? xstrdup(paths.items[0]) : NULL;
    strv_release(&paths);
    free(name);
    return path;
}
