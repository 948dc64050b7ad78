#include "base/error.h"

#include <errno.h>
#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_set(struct error *error, const char *format, ...)
{
    struct error fresh;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *error = fresh;
    return -1;
}

int error_system(struct error *error, const char *format, ...)
{
    int cause = errno;
    struct error context;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(context.text, sizeof context.text, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", context.text, strerror(cause));
    errno = cause;
    return -1;
}

const char *error_of_lookup(int problem)
{
    return problem == EAI_SYSTEM || errno == EMFILE ? strerror(errno) : gai_strerror(problem);
}
