#include "launcher/dialect/phrasebook.h"

#include <string.h>
#include <strings.h>

#include "base/strv.h"
#include "launcher/catalog.h"
#include "launcher/dialect/line.h"

enum {
    HELP_COLUMN = 32,
    HELP_WIDTH = 79,
    MOST_VALUES = 3
};

int phrase_copy(void *target, const struct phrase *phrase, char *const *values, struct error *error)
{
    line_set(*(struct line **)target, phrase->detail, values[0]);
    return 0;
}

int phrase_set(void *target, const struct phrase *phrase, char *const *values, struct error *error)
{
    const char *sign = strchrnul(phrase->detail, '=');
    char *name = xstrndup(phrase->detail, (size_t)(sign - phrase->detail));

    line_set(*(struct line **)target, name, *sign ? sign + 1 : NULL);
    free(name);
    return 0;
}

int phrase_explain(void *target, const struct phrase *phrase, char *const *values,
                   struct error *error)
{
    line_explain(*(struct line **)target);
    return 0;
}

int phrase_ignore(void *target, const struct phrase *phrase, char *const *values,
                  struct error *error)
{
    return 0;
}

int phrase_refuse(void *target, const struct phrase *phrase, char *const *values,
                  struct error *error)
{
    return error_set(error, "not supported; %s", phrase->help);
}

static bool is_row(const struct phrase *row)
{
    return row->names || row->help;
}

/* Steps through a list between spaces. Returns the next word's length, or 0. */
static size_t next_word(const char **at, size_t length)
{
    *at += length;
    *at += strspn(*at, " ");
    return strcspn(*at, " ");
}

static bool begins_with(const char *name, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (name[i] != text[i] && !(strchr("-_", name[i]) && strchr("-_", text[i])))
            return false;
    return true;
}

/* `dashes` is how many the name must have, or 0 for any. Returns the spelling, or NULL. */
static const char *match(const struct phrase *row, const char *text, size_t length, size_t dashes,
                         bool in_full)
{
    const char *at = row->names ? row->names : "";

    for (size_t size = 0; (size = next_word(&at, size));) {
        size_t own = strspn(at, "-");

        if ((!dashes || own == dashes) && (in_full ? size - own == length : size - own > length) &&
            begins_with(at + own, text, length))
            return at;
    }
    return NULL;
}

static const struct phrase *find_exact(const struct phrasebook *book, const char *text,
                                       size_t length, size_t dashes)
{
    for (const struct phrase *const *table = book->tables; *table; table++)
        for (const struct phrase *row = *table; is_row(row); row++)
            if (match(row, text, length, dashes, true))
                return row;
    return NULL;
}

/* Of rows that share a name, only the first counts. */
static bool is_hidden(const struct phrasebook *book, const struct phrase *row, const char *name)
{
    size_t dashes = strspn(name, "-");

    return find_exact(book, name + dashes, strcspn(name + dashes, " "), dashes) != row;
}

/* Sets `found` to NULL where there is none. */
static int find_abbreviated(const struct phrasebook *book, const char *text, size_t length,
                            const struct phrase **found, struct error *error)
{
    const char *first = NULL;

    for (const struct phrase *const *table = book->tables; *table && length > 0; table++) {
        for (const struct phrase *row = *table; is_row(row); row++) {
            const char *name = match(row, text, length, 2, false);

            if (!name || is_hidden(book, row, name))
                continue;
            if (first)
                return error_set(error, "--%.*s could be %.*s or %.*s", (int)length, text,
                                 (int)strcspn(first, " "), first, (int)strcspn(name, " "), name);
            first = name;
            *found = row;
        }
    }
    return 0;
}

static size_t count_values(const struct phrase *row)
{
    bool is_optional = row->values && row->values[0] == '[' && !strchr(row->values, ']')[1];
    const char *at = row->values && !is_optional ? row->values : "";
    size_t count = 0;

    for (size_t size = 0; (size = next_word(&at, size));)
        count++;
    return count;
}

/* `attached` is the value inside the option's own word, or NULL. Returns how many more it takes. */
static int apply(const struct phrase *row, const char *name, const char *attached,
                 char *const *following, void *target, struct error *error)
{
    char *values[MOST_VALUES + 1] = {(char *)attached};
    int taken = 0;

    if (row->apply != phrase_refuse && attached && !row->values)
        return error_set(error, "%s takes no value", name);
    for (size_t i = attached != NULL; row->apply != phrase_refuse && i < count_values(row); i++)
        if (!(values[i] = following[taken++]))
            return error_set(error, "%s needs %s", name, i > 0 ? row->values : "a value");
    int result = row->apply(target, row, values, error);
    if (result == -1)
        error_set(error, "%s: %s", name, error->text);
    return result < 0 ? result : taken;
}

static void print_names_of(const struct phrasebook *book, phrase_fn *kind, const char *heading)
{
    size_t column = 0;

    for (const struct phrase *const *table = book->tables; *table; table++) {
        for (const struct phrase *row = *table; is_row(row); row++) {
            if (row->apply != kind || is_hidden(book, row, row->names))
                continue;
            if (column == 0)
                printf("\n%s:", heading);
            if (column == 0 || column + 1 + strlen(row->names) > HELP_WIDTH)
                column = (size_t)printf("\n ") - 1;
            column += (size_t)printf(" %s", row->names);
        }
    }
    if (column > 0)
        putchar('\n');
}

static void fill_catalog(const struct phrasebook *book, struct catalog *catalog)
{
    *catalog = (struct catalog){book->usage, book->purpose, book->style == PHRASES_WORDS};
    for (const struct phrase *const *table = book->tables; *table; table++) {
        for (const struct phrase *row = *table; is_row(row); row++) {
            const char *at = row->names ? row->names : "";
            const char *help = row->apply == phrase_refuse ? NULL : row->help;

            for (size_t size = 0; (size = next_word(&at, size));)
                catalog_add(catalog,
                            (struct catalog_option){xstrndup(at, size), row->values,
                                                    count_values(row), help, row->variable});
        }
    }
    catalog_add(catalog, (struct catalog_option){xstrdup("--help"), .help = "show this help"});
    catalog_add(catalog, (struct catalog_option){xstrdup("--version"), .help = "show the version"});
}

static void print_help(const struct phrasebook *book)
{
    printf("usage: %s\n\n%s\n", book->usage, book->purpose);
    for (const struct phrase *const *table = book->tables; *table; table++) {
        for (const struct phrase *row = *table; is_row(row); row++) {
            if (!row->names) {
                printf("\n%s:\n", row->help);
            } else if (row->apply != phrase_ignore && row->apply != phrase_refuse &&
                       !is_hidden(book, row, row->names)) {
                int width = printf("  %s%s%s", row->names, row->values ? " " : "",
                                   row->values ? row->values : "");

                printf("%s%*s%s\n", width < HELP_COLUMN ? "" : "\n",
                       width < HELP_COLUMN ? HELP_COLUMN - width : HELP_COLUMN, "", row->help);
            }
        }
    }
    print_names_of(book, phrase_ignore, "Accepted, since they change nothing here");
    print_names_of(book, phrase_refuse, "Refused");
}

static int answer(const struct phrasebook *book, const char *word)
{
    if (catalog_wanted())
        fill_catalog(book, catalog_wanted());
    else if (strcmp(word, "--help") == 0)
        print_help(book);
    else if (strcmp(word, "--version") == 0)
        options_print_version();
    else
        return 0;
    return OPTIONS_ANSWERED;
}

static int take_word(const struct phrasebook *book, char *const *words, void *target,
                     struct error *error)
{
    const char *text = words[0] + 1 + (words[0][1] == '-');
    const char *sign = strchrnul(text, '=');
    size_t length = (size_t)(sign - text);
    bool is_getopt = book->style == PHRASES_GETOPT;
    const struct phrase *row = find_exact(book, text, length, is_getopt ? 2 : 0);

    if (!row && answer(book, words[0]))
        return OPTIONS_ANSWERED;
    if (!row && is_getopt && find_abbreviated(book, text, length, &row, error) < 0)
        return -1;
    if (!row)
        return 0;
    char *name = xstrndup(words[0], (size_t)(sign - words[0]));
    int taken = apply(row, name, *sign ? sign + 1 : NULL, words + 1, target, error);
    free(name);
    return taken < 0 ? taken : taken + 1;
}

static int take_letters(const struct phrasebook *book, char *const *words, void *target,
                        struct error *error)
{
    for (const char *at = words[0] + 1; *at; at++) {
        const struct phrase *row = find_exact(book, at, 1, 1);

        if (!row)
            return at == words[0] + 1 ? 0
                                      : error_set(error, "unknown option -%c in %s", *at, words[0]);
        int taken = apply(row, (char[]){'-', *at, '\0'}, row->values && at[1] ? at + 1 : NULL,
                          words + 1, target, error);
        if (taken < 0 || row->values)
            return taken < 0 ? taken : taken + 1;
    }
    return 1;
}

int phrasebook_take(const struct phrasebook *book, char *const *words, void *target,
                    struct error *error)
{
    if (!words[0] || words[0][0] != '-' || !words[0][1])
        return 0;
    return book->style == PHRASES_GETOPT && words[0][1] != '-'
               ? take_letters(book, words, target, error)
               : take_word(book, words, target, error);
}

int phrasebook_parse(const struct phrasebook *book, char *const *words, void *target,
                     struct error *error)
{
    int at = 0;

    for (int taken; words[at] && words[at][0] == '-' && words[at][1]; at += taken) {
        if (strcmp(words[at], "--") == 0)
            return at + 1;
        if ((taken = phrasebook_take(book, words + at, target, error)) <= 0)
            return taken < 0 ? taken
                             : error_set(error, "unknown option %.*s", (int)strcspn(words[at], "="),
                                         words[at]);
    }
    return at;
}

static int read_variable(const struct phrase *row, const char *name, void *target,
                         struct error *error)
{
    const char *value = getenv(name);

    if (!value || !*value ||
        (!row->values && (strcmp(value, "0") == 0 || strcasecmp(value, "no") == 0)))
        return 0;
    return apply(row, name, row->values ? value : NULL, (char *[]){NULL}, target, error);
}

static int read_row(const struct phrase *row, const char *const *prefixes, void *target,
                    struct error *error)
{
    const char *at = row->variable;
    int result = 0;

    for (size_t size = 0; result == 0 && (size = next_word(&at, size));) {
        bool is_open = *at == '*';

        for (size_t i = 0; result == 0 && (is_open ? prefixes[i] != NULL : i == 0); i++) {
            char *name =
                xasprintf("%s%.*s", is_open ? prefixes[i] : "", (int)size - is_open, at + is_open);

            result = read_variable(row, name, target, error);
            free(name);
        }
    }
    return result;
}

int phrasebook_read_variables(const struct phrasebook *book, const char *const *prefixes,
                              void *target, struct error *error)
{
    for (const struct phrase *const *table = book->tables; *table; table++)
        for (const struct phrase *row = *table; is_row(row); row++)
            if (row->variable && !is_hidden(book, row, row->names) &&
                read_row(row, prefixes, target, error) < 0)
                return -1;
    return 0;
}

int phrasebook_status(const struct phrasebook *book, int result, const struct error *error)
{
    if (result == OPTIONS_ANSWERED)
        return 0;
    fprintf(stderr, "muster %s: %s\nTry 'muster %s --help'.\n", book->command, error->text,
            book->command);
    return book->error_status;
}
