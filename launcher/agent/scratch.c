#include "launcher/agent/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/token.h"
#include "launcher/usage/meter.h"

/* Longer than any process takes between making its folder and locking it. */
enum {
    ABANDONED_AFTER = 60
};

struct scratch {
    char *path;
    char *staged;
    char *working;
    int lock;
};

static const char *base_folder(void)
{
    return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

struct scratch *scratch_name(void)
{
    struct scratch *scratch = xcalloc(1, sizeof *scratch);
    const char *temporary = getenv("TMPDIR");
    char *token = token_create(28);

    if (!temporary || *temporary != '/' || access(temporary, W_OK) < 0)
        temporary = "/tmp";
    /* Anybody can see the first name, so the others must not follow from it. */
    scratch->path = xasprintf("%s/muster-%u-%s", base_folder(), geteuid(), token + 16);
    scratch->staged = xasprintf("%s/muster-staged-%.8s", temporary, token);
    scratch->working = xasprintf("%s/muster-work-%.8s", temporary, token + 8);
    scratch->lock = -1;
    free(token);
    return scratch;
}

int scratch_make(struct scratch *scratch, struct error *error)
{
    if (mkdir(scratch->path, 0700) < 0 ||
        (scratch->lock = open(scratch->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_system(error, "cannot make a folder in %s", base_folder());
    flock(scratch->lock, LOCK_SH);
    return 0;
}

struct scratch *scratch_create(struct error *error)
{
    struct scratch *scratch = scratch_name();

    if (scratch_make(scratch, error) == 0)
        return scratch;
    scratch_remove_tree(scratch->path);
    scratch_destroy(scratch);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
    remove(path);
    return 0;
}

static int remove_unless_file(const char *path, const struct stat *status, int type,
                              struct FTW *where)
{
    return type == FTW_F ? 0 : remove_entry(path, status, type, where);
}

static bool is_own_folder(const char *path, struct stat *status)
{
    return lstat(path, status) == 0 && S_ISDIR(status->st_mode) && status->st_uid == geteuid();
}

void scratch_remove_tree(const char *path)
{
    if (is_own_folder(path, &(struct stat){0}) && rmdir(path) < 0)
        nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void scratch_remove(const struct scratch *scratch)
{
    meter_clean(scratch->path);
    scratch_remove_tree(scratch->path);
    scratch_remove_tree(scratch->staged);
    if (is_own_folder(scratch->working, &(struct stat){0}))
        nftw(scratch->working, remove_unless_file, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void scratch_destroy(struct scratch *scratch)
{
    if (!scratch)
        return;
    if (scratch->lock >= 0)
        close(scratch->lock);
    free(scratch->path);
    free(scratch->staged);
    free(scratch->working);
    free(scratch);
}

const char *scratch_path(const struct scratch *scratch)
{
    return scratch->path;
}

const char *scratch_staged_path(const struct scratch *scratch)
{
    return scratch->staged;
}

const char *scratch_working_path(const struct scratch *scratch)
{
    return scratch->working;
}

void scratch_find(const char *pattern, struct strv *paths)
{
    char *folders = xasprintf("%s/muster-%u-????????????", base_folder(), geteuid());
    size_t folder_length = strlen(folders);
    char *whole = xasprintf("%s%s%s", folders, *pattern ? "/" : "", pattern);
    glob_t found = {0};

    glob(whole, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *folder = xstrndup(found.gl_pathv[i], folder_length);

        if (is_own_folder(folder, &(struct stat){0}))
            strv_add(paths, found.gl_pathv[i]);
        free(folder);
    }
    globfree(&found);
    free(whole);
    free(folders);
}

void scratch_remove_abandoned(void)
{
    struct strv folders = {0};

    scratch_find("", &folders);
    for (size_t i = 0; i < folders.count; i++) {
        struct stat status;

        if (!is_own_folder(folders.items[i], &status) ||
            time(NULL) - status.st_mtime < ABANDONED_AFTER)
            continue;
        int fd = open(folders.items[i], O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            continue;
        if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
            meter_clean(folders.items[i]);
            scratch_remove_tree(folders.items[i]);
        }
        close(fd);
    }
    strv_release(&folders);
}
