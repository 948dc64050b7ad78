#include "launcher/pool/commands/listing.h"

#include <sys/param.h>

#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/survey.h"

enum {
    MEASURED_ROWS = 1000, /* held back, to find the columns' widths */
    MAX_WIDTH = 40        /* a wider cell moves only its own row */
};

struct listing {
    struct listing_setting setting;
    size_t rows;
    size_t blocks;       /* one for each of several clusters */
    size_t column_count; /* of the table */
    int *widths;
    struct strv cells; /* that are yet to be printed */
};

static int set_json(void *form, const char *value, struct error *error)
{
    *(enum listing_form *)form = LISTING_JSON;
    return 0;
}

const struct option_row listing_option_rows[] = {{"json", 0, NULL, "print JSON", set_json}, {0}};

void listing_print_json(json_t *value)
{
    json_t *plain = cell_to_unicode(value);

    json_dumpf(plain, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(plain);
}

static void add_headings(struct listing *listing)
{
    for (const struct column *column = listing->setting.columns; column->key; column++)
        if (column->heading)
            strv_add(&listing->cells, column->heading);
}

static struct listing *create(const struct listing_setting *setting)
{
    struct listing *listing = xcalloc(1, sizeof *listing);

    listing->setting = *setting;
    add_headings(listing);
    listing->column_count = listing->cells.count;
    listing->widths = xcalloc(listing->column_count, sizeof *listing->widths);
    return listing;
}

static void flush_table(struct listing *listing)
{
    const struct strv *cells = &listing->cells;

    for (size_t i = 0; i < cells->count; i++) {
        int *width = &listing->widths[i % listing->column_count];

        *width = MAX(*width, MIN(cell_width(cells->items[i]), MAX_WIDTH));
    }
    for (size_t i = 0; i < cells->count; i++) {
        size_t column = i % listing->column_count;

        if (column + 1 == listing->column_count)
            puts(cells->items[i]);
        else
            printf("%s%*s", cells->items[i],
                   MAX(listing->widths[column] - cell_width(cells->items[i]), 0) + 2, "");
    }
    strv_release(&listing->cells);
}

static void add_to_table(struct listing *listing, const json_t *row)
{
    for (const struct column *column = listing->setting.columns; column->key; column++) {
        if (!column->heading)
            continue;
        char *part = cell_format(column->kind, json_object_get(row, column->key));
        char *whole =
            column->whole ? cell_format(column->kind, json_object_get(row, column->whole)) : NULL;

        strv_addf(&listing->cells, "%s%s%s", part, whole ? "/" : "", whole ? whole : "");
        free(whole);
        free(part);
    }
    if (listing->rows % MEASURED_ROWS == 0)
        flush_table(listing);
}

/* Without a row, the names. */
static void print_csv(const struct column *columns, const json_t *row)
{
    for (const struct column *column = columns; column->key; column++) {
        char *field = row ? cell_csv(column->kind, json_object_get(row, column->key)) : NULL;

        printf("%s%c", field ? field : column->key, column[1].key ? ',' : '\n');
        free(field);
    }
}

/* It waits for the first row, so that a refused request prints nothing. */
static void print_opening(const struct listing_setting *setting)
{
    if (setting->form == LISTING_JSON)
        printf("{\"%s\": [", setting->name);
    else if (setting->form == LISTING_CSV)
        print_csv(setting->columns, NULL);
}

static void add(void *context, json_t *row)
{
    struct listing *listing = context;
    const struct listing_setting *setting = &listing->setting;

    if (setting->prepare)
        setting->prepare(row, setting->form);
    if (listing->rows++ == 0)
        print_opening(setting);
    if (setting->form == LISTING_JSON) {
        fputs(listing->rows > 1 ? ",\n" : "\n", stdout);
        listing_print_json(row);
    } else if (setting->form == LISTING_CSV) {
        print_csv(setting->columns, row);
    } else {
        add_to_table(listing, row);
    }
}

void listing_print_cluster(const char *name, bool is_first)
{
    printf("%sCLUSTER: %s\n", is_first ? "" : "\n", name);
}

static void begin_block(void *context, const char *cluster)
{
    struct listing *listing = context;
    bool is_first = listing->blocks++ == 0;

    if (listing->setting.form != LISTING_TABLE)
        return;
    if (!is_first) {
        flush_table(listing);
        add_headings(listing);
    }
    listing_print_cluster(cluster, is_first);
}

static void destroy(struct listing *listing)
{
    strv_release(&listing->cells);
    free(listing->widths);
    free(listing);
}

static void finish(struct listing *listing)
{
    if (listing->rows == 0)
        print_opening(&listing->setting);
    if (listing->setting.form == LISTING_JSON)
        puts(listing->rows ? "\n]}" : "]}");
    else if (listing->setting.form == LISTING_TABLE)
        flush_table(listing);
    destroy(listing);
}

void listing_print(const struct listing_setting *setting, const json_t *rows)
{
    struct listing *listing = create(setting);

    for (size_t i = 0; i < json_array_size(rows); i++)
        add(listing, json_array_get(rows, i));
    finish(listing);
}

int listing_show(const struct listing_setting *setting, int type, json_t *body)
{
    struct listing *listing = create(setting);
    struct error error;
    int result = survey_list(type, body, &(struct survey_taker){add, listing, begin_block}, &error);

    if (result == 0 || listing->rows > 0 || listing->blocks > 0)
        finish(listing);
    else
        destroy(listing);
    return result < 0 ? client_fail(&error) : 0;
}
