#include "launcher/pool/commands/cell.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/wire.h"

/* The length of the printable UTF-8 character at the start, or 0. */
static size_t printable_length(const char *text)
{
    static const unsigned least[] = {0, 0x20, 0xa0, 0x800, 0x10000};
    unsigned code = (unsigned char)*text;
    size_t length = code < 0x80 ? 1 : code < 0xc2 ? 0 : code < 0xe0 ? 2 : code < 0xf0 ? 3 : 4;

    if (length > 1)
        code &= 0xffU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool is_no_character = (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff;
    return code < least[length] || code == 0x7f || reorders || is_no_character ? 0 : length;
}

char *cell_tame(const char *text)
{
    struct buffer tame = {0};

    while (*text) {
        size_t length = printable_length(text);

        if (length)
            buffer_append(&tame, text, length);
        else
            buffer_printf(&tame, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    return buffer_take(&tame);
}

int cell_width(const char *text)
{
    int width = 0;

    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static char *format_text(const json_t *value)
{
    struct strv items = {0};

    if (json_is_string(value))
        strv_adopt(&items, wire_to_text(value));
    else if (json_is_boolean(value))
        strv_add(&items, json_is_true(value) ? "yes" : "no");
    wire_to_strv(value, &items);
    char *joined = strv_join(&items, ",");
    char *text = cell_tame(joined);

    free(joined);
    strv_release(&items);
    return text;
}

static char *format_time(double seconds)
{
    char text[64] = "";
    struct tm local;

    if (seconds > 0 && seconds < 1e15 && localtime_r(&(time_t){(time_t)seconds}, &local))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &local);
    return xstrdup(text);
}

static char *format_duration(double seconds)
{
    long long whole = seconds > 0 && seconds < 1e15 ? (long long)seconds : 0;

    if (whole >= 86400)
        return xasprintf("%lld-%02lld:%02lld:%02lld", whole / 86400, whole / 3600 % 24,
                         whole / 60 % 60, whole % 60);
    return xasprintf("%lld:%02lld:%02lld", whole / 3600, whole / 60 % 60, whole % 60);
}

static char *format_number(enum cell_kind kind, double number)
{
    if ((kind == CELL_LIMIT || kind == CELL_TIME_LIMIT) && number <= 0)
        return xstrdup("none");
    switch (kind) {
    case CELL_BYTES:
        return size_format((int64_t)number);
    case CELL_TIME:
        return format_time(number);
    case CELL_DURATION:
    case CELL_TIME_LIMIT:
        return format_duration(number);
    case CELL_SECONDS:
        return number < 60 ? xasprintf("%.2f s", number) : format_duration(number);
    case CELL_KHZ:
        return xasprintf("%.2f GHz", number / 1e6);
    case CELL_JOULES:
        return number < 1e4 ? xasprintf("%.1f J", number) : xasprintf("%.1f kJ", number / 1e3);
    default:
        return xasprintf("%.*f", number == (double)(int64_t)number ? 0 : 2, number);
    }
}

char *cell_format(enum cell_kind kind, const json_t *value)
{
    char *text =
        json_is_number(value) ? format_number(kind, json_number_value(value)) : format_text(value);

    if (*text)
        return text;
    free(text);
    return xstrdup("-");
}

/* Whether a spreadsheet would read a formula, a number or a date. It skips space first. */
static bool is_taken_for_more(const char *text)
{
    text += strspn(text, " ");
    return *text && (strchr("=+-@", *text) ||
                     (strpbrk(text, "0123456789") && !text[strspn(text, "0123456789 .,:/+-%$eE")] &&
                      !isalpha((unsigned char)*text)));
}

char *cell_csv(enum cell_kind kind, const json_t *value)
{
    if (json_is_number(value))
        return kind == CELL_TIME
                   ? format_time(json_number_value(value))
                   : xasprintf("%.*f", json_is_real(value) ? 3 : 0, json_number_value(value));
    char *text = format_text(value);
    bool is_marked = kind == CELL_TEXT && is_taken_for_more(text);
    const char *quote = strpbrk(text, "\",;") ? "\"" : "";
    struct buffer field = {0};

    buffer_printf(&field, "%s%s", quote, is_marked ? "'" : "");
    for (const char *at = text; *at; at++)
        buffer_append(&field, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    buffer_printf(&field, "%s", quote);
    free(text);
    return buffer_take(&field);
}

json_t *cell_to_unicode(json_t *value)
{
    json_t *copy = json_is_object(value) ? json_object() : NULL;
    const char *key;
    json_t *member;

    json_object_foreach (value, key, member)
        json_object_set_new_nocheck(copy, key, cell_to_unicode(member));
    if (json_is_array(value)) {
        copy = json_array();
        for (size_t i = 0; i < json_array_size(value); i++)
            json_array_append_new(copy, cell_to_unicode(json_array_get(value, i)));
    } else if (json_is_string(value)) {
        char *bytes = wire_to_text(value);

        copy = json_string(bytes); /* what is not UTF-8 stays, and reads as Latin-1 */
        free(bytes);
    }
    return copy ? copy : json_incref(value);
}
