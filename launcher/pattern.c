#include "launcher/pattern.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"

/* The letter of the field that starts at a %. */
static const char *letter_of(const char *field)
{
    return field + 1 + strspn(field + 1, "0123456789");
}

static int check(const char *pattern, const char *letters, const char *listing, struct error *error)
{
    if (!*pattern)
        return error_set(error, "the file name is empty");
    for (const char *at = pattern; (at = strchr(at, '%')); at = letter_of(at) + 1)
        if (!*letter_of(at) || !strchr(letters, *letter_of(at)) || letter_of(at) - at > 3)
            return error_set(error, "'%.*s' is not a field; there are %s and %%%%",
                             (int)(letter_of(at) + 1 - at), at, listing);
    return 0;
}

int pattern_check(const char *pattern, struct error *error)
{
    return check(pattern, "jJstNn%", "%j, %J, %s, %t, %N, %n", error);
}

int pattern_check_batch(const char *pattern, struct error *error)
{
    return check(pattern, "jJtNn%Aaxu", "%j, %A, %a, %x, %N, %u", error);
}

bool pattern_is_per_node(const char *pattern)
{
    for (const char *at = pattern; at && (at = strchr(at, '%')); at = letter_of(at) + 1)
        if (strchr("tNn", *letter_of(at)))
            return true;
    return false;
}

static void add_user(struct buffer *path)
{
    const struct passwd *user = getpwuid(geteuid());

    if (user)
        buffer_printf(path, "%s", user->pw_name);
    else
        buffer_printf(path, "%u", geteuid());
}

static void add_field(struct buffer *path, const char *field, const struct pattern_values *values)
{
    int width = (int)strtol(field + 1, NULL, 10);
    char letter = *letter_of(field);
    const char *job = values->job ? values->job : "";
    const char *step = strchrnul(job, '.');
    const char *rest = job + strspn(job, "0123456789");
    long long array = strtoll(job, NULL, 10);

    if (letter == 't' || letter == 'n')
        buffer_printf(path, "%0*d", width, letter == 't' ? values->task : values->node);
    else if (letter == '%' || letter == 'N')
        buffer_printf(path, "%s", letter == '%' ? "%" : values->host);
    else if (letter == 's')
        buffer_printf(path, "%0*ld", width, *step ? strtol(step + 1, NULL, 10) : 0);
    else if (!values->name)
        buffer_printf(path, "%.*s%s", (int)(step - job), job, letter == 'J' ? step : "");
    else if (letter == 'u')
        add_user(path);
    else if (letter == 'x')
        buffer_printf(path, "%s", values->name);
    else if (letter == 'a')
        buffer_printf(path, "%0*lld", width, *rest == '_' ? strtoll(rest + 1, NULL, 10) : 0);
    else
        buffer_printf(path, "%0*lld%s", width, array, letter == 'A' ? "" : rest);
}

char *pattern_expand(const char *pattern, struct pattern_values values)
{
    struct buffer path = {0};

    for (const char *field; (field = strchr(pattern, '%')); pattern = letter_of(field) + 1) {
        buffer_append(&path, pattern, (size_t)(field - pattern));
        add_field(&path, field, &values);
    }
    buffer_append(&path, pattern, strlen(pattern));
    return buffer_take(&path);
}

static int open_file(const char *path, int flags, struct error *error)
{
    /* Without O_NONBLOCK, a FIFO that nobody reads would hold the launch for ever. */
    int fd =
        open(path, flags | O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);

    return fd < 0 ? error_system(error, "cannot write %s", path) : fd;
}

int pattern_open(const char *path, struct error *error)
{
    return open_file(path, O_TRUNC, error);
}

int pattern_reopen(const char *path, struct error *error)
{
    return open_file(path, 0, error);
}
