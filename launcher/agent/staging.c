#include "launcher/agent/staging.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"

static bool has_copies(const struct node *node)
{
    return node->request->stage && !node->is_launchers;
}

const char *staging_name(const char *path)
{
    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    return *path == '/' || strstr(path, "../") ? basename(path) : path;
}

static char *staged_path(const struct node *node, const char *name)
{
    return xasprintf("%s/%s", scratch_staged_path(node->scratch), staging_name(name));
}

/* The folder has a random name in a place where others can write, so it must be a new one. */
static int make_own_folder(const char *path)
{
    struct stat status;

    mkdir(path, 0700);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() ? 0
                                                                                              : -1;
}

int staging_receive(const struct node *node, struct frame *frame, struct error *error)
{
    const json_t *body = frame_body(frame);
    int result = 0;
    int fd = -1;
    char *name = wire_text(body, "name");
    char *path = staged_path(node, name);

    if (make_own_folder(scratch_staged_path(node->scratch)) == 0) {
        file_make_parents(path);
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC,
                  S_IRUSR | S_IWUSR | (wire_bool(body, "executable") ? S_IXUSR : 0));
    }
    if (fd < 0 || lseek(fd, wire_int64(body, "offset"), SEEK_SET) < 0 ||
        file_write_fd(fd, frame_data(frame), frame_data_size(frame)) < 0)
        result = error_system(error, "cannot stage %s as %s", name, path);
    if (fd >= 0 && close(fd) < 0 && result == 0)
        result = error_system(error, "cannot stage %s as %s", name, path);
    free(path);
    free(name);
    return result;
}

char *staging_find_program(const struct node *node, const char *name)
{
    char *path = has_copies(node) ? staged_path(node, name) : NULL;

    if (path && access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static bool has_named_files(const struct node *node, const char *directory)
{
    int folder = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool found = folder >= 0;

    for (size_t i = 0; found && i < node->request->stage_files.count; i++) {
        const char *file = node->request->stage_files.items[i];

        found = *file == '/' || faccessat(folder, file, F_OK, 0) == 0;
    }
    if (folder >= 0)
        close(folder);
    return found;
}

const char *staging_directory(const struct node *node, const char *directory)
{
    const char *working = scratch_working_path(node->scratch);

    if (!has_copies(node) || has_named_files(node, directory) || make_own_folder(working) < 0)
        return directory;
    for (size_t i = 0; i < node->request->stage_files.count; i++) {
        const char *file = node->request->stage_files.items[i];
        char *target = staged_path(node, file);
        char *link = xasprintf("%s/%s", working, staging_name(file));

        file_make_parents(link);
        if (symlink(target, link) < 0 && access(link, F_OK) < 0)
            working = directory;
        free(link);
        free(target);
    }
    return working;
}

void staging_export(const struct node *node, struct strv *env)
{
    const char *folder = scratch_staged_path(node->scratch);

    if (!has_copies(node))
        return;
    env_set(env, "MUSTER_STAGE_DIR", "%s", folder);
    for (size_t i = 0; i < node->request->stage_files.count; i++) {
        char *path = staged_path(node, node->request->stage_files.items[i]);
        const char *others = env_get(env, "LD_LIBRARY_PATH");

        if (strstr(basename(path), ".so"))
            env_set(env, "LD_LIBRARY_PATH", "%.*s%s%s", (int)(basename(path) - 1 - path), path,
                    others && *others ? ":" : "", others ? others : "");
        free(path);
    }
}
