#include "pool/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/commands/starter.h"
#include "launcher/pool/protocol.h"

enum {
    SPARE_BYTES = 256 << 10
};

struct folder {
    char *path;
    char *address;
    char *outcomes;
    char host[HOST_NAME_MAX + 1];
    int lock;
};

static int make_private(struct folder *folder, const char *path, struct error *error)
{
    if (starter_make_folder(path, error) < 0)
        return -1;
    if (!(folder->path = realpath(path, NULL)))
        return error_system(error, "cannot find %s", path);
    folder->address = folder_path(folder, POOL_ADDRESS_FILE);
    folder->outcomes = folder_path(folder, POOL_OUTCOMES_FOLDER);
    if (mkdir(folder->outcomes, 0700) < 0 && errno != EEXIST)
        return error_system(error, "cannot make %s", folder->outcomes);
    return 0;
}

/* Locks may not reach across NFS, so another host's address is enough to keep this one out. */
static int take_lock(struct folder *folder, struct error *error)
{
    char *path = folder_path(folder, "lock");
    int result = 0;

    folder->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (folder->lock < 0 || fcntl(folder->lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0)
        result = folder->lock >= 0 && (errno == EAGAIN || errno == EACCES)
                     ? error_set(error, "a pool is already running in %s", folder->path)
                     : error_system(error, "cannot lock %s", path);
    json_t *address = json_load_file(folder->address, 0, NULL);
    char *host = wire_text(address, "host");
    if (*host && strcmp(host, folder->host) != 0)
        result = error_set(error,
                           "the pool in %s belongs to the host %s: start or stop it there, or "
                           "remove %s if that host is gone for good",
                           folder->path, host, folder->address);
    free(host);
    json_decref(address);
    free(path);
    return result;
}

struct folder *folder_open(const char *path, struct error *error)
{
    struct folder *folder = xcalloc(1, sizeof *folder);

    folder->lock = -1;
    gethostname(folder->host, sizeof folder->host - 1);
    if (make_private(folder, path, error) == 0 && take_lock(folder, error) == 0)
        return folder;
    folder_close(folder);
    return NULL;
}

void folder_close(struct folder *folder)
{
    if (!folder)
        return;
    if (folder->lock >= 0)
        close(folder->lock);
    free(folder->path);
    free(folder->address);
    free(folder->outcomes);
    free(folder);
}

char *folder_path(const struct folder *folder, const char *name)
{
    return name ? xasprintf("%s/%s", folder->path, name) : xstrdup(folder->path);
}

int folder_publish(struct folder *folder, json_t *address, struct error *error)
{
    json_object_set_new(address, "host", wire_from_text(folder->host));
    json_object_set_new(address, "pid", json_integer(getpid()));
    char *text = xcheck(json_dumps(address, JSON_COMPACT));
    int result = file_replace(folder->address, text, strlen(text), error);

    free(text);
    json_decref(address);
    return result;
}

void folder_withdraw(struct folder *folder)
{
    unlink(folder->address);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    remove(path);
    return 0;
}

void folder_remove(struct folder *folder)
{
    close(folder->lock); /* NFS keeps a file that is open, and so its folder */
    folder->lock = -1;
    nftw(folder->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

int folder_check_room(const struct folder *folder, size_t bytes, struct error *error)
{
    struct statvfs disk;

    if (fstatvfs(folder->lock, &disk) == 0 && disk.f_blocks > 0 &&
        (geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize < SPARE_BYTES + bytes)
        return error_set(error, "the disk that holds %s is full", folder->path);
    return 0;
}

json_t *folder_read_outcomes(const struct folder *folder)
{
    json_t *outcomes = json_object();
    DIR *listing = opendir(folder->outcomes);

    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (*entry->d_name == '.')
            continue;
        char *path = xasprintf("%s/%s", folder->outcomes, entry->d_name);
        json_object_set_new(outcomes, entry->d_name, json_load_file(path, 0, NULL));
        free(path);
    }
    if (listing)
        closedir(listing);
    return outcomes;
}

void folder_drop_outcome(const struct folder *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder->outcomes, name);

    unlink(path);
    free(path);
}
