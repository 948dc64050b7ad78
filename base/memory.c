#include "base/memory.h"

#include <ev.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void (*on_exhaustion)(const char *cause);

__attribute__((noreturn)) static void give_up(const char *cause)
{
    if (on_exhaustion)
        on_exhaustion(cause);
    abort();
}

static void on_libev_error(const char *context)
{
    struct error error;

    error_system(&error, "cannot wait for events");
    give_up(error.text);
}

static void *reallocate_for_libev(void *old, long size)
{
    if (size > 0)
        return xreallocarray(old, 1, (size_t)size);
    free(old);
    return NULL;
}

void memory_on_exhaustion(void (*handler)(const char *cause))
{
    on_exhaustion = handler;
    json_set_alloc_funcs(xmalloc, free);
    ev_set_allocator(reallocate_for_libev);
    ev_set_syserr_cb(on_libev_error);
}

void *xcheck(void *allocated)
{
    if (!allocated)
        give_up("out of memory");
    return allocated;
}

void *xmalloc(size_t size)
{
    return xcheck(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return xcheck(calloc(count ? count : 1, size));
}

void *xreallocarray(void *array, size_t count, size_t size)
{
    return xcheck(reallocarray(array, count ? count : 1, size));
}

void *xextend(void *array, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0)
        array = xreallocarray(array, 2 * count, size);
    memset((char *)array + count * size, 0, size);
    return array;
}

char *xstrdup(const char *text)
{
    return xcheck(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return xcheck(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;

    return xcheck(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}
