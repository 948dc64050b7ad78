#include "launcher/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static struct catalog *wanted;

void catalog_read(struct catalog *catalog, int (*command)(int argc, char **argv),
                  const struct strv *words)
{
    char **argv = xcalloc(words->count + 2, sizeof *argv); /* commands may change it */

    memcpy(argv, words->items, words->count * sizeof *argv);
    argv[words->count] = "--help";
    *catalog = (struct catalog){"", ""};
    wanted = catalog;
    command((int)words->count + 1, argv);
    wanted = NULL;
    free(argv);
}

void catalog_release(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++)
        free(catalog->options[i].name);
    free(catalog->options);
    *catalog = (struct catalog){0};
}

struct catalog *catalog_wanted(void)
{
    return wanted;
}

void catalog_add(struct catalog *catalog, struct catalog_option option)
{
    if (catalog_find(catalog, option.name)) {
        free(option.name);
        return;
    }
    catalog->options = xextend(catalog->options, catalog->count, sizeof *catalog->options);
    catalog->options[catalog->count++] = option;
}

const struct catalog_option *catalog_find(const struct catalog *catalog, const char *name)
{
    const char *dashes = catalog->takes_any_dashes ? "-" : "";

    for (size_t i = 0; i < catalog->count; i++) {
        const char *own = catalog->options[i].name;

        if (strcmp(own + strspn(own, dashes), name + strspn(name, dashes)) == 0)
            return &catalog->options[i];
    }
    return NULL;
}
