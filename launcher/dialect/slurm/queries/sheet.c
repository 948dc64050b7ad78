#include "launcher/dialect/slurm/queries/sheet.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/strv.h"
#include "launcher/pool/commands/cell.h"

enum {
    NAMED_WIDTH = 20,
    LEAST_MEASURED_WIDTH = 9,
    MOST_WIDTH = 1 << 16
};

struct slot {
    const struct field *field;
    int width;     /* 0 for as much as the text needs */
    bool is_right; /* of a key: it sorts downwards */
    bool is_measured;
    char *suffix;
};

struct slots {
    struct slot *items;
    size_t count;
};

struct held_row {
    struct strv cells;
    json_t *keys;
    size_t number;
};

struct sheet {
    const struct field *fields;
    struct sheet_style style;
    char *prefix;
    struct slots columns;
    struct slots keys;
    bool holds;
    bool has_begun;
    struct held_row *held;
    size_t held_count;
};

static struct slot *add_slot(struct slots *slots)
{
    slots->items = xextend(slots->items, slots->count, sizeof *slots->items);
    return &slots->items[slots->count++];
}

static int find_letter(const struct sheet *sheet, char letter, struct slot *slot,
                       struct error *error)
{
    for (slot->field = sheet->fields; slot->field->name; slot->field++)
        if (letter && slot->field->letter == letter)
            return 0;
    return error_set(error, "the field %%%.1s is not supported", &letter);
}

/* For sacct, the first name that begins so will do. */
static int find_name(const struct sheet *sheet, const char *name, size_t length, struct slot *slot,
                     struct error *error)
{
    for (const struct field *field = sheet->fields; field->name && length > 0; field++)
        if (strncasecmp(field->name, name, length) == 0 &&
            (!field->name[length] || (!slot->field && sheet->style.syntax == SHEET_ACCOUNTS)))
            slot->field = field;
    return slot->field ? 0
                       : error_set(error, "the field '%.*s' is not supported", (int)length, name);
}

static int read_width(const char **at, struct slot *slot, struct error *error)
{
    for (slot->width = 0; isdigit((unsigned char)**at); ++*at)
        if ((slot->width = slot->width * 10 + (**at - '0')) > MOST_WIDTH)
            return error_set(error, "a column can be at most %d wide", MOST_WIDTH);
    return 0;
}

static bool skip(const char **at, char mark)
{
    return **at == mark && ++*at;
}

/* Up to the next field. The caller frees the result. */
static char *read_literal(const char **at)
{
    struct buffer text = {0};

    for (; **at && (**at != '%' || (*at)[1] == '%'); *at += **at == '%' ? 2 : 1)
        buffer_append(&text, *at, 1);
    return buffer_take(&text);
}

static int read_letters(struct sheet *sheet, const char *at, struct error *error)
{
    if (strcasecmp(at, "%all") == 0)
        return error_set(error, "the field %%all is not supported");
    for (sheet->prefix = read_literal(&at); skip(&at, '%');) {
        struct slot *slot = add_slot(&sheet->columns);

        slot->is_right = skip(&at, '.');
        skip(&at, '-');
        sheet->holds |= slot->is_measured = skip(&at, '#');
        if (read_width(&at, slot, error) < 0 || find_letter(sheet, *at++, slot, error) < 0)
            return -1;
        slot->suffix = read_literal(&at);
    }
    return 0;
}

static int read_named(struct sheet *sheet, const char *item, struct error *error)
{
    struct slot *slot = add_slot(&sheet->columns);
    const char *at = strchrnul(item, ':');

    slot->width = NAMED_WIDTH;
    if (find_name(sheet, item, (size_t)(at - item), slot, error) < 0)
        return -1;
    if (!skip(&at, ':'))
        return 0;
    slot->is_right = skip(&at, '.');
    int result = read_width(&at, slot, error);
    slot->suffix = xstrdup(at);
    return result;
}

static int read_account(struct sheet *sheet, const char *item, struct error *error)
{
    struct slot *slot = add_slot(&sheet->columns);
    const char *at = strchrnul(item, '%');

    if (find_name(sheet, item, (size_t)(at - item), slot, error) < 0)
        return -1;
    if (skip(&at, '%')) {
        slot->is_right = !skip(&at, '-');
        if (read_width(&at, slot, error) < 0)
            return -1;
    }
    if (slot->width == 0) {
        slot->width = abs(slot->field->width);
        slot->is_right = slot->field->width > 0;
    }
    return *at ? error_set(error, "'%s' has no width after its %%", item) : 0;
}

static int read_key(struct sheet *sheet, const char *item, struct error *error)
{
    struct slot *slot = add_slot(&sheet->keys);

    sheet->holds = true;
    slot->is_right = *item == '-';
    item += strspn(item, "+-#");
    return strlen(item) == 1 ? find_letter(sheet, *item, slot, error)
                             : find_name(sheet, item, strlen(item), slot, error);
}

static int read_each(struct sheet *sheet, const char *list, const char *separators,
                     int (*read)(struct sheet *sheet, const char *item, struct error *error),
                     struct error *error)
{
    struct strv items = {0};
    int result = 0;

    strv_split(&items, list, separators);
    for (size_t i = 0; result == 0 && i < items.count; i++)
        result = read(sheet, items.items[i], error);
    strv_release(&items);
    return result;
}

struct sheet *sheet_create(const struct field *fields, const struct sheet_style *style,
                           struct error *error)
{
    struct sheet *sheet = xmalloc(sizeof *sheet);

    *sheet = (struct sheet){fields, *style};
    int result = style->syntax == SHEET_LETTERS ? read_letters(sheet, style->format, error)
                 : style->syntax == SHEET_NAMES
                     ? read_each(sheet, style->format, ",", read_named, error)
                     : read_each(sheet, style->format, ", ", read_account, error);

    if (result == 0 && sheet->columns.count == 0 && !(sheet->prefix && *sheet->prefix))
        result = error_set(error, "the format is empty");
    if (result == 0 && read_each(sheet, style->order, ",", read_key, error) == 0)
        return sheet;
    sheet_destroy(sheet);
    return NULL;
}

void sheet_destroy(struct sheet *sheet)
{
    if (!sheet)
        return;
    for (size_t i = 0; i < sheet->columns.count; i++)
        free(sheet->columns.items[i].suffix);
    for (size_t i = 0; i < sheet->held_count; i++) {
        strv_release(&sheet->held[i].cells);
        json_decref(sheet->held[i].keys);
    }
    free(sheet->held);
    free(sheet->columns.items);
    free(sheet->keys.items);
    free(sheet->prefix);
    free(sheet);
}

const struct field *sheet_field(const struct sheet *sheet, size_t column)
{
    return column < sheet->columns.count ? sheet->columns.items[column].field : NULL;
}

/* What is too long is cut between characters, and ends with the mark. */
static void print_padded(const struct slot *slot, const char *text, const char *mark, bool may_cut)
{
    int gap = slot->width ? slot->width - cell_width(text) : 0;
    int size = 0;

    if (!may_cut)
        gap = MAX(gap, 0);
    if (gap >= 0) {
        printf("%*s%s%*s", slot->is_right ? gap : 0, "", text, slot->is_right ? 0 : gap, "");
        return;
    }
    for (int left = slot->width - (int)strlen(mark); (left -= (text[size] & 0xc0) != 0x80) >= 0;)
        size++;
    printf("%.*s%s", size, text, mark);
}

/* A bar in a job's name must not pass for the end of its column. */
static void print_delimited(const char *text, const char *delimiter)
{
    for (const char *bar; *delimiter == '|' && (bar = strchr(text, '|')); text = bar + 1)
        printf("%.*s\\x7c", (int)(bar - text), text);
    fputs(text, stdout);
}

static void print_cells(const struct sheet *sheet, const struct strv *cells, bool is_heading)
{
    const struct sheet_style *style = &sheet->style;
    bool is_sacct = style->syntax == SHEET_ACCOUNTS;

    fputs(sheet->prefix ? sheet->prefix : "", stdout);
    for (size_t i = 0; i < cells->count; i++) {
        const struct slot *slot = &sheet->columns.items[i];

        if (style->delimiter) {
            print_delimited(cells->items[i], style->delimiter);
            fputs(i + 1 < cells->count || style->ends_with_delimiter ? style->delimiter : "",
                  stdout);
        } else {
            print_padded(slot, cells->items[i], is_sacct && !is_heading ? "+" : "",
                         is_heading ||
                             (slot->field->kind != FIELD_WHOLE && slot->field->kind != FIELD_SPAN));
            fputs(is_sacct ? " " : slot->suffix ? slot->suffix : "", stdout);
        }
    }
    putchar('\n');
}

static const char *heading_of(const struct slot *slot)
{
    return slot->field->heading ? slot->field->heading : slot->field->name;
}

/* It waits for the first row, so that a refused request prints nothing. */
static void begin(struct sheet *sheet)
{
    struct strv cells = {0};

    if (sheet->has_begun || sheet->style.has_no_heading)
        return;
    sheet->has_begun = true;
    if (sheet->style.has_date)
        field_print_date();
    for (size_t i = 0; i < sheet->columns.count; i++)
        strv_add(&cells, heading_of(&sheet->columns.items[i]));
    print_cells(sheet, &cells, true);
    strv_release(&cells);
    if (sheet->style.syntax != SHEET_ACCOUNTS || sheet->style.delimiter)
        return;
    for (size_t i = 0; i < sheet->columns.count; i++)
        for (int left = sheet->columns.items[i].width; left >= 0; left--)
            putchar(left ? '-' : ' ');
    putchar('\n');
}

static void hold(struct sheet *sheet, struct strv cells, const json_t *row)
{
    json_t *keys = json_array();

    for (size_t i = 0; i < sheet->keys.count; i++) {
        json_t *value = field_value(sheet->keys.items[i].field, row);

        json_array_append_new(keys, value ? value : json_null());
    }
    sheet->held = xextend(sheet->held, sheet->held_count, sizeof *sheet->held);
    sheet->held[sheet->held_count] = (struct held_row){cells, keys, sheet->held_count};
    sheet->held_count++;
}

void sheet_add(struct sheet *sheet, const json_t *row)
{
    struct strv cells = {0};

    for (size_t i = 0; i < sheet->columns.count; i++)
        strv_adopt(&cells, field_text(sheet->columns.items[i].field, row, sheet->style.unit));
    if (sheet->holds) {
        hold(sheet, cells, row);
        return;
    }
    begin(sheet);
    print_cells(sheet, &cells, false);
    strv_release(&cells);
}

/* Numbers come before texts, and what is absent, such as an unlimited time, comes last. */
static int compare_values(const json_t *one, const json_t *other)
{
    if (json_is_string(one) && json_is_string(other))
        return strverscmp(json_string_value(one), json_string_value(other));
    if (json_is_number(one) && json_is_number(other))
        return (json_number_value(one) > json_number_value(other)) -
               (json_number_value(one) < json_number_value(other));
    return (json_is_null(one) - json_is_number(one)) -
           (json_is_null(other) - json_is_number(other));
}

static int compare_rows(const void *a, const void *b, void *context)
{
    const struct slots *keys = context;
    const struct held_row *one = a;
    const struct held_row *other = b;

    for (size_t i = 0; i < keys->count; i++) {
        int order = compare_values(json_array_get(one->keys, i), json_array_get(other->keys, i));

        if (order)
            return keys->items[i].is_right ? -order : order;
    }
    return (one->number > other->number) - (one->number < other->number);
}

void sheet_finish(struct sheet *sheet)
{
    for (size_t column = 0; column < sheet->columns.count; column++) {
        struct slot *slot = &sheet->columns.items[column];

        if (slot->is_measured)
            slot->width = MAX(cell_width(heading_of(slot)), LEAST_MEASURED_WIDTH);
        for (size_t i = 0; slot->is_measured && i < sheet->held_count; i++)
            slot->width = MAX(slot->width, cell_width(sheet->held[i].cells.items[column]));
    }
    begin(sheet);
    if (!sheet->held)
        return;
    qsort_r(sheet->held, sheet->held_count, sizeof *sheet->held, compare_rows, &sheet->keys);
    for (size_t i = 0; i < sheet->held_count; i++)
        print_cells(sheet, &sheet->held[i].cells, false);
}
