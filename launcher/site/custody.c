#include "launcher/site/custody.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "launcher/site/credential.h"

/* In a sticky folder, nobody can replace what is another's. */
static int check_entry(const char *path, uid_t owner, struct error *error)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return error_system(error, "cannot find %s", path);
    if (status.st_uid != 0 && status.st_uid != owner)
        return error_set(error, "unsafe permissions: %s belongs to user %u", path, status.st_uid);
    if (status.st_mode & 022 && !S_ISLNK(status.st_mode) && !S_ISSOCK(status.st_mode) &&
        !(S_ISDIR(status.st_mode) && status.st_mode & S_ISVTX))
        return error_set(error, "unsafe permissions: others than its owner can write %s", path);
    return 0;
}

/* Each link is followed, since the way may pass through another's folder and leave it again. */
static int check_way(const char *path, uid_t owner, struct error *error)
{
    int result = check_entry("/", owner, error);

    for (const char *end = path; result == 0 && *end;) {
        char *part = xstrndup(path, (size_t)((end = strchrnul(end + 1, '/')) - path));
        char target[PATH_MAX] = "";

        result = check_entry(part, owner, error);
        if (result == 0 && readlink(part, target, sizeof target - 1) > 0) {
            char *next = xasprintf("%.*s%s", *target == '/' ? 0 : (int)(basename(part) - part),
                                   part, target);

            result = check_way(next, owner, error);
            free(next);
        }
        free(part);
    }
    return result;
}

/* The first look rules out a loop of links. */
int custody_check(const char *path, uid_t owner, struct error *error)
{
    return stat(path, &(struct stat){0}) < 0 ? error_system(error, "cannot find %s", path)
                                             : check_way(path, owner, error);
}

/* Whoever could replace the socket could vouch for anybody. munged itself checks its key. */
static int check_munge(const struct charter *charter, struct error *error)
{
    char *path = credential_socket(charter, error);
    struct stat status;

    if (!path)
        return -1;
    int result = stat(path, &status) < 0
                     ? error_system(error, "munged is not running: cannot find %s", path)
                     : custody_check(path, status.st_uid, error);
    free(path);
    return result;
}

struct charter *custody_load_charter(const char *path, struct error *error)
{
    char *here = *path == '/' ? NULL : get_current_dir_name();
    char *whole = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
    struct charter *charter =
        custody_check(whole, geteuid(), error) < 0 ? NULL : charter_load(whole, error);

    free(whole);
    free(here);
    if (charter && check_munge(charter, error) == 0)
        return charter;
    charter_destroy(charter);
    return NULL;
}

int custody_check_state(const char *folder, struct error *error)
{
    struct stat status;

    if ((mkdir(folder, 0700) < 0 && errno != EEXIST) || stat(folder, &status) < 0)
        return error_system(error, "cannot make %s", folder);
    if (status.st_uid != geteuid())
        return error_set(error, "unsafe permissions: %s is not the controller's own", folder);
    if (status.st_mode & 077)
        return error_set(error, "unsafe permissions: %s is open to others; it needs mode 700",
                         folder);
    return custody_check(folder, geteuid(), error);
}
