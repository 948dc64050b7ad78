#include "launcher/agent/executable.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "alloc/card.h"
#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "launcher/agent/staging.h"
#include "launcher/process.h"
#include "launcher/protocol.h"

int executable_refuse(const char *name, bool exists, struct error *error)
{
    int cause = errno;

    if (process_status_for(cause) == STATUS_ERROR) {
        error_system(error, "cannot start a process");
        return STATUS_ERROR;
    }
    if (cause == ENOENT && exists)
        error_set(
            error,
            "cannot run %s: its interpreter is missing, or its #! line ends in a carriage return",
            name);
    else if (cause == ENOEXEC)
        error_set(error,
                  "cannot run %s: it is no program for this machine, or a script without a #! line",
                  name);
    else
        error_system(error, "cannot run %s", name);
    return cause == ENOENT && !exists ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int executable_find(struct executable *program, const struct node *node, struct part *part,
                    struct error *error)
{
    char *name = part->argv.items[0];
    const char *search_path = env_get(&part->env, "PATH");

    if (node->is_card) {
        part->argv.items[0] = card_program(node->request, name);
        free(name);
        name = part->argv.items[0];
    }
    program->directory = staging_directory(node, part->directory);
    char *inside = xasprintf("%s/.", program->directory);
    int entered = access(inside, X_OK) < 0
                      ? error_system(error, "cannot enter the directory %s", program->directory)
                      : 0;
    free(inside);
    if (entered < 0)
        return STATUS_ERROR;
    if (!(program->path = staging_find_program(node, name)) &&
        !(program->path = file_find_program(
              name, search_path ? search_path : env_get(&node->request->env, "PATH"),
              program->directory)))
        return executable_refuse(name, false, error);
    return 0;
}

void executable_release(struct executable *program)
{
    free(program->path);
    strv_release(&program->env);
}
