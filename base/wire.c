#include "base/wire.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

json_t *wire_from_bytes(const void *bytes, size_t size)
{
    const unsigned char *in = bytes;
    char *utf8 = xmalloc(2 * size);
    size_t length = 0;

    for (size_t i = 0; i < size; i++) {
        if (in[i] >= 0x80)
            utf8[length++] = (char)(0xc0 | in[i] >> 6);
        utf8[length++] = (char)(in[i] & (in[i] >= 0x80 ? 0xbf : 0x7f));
    }
    json_t *value = json_stringn_nocheck(utf8, length);
    free(utf8);
    return value;
}

json_t *wire_from_text(const char *text)
{
    return text ? wire_from_bytes(text, strlen(text)) : json_null();
}

json_t *wire_from_strv(const struct strv *list)
{
    json_t *array = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, wire_from_text(list->items[i]));
    return array;
}

char *wire_to_bytes(const json_t *value, size_t *size)
{
    *size = 0;
    if (!json_is_string(value))
        return NULL;
    const unsigned char *utf8 = (const unsigned char *)json_string_value(value);
    size_t length = json_string_length(value);
    char *bytes = xmalloc(length + 1);

    for (size_t i = 0; i < length; i++) {
        unsigned byte = utf8[i];

        if (byte >= 0x80 && i + 1 < length)
            byte = byte << 6 | (utf8[++i] & 0x3f);
        bytes[(*size)++] = (char)byte;
    }
    bytes[*size] = '\0';
    return bytes;
}

char *wire_to_text(const json_t *value)
{
    size_t size;

    return wire_to_bytes(value, &size);
}

void wire_to_strv(const json_t *array, struct strv *list)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        char *text = wire_to_text(json_array_get(array, i));

        if (text)
            strv_adopt(list, text);
    }
}

int64_t wire_int64(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

int wire_int(const json_t *object, const char *key)
{
    return (int)wire_int64(object, key);
}

double wire_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool wire_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

const char *wire_name(const json_t *object, const char *key)
{
    const char *name = json_string_value(json_object_get(object, key));

    return name ? name : "";
}

char *wire_text(const json_t *object, const char *key)
{
    char *text = wire_to_text(json_object_get(object, key));

    return text ? text : xstrdup("");
}

int wire_int_at(const json_t *array, size_t index)
{
    return (int)json_integer_value(json_array_get(array, index));
}
