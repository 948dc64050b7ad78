#include "launcher/tree/remote.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/shell.h"
#include "base/wire.h"
#include "launcher/process.h"
#include "pmix-server/library.h"

static int add_library(struct dl_phdr_info *library, size_t size, void *paths)
{
    static const char *const system[] = {"ld-",         "ld64.",  "libc.",      "libm.",  "libdl.",
                                         "libpthread.", "librt.", "libresolv.", "libnss_"};
    const char *name = basename(library->dlpi_name);

    for (size_t i = 0; i < LENGTH(system); i++)
        if (strncmp(name, system[i], strlen(system[i])) == 0)
            return 0;
    if (name != library->dlpi_name)
        strv_add(paths, library->dlpi_name);
    return 0;
}

void remote_payload(struct strv *paths)
{
    struct error ignored; /* a job that needs it says so */

    library_load(NULL, &ignored);
    strv_adopt(paths, process_own_path());
    dl_iterate_phdr(add_library, paths);
}

/* Runs the installed agent if there is one, and otherwise receives a copy. */
static char *staging_script(const char *agent)
{
    struct buffer script = {0};
    struct strv paths = {0};

    buffer_printf(&script, "test -x %s && exec %s agent; ", agent, agent);
    buffer_printf(
        &script, "d=$(mktemp -d \"${TMPDIR:-/tmp}/muster-agent-XXXXXX\") || exit; "
                 "trap \"rm -rf \\\"\\$d\\\"\" EXIT HUP PIPE TERM; echo " REMOTE_REQUEST_MARK "; ");
    remote_payload(&paths);
    for (size_t i = 0; i < paths.count; i++) {
        struct stat file = {0};
        char *name = shell_quote(i ? basename(paths.items[i]) : "muster");

        stat(paths.items[i], &file);
        buffer_printf(&script, "head -c %lld >\"$d\"/%s && ", (long long)file.st_size, name);
        free(name);
    }
    buffer_printf(&script,
                  "chmod +x \"$d/muster\" && LD_LIBRARY_PATH=$d \"$d/muster\" agent --copy \"$d\"");
    strv_release(&paths);
    return buffer_take(&script);
}

static void add_command(const json_t *setup, const char *program, struct strv *argv)
{
    struct strv words = {0};

    strv_add(&words, program);
    wire_to_strv(json_object_get(setup, "command"), &words);
    if (words.count == 1)
        strv_add(&words, "agent");
    for (size_t i = 0; i < words.count; i++)
        strv_adopt(argv, (wire_bool(setup, "no_shell") ? xstrdup : shell_quote)(words.items[i]));
    strv_release(&words);
}

void remote_command(const json_t *setup, const json_t *target, struct strv *argv)
{
    char *path =
        wire_text(json_is_string(json_object_get(target, "agent")) ? target : setup, "agent");
    char *agent = shell_quote(path);
    const char *user = wire_name(target, "user");

    wire_to_strv(json_object_get(setup, "rsh"), argv);
    /* ssh takes the first value of an option, so the user's own come first. */
    if (argv->count > 0 && strcmp(basename(argv->items[0]), "ssh") == 0)
        strv_split(argv, "-T -oBatchMode=yes", " ");
    if (argv->count > 0)
        strv_addf(argv, "%s%s%s", user, *user ? "@" : "", wire_name(target, "name"));
    if (wire_bool(setup, "stage")) {
        char *script = staging_script(agent);

        strv_split(argv, "/bin/sh -c", " ");
        strv_adopt(argv, shell_quote(script));
        free(script);
    } else {
        add_command(setup, path, argv);
    }
    free(agent);
    free(path);
}

/* Other nodes have another PATH and directory, so a custom remote shell goes by its full path. */
json_t *remote_shell(const struct strv *rsh)
{
    json_t *words = rsh->count > 0 ? wire_from_strv(rsh) : json_pack("[s]", "ssh");
    char *here = getcwd(NULL, 0);
    char *path =
        rsh->count > 0 && here ? file_find_program(rsh->items[0], getenv("PATH"), here) : NULL;

    if (path)
        json_array_set_new(words, 0, wire_from_text(path));
    free(path);
    free(here);
    return words;
}
