#include "launcher/pattern.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

/* The letter of the field that starts at a %. */
static const char *letter_of(const char *field)
{
    return field + 1 + strspn(field + 1, "0123456789");
}

int pattern_check(const char *pattern, struct error *error)
{
    if (!*pattern)
        return error_set(error, "the file name is empty");
    for (const char *at = pattern; (at = strchr(at, '%')); at = letter_of(at) + 1)
        if (!*letter_of(at) || !strchr("jJtNn%", *letter_of(at)) || letter_of(at) - at > 3)
            return error_set(error, "'%.*s' is not a field; there are %%j, %%t, %%N, %%n and %%%%",
                             (int)(letter_of(at) + 1 - at), at);
    return 0;
}

bool pattern_is_per_node(const char *pattern)
{
    for (const char *at = pattern; at && (at = strchr(at, '%')); at = letter_of(at) + 1)
        if (strchr("tNn", *letter_of(at)))
            return true;
    return false;
}

char *pattern_expand(const char *pattern, struct pattern_values values)
{
    struct buffer path = {0};

    for (const char *field; (field = strchr(pattern, '%')); pattern = letter_of(field) + 1) {
        char letter = *letter_of(field);

        buffer_append(&path, pattern, (size_t)(field - pattern));
        if (letter == 't' || letter == 'n')
            buffer_printf(&path, "%0*d", (int)strtol(field + 1, NULL, 10),
                          letter == 't' ? values.task : values.node);
        else
            buffer_printf(&path, "%s",
                          letter == '%'   ? "%"
                          : letter == 'N' ? values.host
                                          : values.job);
    }
    buffer_append(&path, pattern, strlen(pattern));
    return buffer_take(&path);
}

int pattern_open(const char *path, struct error *error)
{
    /* Without O_NONBLOCK, a FIFO that nobody reads would hold the launch for ever. */
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
                  0666);

    return fd < 0 ? error_system(error, "cannot write %s", path) : fd;
}
