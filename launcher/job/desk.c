#include "launcher/job/desk.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "launcher/agent/scratch.h"

struct desk {
    char *path;
};

struct desk *desk_create(const char *directory, const char *job)
{
    struct desk *desk = xmalloc(sizeof *desk);

    desk->path = xasprintf("%s/desk-%s", directory, job);
    mkdir(desk->path, 0700); /* a failure shows when a file is written */
    return desk;
}

void desk_destroy(struct desk *desk)
{
    if (desk)
        free(desk->path);
    free(desk);
}

char *desk_path(const struct desk *desk, const char *name)
{
    return xasprintf("%s/%s", desk->path, name);
}

void desk_find(const char *job, const char *pattern, struct strv *paths)
{
    char *whole = xasprintf("desk-%s%s%s", job, *pattern ? "/" : "", pattern);

    scratch_find(whole, paths);
    free(whole);
}
