/* Allocation that does not fail: when memory runs out, the program's handler ends the process.
 * Every result is released with free().
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define NEVER_NULL __attribute__((returns_nonnull))

/* The handler must not return. Jansson and libev use it too, and libev also when it cannot get a
 * descriptor. It is told the cause. */
void memory_on_exhaustion(void (*handler)(const char *cause));

/* For the result of another library's allocator. */
void *xcheck(void *allocated) NEVER_NULL;

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *array, size_t count, size_t size) NEVER_NULL;

/* Makes room for a zeroed element at index `count` of an array that only this call has sized. */
void *xextend(void *array, size_t count, size_t size) NEVER_NULL;

char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0) NEVER_NULL;
