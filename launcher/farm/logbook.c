#include "launcher/farm/logbook.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/token.h"

#define MARK "muster-farm-record "
#define HEADER MARK "1\n"
#define ROW "%d %016" PRIx64 " %d\n"

enum {
    DIGEST_DIGITS = 16,
    LONGEST_ROW = 64
};

struct success {
    int number;
    uint64_t digest;
};

struct logbook {
    char *path;
    int fd;
    struct success *successes; /* sorted */
    size_t count;
};

static int compare_successes(const void *first, const void *second)
{
    const struct success *a = first;
    const struct success *b = second;

    return a->number != b->number ? a->number - b->number
                                  : (a->digest > b->digest) - (a->digest < b->digest);
}

static void take_row(struct logbook *logbook, const char *row)
{
    char *digest;
    char *status;
    long number = strtol(row, &digest, 10);
    uint64_t value = strtoull(digest, &status, 16);

    if (number < 1 || number > INT_MAX || status - digest != 1 + DIGEST_DIGITS ||
        strcmp(status, " 0\n") != 0)
        return;
    logbook->successes = xextend(logbook->successes, logbook->count, sizeof *logbook->successes);
    logbook->successes[logbook->count++] = (struct success){(int)number, value};
}

/* Opens a record, and reads its header. Leaves `file` NULL where there is none. */
static int open_existing(const char *path, FILE **file, struct error *error)
{
    char header[LONGEST_ROW] = "";
    struct stat status;

    if (stat(path, &status) < 0 && errno == ENOENT)
        return 0;
    if (access(path, R_OK) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "%s is not a farm's record, nor a regular file", path);
    if (!(*file = fopen(path, "re")))
        return error_system(error, "cannot read %s", path);
    if (!fgets(header, sizeof header, *file) || strcmp(header, HEADER) == 0)
        return 0;
    return strncmp(header, MARK, strlen(MARK)) == 0
               ? error_set(error, "%s is the record of a later version of Muster", path)
               : error_set(error, "%s is not a farm's record", path);
}

static int read_earlier(struct logbook *logbook, const char *path, struct error *error)
{
    FILE *file = NULL;
    char row[LONGEST_ROW];
    int result = open_existing(path, &file, error);

    while (result == 0 && file && fgets(row, sizeof row, file))
        take_row(logbook, row);
    if (result == 0 && file && ferror(file))
        result = error_system(error, "cannot read %s", path);
    if (file)
        fclose(file);
    if (logbook->count > 0)
        qsort(logbook->successes, logbook->count, sizeof *logbook->successes, compare_successes);
    return result;
}

static bool is_unlinked(int fd)
{
    struct stat status;

    return fstat(fd, &status) < 0 || status.st_nlink == 0;
}

/* A file system without locks protects nobody, and refuses nobody. */
static int lock(int fd, const char *path, struct error *error)
{
    if ((flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) || is_unlinked(fd))
        return error_set(error, "a farm that still runs is writing %s", path);
    return 0;
}

/* A new file leaves any torn row behind, and a kill finds either it or the old one. */
static int start_file(struct logbook *logbook, struct error *error)
{
    struct buffer content = {0};

    buffer_printf(&content, HEADER);
    for (size_t i = 0; i < logbook->count; i++)
        buffer_printf(&content, ROW, logbook->successes[i].number, logbook->successes[i].digest, 0);
    int result = file_replace(logbook->path, content.data, content.size, error);
    buffer_release(&content);
    if (result == 0 && (logbook->fd = open(logbook->path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0)
        return error_system(error, "cannot write %s", logbook->path);
    return result;
}

static int take_over(struct logbook *logbook, const struct logbook_setting *setting,
                     struct error *error)
{
    FILE *old = NULL;
    /* NFS grants an exclusive lock only on what is open for writing. */
    int held = -1;
    int result = setting->displaces ? 0 : open_existing(logbook->path, &old, error);

    if (result == 0 && old && (held = open(logbook->path, O_WRONLY | O_CLOEXEC)) >= 0)
        result = lock(held, logbook->path, error);
    if (result == 0 && setting->earlier)
        result = read_earlier(logbook, setting->earlier, error);
    if (result == 0)
        result = start_file(logbook, error);
    if (result == 0 && lock(logbook->fd, logbook->path, error) < 0 && !setting->displaces)
        result = -1;
    if (held >= 0)
        close(held);
    if (old)
        fclose(old);
    return result;
}

struct logbook *logbook_open(const struct logbook_setting *setting, struct error *error)
{
    struct logbook *logbook = xmalloc(sizeof *logbook);
    char *target = realpath(setting->path, NULL);

    *logbook = (struct logbook){target ? target : xstrdup(setting->path), -1};
    if (take_over(logbook, setting, error) == 0)
        return logbook;
    logbook_close(logbook);
    return NULL;
}

void logbook_close(struct logbook *logbook)
{
    if (!logbook)
        return;
    if (logbook->fd >= 0)
        close(logbook->fd);
    free(logbook->successes);
    free(logbook->path);
    free(logbook);
}

bool logbook_has(const struct logbook *logbook, const struct farm_line *line)
{
    return logbook->count > 0 &&
           bsearch(&(struct success){line->number, token_digest(line->text)}, logbook->successes,
                   logbook->count, sizeof *logbook->successes, compare_successes);
}

int logbook_add(struct logbook *logbook, const struct farm_line *line, int status,
                struct error *error)
{
    char row[LONGEST_ROW];
    int length = snprintf(row, sizeof row, ROW, line->number, token_digest(line->text), status);

    if (file_write_fd(logbook->fd, row, (size_t)length) < 0)
        return error_system(error, "cannot write %s", logbook->path);
    return 0;
}

bool logbook_is_displaced(const struct logbook *logbook)
{
    return is_unlinked(logbook->fd);
}
