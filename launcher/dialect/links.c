#include "launcher/dialect/links.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "launcher/process.h"

char *links_folder(void)
{
    char *own = process_own_path();
    int length = (int)(basename(own) - own);
    char *built = xasprintf("%.*slibexec/muster/compat", length, own);
    char *installed = xasprintf("%.*s" LINKS_FROM_BINDIR, length, own);
    char *folder = realpath(access(built, F_OK) == 0 ? built : installed, NULL);

    free(installed);
    free(built);
    free(own);
    return folder;
}

void links_put_first(void)
{
    char *folder = links_folder();
    const char *given = getenv("PATH");
    const char *present = given ? given : "/usr/bin:/bin";
    char *path = xasprintf("%s:%s", folder ? folder : "", present);

    if (folder && strncmp(present, path, strlen(folder) + 1) != 0)
        setenv("PATH", path, 1);
    free(path);
    free(folder);
}

/* It may belong to another installation. */
static bool is_link(const char *path)
{
    char *target = realpath(path, NULL);
    bool is_ours = target && strcmp(basename(target), "muster") == 0;

    free(target);
    return is_ours;
}

char *links_find_real(const char *name)
{
    struct strv folders = {0};
    char *here = getcwd(NULL, 0);
    char *found = NULL;

    strv_split(&folders, getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin", ":");
    for (size_t i = 0; !found && i < folders.count; i++) {
        found = file_find_program(name, folders.items[i], here ? here : "/");
        if (found && is_link(found)) {
            free(found);
            found = NULL;
        }
    }
    strv_release(&folders);
    free(here);
    return found;
}
