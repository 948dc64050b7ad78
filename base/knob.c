#include "base/knob.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

static int open_knob(const char *folder, const char *name, int flags)
{
    char *path = xasprintf("%s/%s", folder, name);
    int fd = open(path, flags | O_CLOEXEC);
    int cause = errno;

    free(path);
    errno = cause;
    return fd;
}

char *knob_read(const char *folder, const char *name)
{
    struct buffer content = {0};
    int fd = open_knob(folder, name, O_RDONLY);

    if (fd < 0)
        return NULL;
    int result = file_read_fd(fd, FILE_MAX_TEXT, &content);
    int cause = errno;
    close(fd);
    if (result < 0) {
        buffer_release(&content);
        errno = cause;
        return NULL;
    }
    while (content.size > 0 && isspace((unsigned char)content.data[content.size - 1]))
        content.size--;
    char *text = xstrndup(content.size ? content.data : "", content.size);
    buffer_release(&content);
    return text;
}

int64_t knob_number(const char *folder, const char *name)
{
    char *text = knob_read(folder, name);
    int64_t number = text && isdigit((unsigned char)*text) ? strtoll(text, NULL, 10) : -1;

    free(text);
    return number;
}

int64_t knob_field(const char *text, const char *key)
{
    size_t length = strlen(key);

    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0 && isblank((unsigned char)line[length]))
            return strtoll(line + length, NULL, 10);
    }
    return -1;
}

int knob_write(const char *folder, const char *name, const char *format, ...)
{
    int fd = open_knob(folder, name, O_WRONLY | O_TRUNC);
    va_list arguments;

    if (fd < 0)
        return -1;
    va_start(arguments, format);
    char *value = xvasprintf(format, arguments);
    va_end(arguments);
    char *line = xasprintf("%s\n", value);
    int result = file_write_fd(fd, line, strlen(line));
    int cause = errno;

    close(fd);
    free(line);
    free(value);
    errno = cause;
    return result;
}
