#include "base/hostrange.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/rankmap.h"

#define DIGITS "0123456789"

enum {
    MAX_DIGITS = 9
};

/* One number or `low-high` inside brackets. The width keeps leading zeros. */
struct span {
    long low;
    long high;
    int width;
};

static const char *read_number(const char *text, long *number)
{
    size_t length = strspn(text, DIGITS);

    *number = strtol(text, NULL, 10);
    return length > 0 && length <= MAX_DIGITS ? text + length : NULL;
}

/* Returns the comma or bracket behind the span, or NULL when it is malformed. */
static const char *read_span(const char *text, struct span *span)
{
    text += strspn(text, " ");
    const char *end = read_number(text, &span->low);

    if (!end)
        return NULL;
    span->width = (int)(end - text);
    span->high = span->low;
    if (*end == '-' && !(end = read_number(end + 1, &span->high)))
        return NULL;
    end += strspn(end, " ");
    return span->high >= span->low && (*end == ',' || *end == ']') ? end : NULL;
}

static const char *find_range(const char *text)
{
    for (const char *open; (open = strchr(text, '['));) {
        text = open + strcspn(open, ":]");
        if (*text != ':')
            return open;
    }
    return NULL;
}

/* How many names an item stands for, saturating past the limit; -1 when it is malformed. */
static long long count_names(const char *item)
{
    long long total = 1;

    for (const char *at; (at = find_range(item)); item = at) {
        long long choices = 0;
        struct span span;

        do {
            if (!(at = read_span(at + 1, &span)))
                return -1;
            choices += span.high - span.low + 1;
        } while (*at == ',');
        total = choices > HOSTRANGE_MAX_NAMES / total ? HOSTRANGE_MAX_NAMES + 1 : total * choices;
    }
    return total;
}

/* The item has passed count_names(), and its length bounds the recursion. */
static void expand_item(const char *done, const char *rest, struct strv *names)
{
    const char *open = find_range(rest);
    const char *at = open;
    struct span span;

    if (!open) {
        strv_addf(names, "%s%s", done, rest);
        return;
    }
    const char *behind = strchr(open, ']') + 1;
    while (*at != ']' && (at = read_span(at + 1, &span))) {
        for (long number = span.low; number <= span.high; number++) {
            char *longer =
                xasprintf("%s%.*s%0*ld", done, (int)(open - rest), rest, span.width, number);

            expand_item(longer, behind, names);
            free(longer);
        }
    }
}

static bool is_separator(char c)
{
    return c == ',' || isspace((unsigned char)c);
}

/* What each name costs to make: all but a range's numbers, and the single spaces among them. */
static size_t measure_item(const char *item)
{
    size_t length = 0;

    for (const char *open; (open = find_range(item));) {
        length += (size_t)(open - item) + 1;
        for (item = open; *item && *item != ']'; item++)
            length += item[0] == ' ' && item[1] == ' ';
        item += *item == ']';
    }
    return length + strlen(item);
}

static int add_item(const char *item, struct strv *names, struct error *error)
{
    if (measure_item(item) > HOSTRANGE_MAX_LENGTH)
        return error_set(error, "'%.40s...' is too long for a host name", item);
    long long count = count_names(item);
    if (count < 0)
        return error_set(error, "'%.200s' has a bad range; write it like n[1-4,7]", item);
    if (count + (long long)names->count > HOSTRANGE_MAX_NAMES)
        return error_set(error, "the list has more than %d hosts", HOSTRANGE_MAX_NAMES);
    expand_item("", item, names);
    return 0;
}

int hostrange_expand(const char *text, struct strv *names, struct error *error)
{
    while (*text) {
        size_t length = 0;

        for (bool inside = false; text[length] && (inside || !is_separator(text[length])); length++)
            inside = text[length] == '[' || (inside && text[length] != ']');
        char *item = xstrndup(text, length);
        int result = length > 0 ? add_item(item, names, error) : 0;

        free(item);
        if (result < 0)
            return -1;
        text += length + (text[length] != '\0');
    }
    return 0;
}

/* The length of a name without its final number. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    size_t stem = length;

    while (stem > 0 && length - stem < MAX_DIGITS && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return stem;
}

static bool is_numbered_like(const char *name, const char *model, size_t stem)
{
    return model[stem] && stem_length(name) == stem && name[stem] &&
           strncmp(name, model, stem) == 0;
}

/* Whether a span that begins at `first` would spell `number` this many steps later. */
static bool continues(const char *first, size_t steps, const char *number)
{
    char *expected = xasprintf("%0*ld", (int)strlen(first), strtol(first, NULL, 10) + (long)steps);
    bool same = strcmp(expected, number) == 0;

    free(expected);
    return same;
}

static void print_group(struct buffer *out, char *const *names, size_t count, size_t stem)
{
    buffer_printf(out, "%.*s[", (int)stem, names[0]);
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        while (end < count && continues(names[first] + stem, end - first, names[end] + stem))
            end++;
        buffer_printf(out, "%s%s", first ? "," : "", names[first] + stem);
        if (end - first > 1)
            buffer_printf(out, "-%s", names[end - 1] + stem);
    }
    buffer_printf(out, "]");
}

char *hostrange_compress(const struct strv *names)
{
    struct buffer out = {0};

    for (size_t first = 0, end; first < names->count; first = end) {
        const char *name = names->items[first];
        size_t stem = stem_length(name);

        end = first + 1;
        while (end < names->count && is_numbered_like(names->items[end], name, stem))
            end++;
        buffer_append(&out, ",", first > 0);
        if (end - first > 1)
            print_group(&out, names->items + first, end - first, stem);
        else
            buffer_append(&out, name, strlen(name));
    }
    return buffer_take(&out);
}

void hostrange_print_numbers(struct buffer *out, const int *numbers, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        while (end < count && numbers[end] == numbers[end - 1] + 1)
            end++;
        buffer_printf(out, "%s%d", first ? "," : "", numbers[first]);
        if (end - first > 1)
            buffer_printf(out, "-%d", numbers[end - 1]);
    }
}

char *hostrange_format_counts(const int *counts, size_t hosts)
{
    struct buffer text = {0};

    for (size_t first = 0, end = 0; first < hosts; first = end) {
        while (end < hosts && counts[end] == counts[first])
            end++;
        buffer_printf(&text, "%s%d", first ? "," : "", counts[first]);
        if (end - first > 1)
            buffer_printf(&text, "(x%zu)", end - first);
    }
    return buffer_take(&text);
}

bool hostrange_parse_counts(const char *text, int *counts, size_t hosts)
{
    size_t filled = 0;

    for (char *at = (char *)text; at && *at; at += strspn(at, "),")) {
        long count = strtol(at, &at, 10);
        long repeats = strncmp(at, "(x", 2) == 0 ? strtol(at + 2, &at, 10) : 1;

        if (count < 1 || count > RANKMAP_MAX_PER_NODE || repeats < 1 ||
            (size_t)repeats > hosts - filled)
            return false;
        while (repeats-- > 0)
            counts[filled++] = (int)count;
    }
    return filled == hosts;
}
