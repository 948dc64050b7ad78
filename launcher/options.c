#include "launcher/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "launcher/catalog.h"
#include "launcher/protocol.h"

enum {
    FIRST_ROW = 256,
    HELP_COLUMN = 30,
    HELP = 'h',
    VERSION_OPTION = 'V'
};

void options_print_version(void)
{
    puts("muster " PACKAGE_VERSION);
}

static bool is_optional(const struct option_row *row)
{
    return row->argument && row->argument[0] == '[' && strchr(row->argument, ']')[1] == '\0';
}

static void print_row(const struct option_row *row)
{
    bool optional = is_optional(row);
    int width = printf(row->letter ? "  -%c, " : "     %c", row->letter ? row->letter : ' ');

    width += printf("--%s%s%s", row->name,
                    optional        ? "[="
                    : row->argument ? "="
                                    : "",
                    row->argument ? row->argument + optional : "");
    if (width >= HELP_COLUMN - 1) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
}

static const struct option_row common_rows[] = {
    {"help", HELP, NULL, "show this help"},
    {"version", VERSION_OPTION, NULL, "show the version"},
    {0},
};

static void add_to_catalog(const struct option_row *rows, struct catalog *catalog)
{
    for (const struct option_row *row = rows; row->name || row->help; row++) {
        struct catalog_option option = {NULL, row->argument, row->argument && !is_optional(row),
                                        row->help};

        if (row->name) {
            option.name = xasprintf("--%s", row->name);
            catalog_add(catalog, option);
        }
        if (row->letter) {
            option.name = xasprintf("-%c", row->letter);
            catalog_add(catalog, option);
        }
    }
}

static void print_help(const struct option_table *table)
{
    struct catalog *catalog = catalog_wanted();

    if (catalog) {
        *catalog = (struct catalog){table->usage, table->purpose};
        add_to_catalog(table->rows, catalog);
        add_to_catalog(common_rows, catalog);
        return;
    }
    printf("usage: %s\n\n%s\n", table->usage, table->purpose);
    for (const struct option_row *row = table->rows; row->name || row->help; row++) {
        if (!row->name)
            printf("\n%s:\n", row->help);
        else if (row->help)
            print_row(row);
    }
    putchar('\n');
    for (const struct option_row *row = common_rows; row->name; row++)
        print_row(row);
}

/* Returns getopt_long's table, for the caller to free, and appends its letters. */
static struct option *translate(const struct option_row *rows, struct buffer *letters)
{
    struct option *options = NULL;
    size_t count = 0;

    buffer_printf(letters, "+:hV");
    for (const struct option_row *row = rows; row->name || row->help; row++) {
        int kind = !row->argument     ? no_argument
                   : is_optional(row) ? optional_argument
                                      : required_argument;

        if (!row->name)
            continue;
        options = xextend(options, count, sizeof *options);
        options[count++] = (struct option){row->name, kind, NULL, FIRST_ROW + (int)(row - rows)};
        if (row->letter)
            buffer_append(letters, (char[]){row->letter, ':', ':'}, 1 + (size_t)kind);
    }
    const struct option last[] = {
        {"help", no_argument, NULL, HELP}, {"version", no_argument, NULL, VERSION_OPTION}, {0}};
    for (size_t i = 0; i < LENGTH(last); i++) {
        options = xextend(options, count, sizeof *options);
        options[count++] = last[i];
    }
    return options;
}

static const struct option_row *find_row(const struct option_row *rows, int code)
{
    if (code >= FIRST_ROW)
        return &rows[code - FIRST_ROW];
    while (rows->letter != code)
        rows++;
    return rows;
}

/* `targets` has one for each row. */
static int apply(const struct option_table *table, int code, const char *word, void *const *targets,
                 struct error *error)
{
    bool is_long = strncmp(word, "--", 2) == 0;
    int length = (int)strcspn(word, "=");

    if (code == HELP || code == VERSION_OPTION) {
        code == HELP ? print_help(table) : options_print_version();
        return OPTIONS_ANSWERED;
    }
    if (code == ':')
        return error_set(error, "%s needs a value", word);
    if (code == '?' && is_long && optopt)
        return error_set(error, "%.*s takes no value", length, word);
    if (code == '?' && !is_long)
        return error_set(error, "unknown option -%c%s%s", optopt, word[2] ? " in " : "",
                         word[2] ? word : "");
    const struct option_row *row = code == '?' ? NULL : find_row(table->rows, code);
    if (!row || (is_long && strlen(row->name) + 2 != (size_t)length))
        return error_set(error, "unknown option %.*s", length, word);
    if (!targets[row - table->rows])
        error_set(error, "it is for the whole job, so it goes before the first program");
    else if (row->apply(targets[row - table->rows], optarg, error) == 0)
        return 0;
    if (strncmp(error->text, "--", 2) == 0 && is_long) /* it names the option already */
        return -1;
    return is_long ? error_set(error, "--%s: %s", row->name, error->text)
                   : error_set(error, "-%c: %s", row->letter, error->text);
}

static int parse(const struct option_table *table, int argc, char **argv, void *const *targets,
                 struct error *error)
{
    struct buffer letters = {0};
    struct option *options = translate(table->rows, &letters);
    int result = 0;

    optind = 0;
    for (int word = 1, code;
         result == 0 && (code = getopt_long(argc, argv, letters.data, options, NULL)) != -1;
         word = optind)
        result = apply(table, code, argv[word], targets, error);
    free(options);
    buffer_release(&letters);
    return result < 0 ? result : optind;
}

int options_parse_groups(const struct option_table *table, const struct option_group *groups,
                         int argc, char **argv, struct error *error)
{
    struct option_row *rows = NULL;
    void **targets = NULL;
    size_t count = 0;

    for (; groups->rows; groups++) {
        for (const struct option_row *row = groups->rows; row->name || row->help; row++, count++) {
            rows = xextend(rows, count, sizeof *rows);
            targets = xextend(targets, count, sizeof *targets);
            rows[count] = *row;
            targets[count] = groups->target;
        }
    }
    rows = xextend(rows, count, sizeof *rows);
    targets = xextend(targets, count, sizeof *targets);
    int result = parse(&(struct option_table){table->usage, table->purpose, rows}, argc, argv,
                       targets, error);
    free(targets);
    free(rows);
    return result;
}

int options_parse(const struct option_table *table, int argc, char **argv, void *target,
                  struct error *error)
{
    return options_parse_groups(table, (struct option_group[]){{table->rows, target}, {0}}, argc,
                                argv, error);
}

int options_status(int result, const char *command, const struct error *error)
{
    if (result == OPTIONS_ANSWERED)
        return 0;
    fprintf(stderr, "muster: %s\nTry 'muster %s%s--help'.\n", error->text, command,
            *command ? " " : "");
    return STATUS_ERROR;
}
