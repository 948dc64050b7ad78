#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define NO_BREAK_SPACE "\xc2\xa0"

int file_read_fd(int fd, size_t limit, struct buffer *content)
{
    while (limit > 0) {
        size_t room = limit < 16384 ? limit : 16384;
        ssize_t got = read(fd, buffer_reserve(content, room), room);

        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return (int)got;
        buffer_commit(content, (size_t)got);
        limit -= (size_t)got;
    }
    return 0;
}

int file_read(const char *path, size_t limit, struct buffer *content, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int result = fd < 0 ? -1 : file_read_fd(fd, limit, content);

    if (result < 0)
        error_system(error, "cannot read %s", path);
    if (fd >= 0)
        close(fd);
    return result;
}

size_t file_measure_mark(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";

    return strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}

static void make_spaces_plain(char *text)
{
    char *end = text;

    for (; *text; text++) {
        bool is_space = text[0] == NO_BREAK_SPACE[0] && text[1] == NO_BREAK_SPACE[1];

        *end++ = (char)(is_space ? ' ' : *text);
        text += is_space;
    }
    *end = '\0';
}

static void split_lines(char *text, struct strv *lines)
{
    make_spaces_plain(text);
    while (*text) {
        text += file_measure_mark(text);
        text += strspn(text, " \t");
        size_t length = strcspn(text, "\r\n");
        char *next = text + length;

        while (length > 0 && isspace((unsigned char)text[length - 1]))
            length--;
        strv_adopt(lines, xstrndup(text, length));
        text = next + (next[0] == '\r' && next[1] == '\n' ? 2 : next[0] != '\0');
    }
}

int file_read_lines(const char *path, struct strv *lines, struct error *error)
{
    struct buffer content = {0};
    int result = file_read(path, FILE_MAX_TEXT + 1, &content, error);

    if (result == 0 && content.size > FILE_MAX_TEXT)
        result = error_set(error, "%s is larger than %d MiB", path, FILE_MAX_TEXT >> 20);
    if (result == 0 && strlen(content.data) != content.size)
        result = error_set(error, "%s " FILE_NOT_TEXT, path);
    if (result == 0)
        split_lines(content.data, lines);
    buffer_release(&content);
    return result;
}

int file_write_fd(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

int file_replace(const char *path, const void *data, size_t size, struct error *error)
{
    const char *name = basename(path);
    char *temporary = xasprintf("%.*s.XXXXXX", (int)(name - path), path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    int result = fd < 0 ? -1 : file_write_fd(fd, data, size);

    if ((fd >= 0 && close(fd) < 0) || result < 0 || rename(temporary, path) < 0) {
        result = error_system(error, "cannot write %s", path);
        if (fd >= 0)
            unlink(temporary);
    }
    free(temporary);
    return result;
}

/* NFS has no O_TMPFILE. */
int file_open_nameless(const char *folder)
{
    char *path = xasprintf("%s/muster-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);

    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

void file_make_parents(const char *path)
{
    char *partial = xstrdup(path);

    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0700); /* a failure shows when the file is made */
        *slash = '/';
    }
    free(partial);
}

char *file_state_path(const char *name)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");

    if (state && *state == '/')
        return xasprintf("%s/muster/%s", state, name);
    const struct passwd *user = home && *home ? NULL : getpwuid(geteuid());
    return xasprintf("%s/.local/state/muster/%s", user ? user->pw_dir : home ? home : "", name);
}

char *file_system_path(const char *format, ...)
{
    const char *root = getenv("MUSTER_SYSROOT");
    va_list arguments;

    va_start(arguments, format);
    char *inside = xvasprintf(format, arguments);
    va_end(arguments);
    char *path = xasprintf("%s%s", root ? root : "", inside);
    free(inside);
    return path;
}

/* Takes the path, and gives it back if it can be run. */
static char *keep_if_executable(char *path, const char *directory)
{
    struct stat status;

    if (*path != '/') {
        char *whole = xasprintf("%s/%s", directory, path);

        free(path);
        path = whole;
    }
    if (stat(path, &status) == 0) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
        if (S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return path;
    }
    free(path);
    return NULL;
}

char *file_find_program(const char *name, const char *search_path, const char *directory)
{
    int cause = ENOENT;

    if (strchr(name, '/'))
        return keep_if_executable(xstrdup(name), directory);
    for (const char *at = search_path ? search_path : "/usr/local/bin:/usr/bin:/bin";; at++) {
        int length = (int)strcspn(at, ":");
        char *candidate = xasprintf("%.*s%s%s", length, at, length ? "/" : "", name);
        bool exists = access(candidate, F_OK) == 0;

        if ((candidate = keep_if_executable(candidate, directory)))
            return candidate;
        if (exists && errno == EACCES)
            cause = EACCES;
        if (!*(at += length))
            break;
    }
    errno = cause;
    return NULL;
}
