#include "base/strv.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

void strv_adopt(struct strv *list, char *text)
{
    if (list->count + 2 > list->capacity) {
        list->capacity = 2 * list->capacity + 8;
        list->items = xreallocarray(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strv_add(struct strv *list, const char *text)
{
    strv_adopt(list, xstrdup(text));
}

void strv_addf(struct strv *list, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    strv_adopt(list, xvasprintf(format, arguments));
    va_end(arguments);
}

void strv_add_all(struct strv *list, char *const *items)
{
    for (; items && *items; items++)
        strv_add(list, *items);
}

void strv_split(struct strv *list, const char *text, const char *separators)
{
    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);

        strv_adopt(list, xstrndup(text, length));
        text += length;
    }
}

bool strv_contains(const struct strv *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

char *strv_join(const struct strv *list, const char *separator)
{
    struct buffer joined = {0};

    for (size_t i = 0; i < list->count; i++) {
        buffer_append(&joined, separator, i ? strlen(separator) : 0);
        buffer_append(&joined, list->items[i], strlen(list->items[i]));
    }
    return buffer_take(&joined);
}

void strv_release(struct strv *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strv){0};
}
