/* Options come from a command's table. Subcommands come from its help: lines such as
 * "  name  what it does" in the purpose, and words in lower case in the usage. */

#include "launcher/completion.h"

#include <ctype.h>
#include <string.h>

#include "base/env.h"
#include "launcher/catalog.h"
#include "launcher/options.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"

/* A command, as far as it has been typed. */
struct place {
    int (*muster)(int argc, char **argv);
    struct strv path; /* "muster", and the subcommands */
    struct catalog catalog;
    struct strv subcommands; /* NAME=HELP */
};

static bool is_name(const char *word)
{
    return islower((unsigned char)*word) && !word[strspn(word, NAME_LETTERS)];
}

static void find_described(struct place *place)
{
    struct strv lines = {0};

    strv_split(&lines, place->catalog.purpose, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *name = lines.items[i] + strspn(lines.items[i], " ");
        char *gap = strstr(name, "  ");

        if (name != lines.items[i] + 2 || !gap)
            continue;
        *gap++ = '\0';
        if (is_name(name))
            env_set(&place->subcommands, name, "%s", gap + strspn(gap, " "));
    }
    strv_release(&lines);
}

static bool is_among(const char *word, const char *alternatives)
{
    struct strv names = {0};

    strv_split(&names, alternatives, "|");
    bool found = strv_contains(&names, word);
    strv_release(&names);
    return found;
}

/* A form is such as "muster nodes drain|resume HOSTS". A lone | starts again behind the command. */
static void find_in_form(struct place *place, const char *form)
{
    struct strv words = {0}, names = {0};
    size_t depth = 1;

    strv_split(&words, form, " []");
    for (size_t i = strcmp(words.items[0], "muster") == 0; i < words.count; i++) {
        if (strcmp(words.items[i], "|") == 0) {
            depth = 2;
        } else if (depth == place->path.count) {
            strv_split(&names, words.items[i], "|");
            depth = 0;
        } else if (depth > 0) {
            depth = is_among(place->path.items[depth], words.items[i]) ? depth + 1 : 0;
        }
    }
    for (size_t i = 0; i < names.count; i++)
        if (is_name(names.items[i]) && !env_get(&place->subcommands, names.items[i]))
            env_set(&place->subcommands, names.items[i], "%s", "");
    strv_release(&names);
    strv_release(&words);
}

/* Only a command whose usage has COMMAND hands over to another table. No word but a known
 * subcommand may reach it, since `muster run WORD --help` would run the word. */
static void enter(struct place *place, const char *name)
{
    struct strv forms = {0};

    strv_add(&place->path, name);
    strv_release(&place->subcommands);
    if (!place->catalog.usage || strstr(place->catalog.usage, " COMMAND [OPTIONS]")) {
        catalog_release(&place->catalog);
        catalog_read(&place->catalog, place->muster, &place->path);
        find_described(place);
    }
    strv_split(&forms, place->catalog.usage, "\n");
    for (size_t i = 0; i < forms.count; i++)
        find_in_form(place, forms.items[i]);
    strv_release(&forms);
}

static void leave(struct place *place)
{
    strv_release(&place->path);
    strv_release(&place->subcommands);
    catalog_release(&place->catalog);
}

static void offer(const char *typed, const char *before, const char *word, const char *help)
{
    char *whole = xasprintf("%s%s", before, word);

    if (strncmp(whole, typed, strlen(typed)) == 0)
        printf("%s\t%s\n", whole, help);
    free(whole);
}

/* They are in the argument, as in "yes|no", or the help is a list, as in "all, none or a rank". */
static void find_choices(const struct catalog_option *option, struct strv *choices)
{
    struct strv pieces = {0};

    if (strchr(option->argument, '|')) {
        strv_split(choices, option->argument, "|[]");
        return;
    }
    strv_split(&pieces, option->help, ",");
    for (size_t i = 0; pieces.count > 1 && is_name(pieces.items[0]) && i < pieces.count; i++) {
        char *piece = pieces.items[i] + strspn(pieces.items[i], " ");
        char *last = strstr(piece, " or ");

        if (last)
            *last = '\0';
        strv_add(choices, piece);
        if (last)
            strv_add(choices, last + strlen(" or "));
    }
    if (choices->count < 2 || !is_name(choices->items[1])) /* it is a sentence */
        strv_release(choices);
    strv_release(&pieces);
}

static void complete_value(const struct catalog_option *option, const char *typed,
                           const char *before)
{
    const char *argument = option->argument;
    struct strv choices = {0};
    const char *kind = strstr(argument, "DIR") ? "folders"
                       : strstr(argument, "FILE") || strstr(argument, "PAT")
                           ? "files" /* PATH or PATTERN */
                       : strstr(argument, "COMMAND") ? "programs"
                                                     : NULL;

    puts(kind ? kind : "words");
    if (!kind)
        find_choices(option, &choices);
    for (size_t i = 0; i < choices.count; i++)
        if (is_name(choices.items[i]))
            offer(typed, before, choices.items[i], "");
    strv_release(&choices);
}

static void complete_option(const struct catalog *catalog, const char *typed)
{
    char *name = xstrndup(typed, strcspn(typed, "="));
    const struct catalog_option *option = catalog_find(catalog, name);

    if (typed[strlen(name)] && option && option->argument) {
        char *before = xasprintf("%s=", name);

        complete_value(option, typed, before);
        free(before);
    } else {
        bool keeps_dashes = catalog->takes_any_dashes && typed[1];
        const char *dashes = !keeps_dashes ? "" : typed[1] == '-' ? "--" : "-";

        puts("words");
        for (option = catalog->options; option < catalog->options + catalog->count; option++)
            if (option->help)
                offer(typed, dashes, option->name + (keeps_dashes ? strspn(option->name, "-") : 0),
                      option->help);
    }
    free(name);
}

static void complete_operand(const struct place *place, const char *typed, bool is_first)
{
    const char *usage = place->catalog.usage;

    if (strstr(usage, "PROGRAM") || strstr(usage, "[COMMAND"))
        puts(is_first ? "programs" : "files");
    else
        puts(strstr(usage, "FILE") || strstr(usage, "SCRIPT") ? "files" : "words");
    for (size_t i = 0; is_first && i < place->subcommands.count; i++) {
        char *help = place->subcommands.items[i];
        const char *name = strsep(&help, "=");

        offer(typed, "", name, help);
    }
}

static void complete(struct place *place, char *const *words)
{
    const struct catalog_option *option = NULL;
    size_t values_due = 0;
    bool has_operand = false, has_ended = false;

    for (; words[1]; words++) {
        const char *usage = place->catalog.usage;

        if (values_due > 0) {
            values_due--;
        } else if (strcmp(*words, ":") == 0 && strstr(usage, "[: ")) {
            has_operand = has_ended = false;
        } else if (**words == '-' && !has_ended) {
            option = catalog_find(&place->catalog, *words);
            values_due = option ? option->value_count : 0;
            has_ended = strcmp(*words, "--") == 0;
        } else if (!has_operand && is_name(*words) && env_get(&place->subcommands, *words)) {
            enter(place, *words);
        } else {
            has_operand = true;
            has_ended |= strstr(usage, "[ARGS]") && !strstr(usage, "[FLAGS]");
        }
    }
    if (values_due > 0)
        complete_value(option, *words, "");
    else if (**words == '-' && !has_ended)
        complete_option(&place->catalog, *words);
    else
        complete_operand(place, *words, !has_operand);
}

/* Lists the command with that name below the parent, and all that are below it. */
static void list(const struct place *parent, const char *name)
{
    struct place place = {parent->muster};

    for (size_t i = 0; i < parent->path.count; i++)
        enter(&place, parent->path.items[i]);
    enter(&place, name);
    char *command = strv_join(&place.path, " ");
    printf("%s\t\t\n", command);
    for (size_t i = 0; i < place.catalog.count; i++) {
        const struct catalog_option *option = &place.catalog.options[i];

        printf("%s\t%s\t%s\n", command, option->name, option->variables ? option->variables : "");
    }
    for (size_t i = 0; i < place.subcommands.count; i++)
        list(&place, strsep(&(char *){place.subcommands.items[i]}, "="));
    free(command);
    leave(&place);
}

struct completion_options {
    bool lists_all;
};

OPTION_SWITCH(set_list, completion_options, lists_all, true)

static const struct option_table table = {
    "muster complete -- [WORD]... LAST-WORD\n"
    "       muster complete --list",
    "Tells a shell how the last of the words behind 'muster' may go on. The first line is\n"
    "files, folders, programs or just words, and each other has a word, a tab and its help.\n",
    (const struct option_row[]){
        {"list", 0, NULL, "print every command, option and option's variable", set_list},
        {0},
    },
};

int completion_run(int (*muster)(int argc, char **argv), int argc, char **argv)
{
    struct completion_options options = {0};
    struct place place = {muster};
    struct error error;
    int word = options_parse(&table, argc, argv, &options, &error);

    if (word >= 0 && options.lists_all == (word < argc))
        word = error_set(&error, "complete takes either words or --list");
    if (word < 0)
        return options_status(word, argv[0], &error);
    clearenv(); /* a dialect would stop at a bad variable, before its --help */
    if (options.lists_all) {
        list(&place, "muster");
    } else {
        enter(&place, "muster");
        complete(&place, argv + word);
    }
    leave(&place);
    return 0;
}
