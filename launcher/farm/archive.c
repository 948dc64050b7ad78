#include "launcher/farm/archive.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/token.h"

#define RETIRED ".done"

enum {
    KEPT_RETIRED = 32
};

struct archive {
    char *folder;
    char *path;
    char *earlier;
};

struct entry {
    char *path;
    double changed;
};

static int compare_ages(const void *first, const void *second)
{
    const struct entry *a = first;
    const struct entry *b = second;

    return (a->changed < b->changed) - (a->changed > b->changed);
}

/* Appends the paths of the records with such names, the latest first. */
static void find(const struct archive *archive, const char *pattern, struct strv *paths)
{
    DIR *folder = opendir(archive->folder);
    struct entry *entries = NULL;
    size_t count = 0;

    for (struct dirent *file; folder && (file = readdir(folder));) {
        struct stat status;

        if (fnmatch(pattern, file->d_name, 0) != 0 ||
            fstatat(dirfd(folder), file->d_name, &status, 0) < 0)
            continue;
        entries = xextend(entries, count, sizeof *entries);
        entries[count++] =
            (struct entry){xasprintf("%s/%s", archive->folder, file->d_name),
                           (double)status.st_ctim.tv_sec + (double)status.st_ctim.tv_nsec / 1e9};
    }
    if (count > 0)
        qsort(entries, count, sizeof *entries, compare_ages);
    for (size_t i = 0; i < count; i++)
        strv_adopt(paths, entries[i].path);
    free(entries);
    if (folder)
        closedir(folder);
}

/* A run that has not been retired is later than one that has. */
static char *find_earlier(const struct archive *archive)
{
    const char *name = basename(archive->path);
    char *patterns[] = {xstrdup(name), xasprintf("%s" RETIRED, name),
                        xasprintf("%.*s-*", (int)strcspn(name, "-"), name)};
    struct strv paths = {0};

    for (size_t i = 0; i < LENGTH(patterns); i++) {
        if (paths.count == 0)
            find(archive, patterns[i], &paths);
        free(patterns[i]);
    }
    char *latest = paths.count > 0 ? xstrdup(paths.items[0]) : NULL;
    strv_release(&paths);
    return latest;
}

static char *make_path(const char *folder, const char *list, const struct farm_line *first)
{
    struct stat status;
    bool has_path =
        list && stat(list, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0;
    char *whole = has_path ? realpath(list, NULL) : NULL;
    char *here = getcwd(NULL, 0);
    char *key = xasprintf("%s\n%s", here ? here : "", whole ? whole : "-");
    char *path = xasprintf("%s/%016" PRIx64 "-%016" PRIx64, folder, token_digest(key),
                           whole ? 0 : token_digest(first->text));

    free(key);
    free(here);
    free(whole);
    return path;
}

struct archive *archive_create(const char *list, const struct farm_line *first)
{
    struct archive *archive = xcalloc(1, sizeof *archive);

    archive->folder = file_state_path("farm");
    archive->path = make_path(archive->folder, list, first);
    file_make_parents(archive->path);
    archive->earlier = find_earlier(archive);
    return archive;
}

void archive_destroy(struct archive *archive)
{
    if (!archive)
        return;
    free(archive->earlier);
    free(archive->path);
    free(archive->folder);
    free(archive);
}

const char *archive_path(const struct archive *archive)
{
    return archive->path;
}

const char *archive_earlier(const struct archive *archive)
{
    return archive->earlier;
}

void archive_retire(const struct archive *archive)
{
    char *retired = xasprintf("%s" RETIRED, archive->path);
    struct strv paths = {0};

    rename(archive->path, retired);
    find(archive, "*" RETIRED, &paths);
    for (size_t i = KEPT_RETIRED; i < paths.count; i++)
        if (strcmp(paths.items[i], retired) != 0)
            unlink(paths.items[i]);
    strv_release(&paths);
    free(retired);
}
