/* Another program's options, read from a table that also makes the help. Every option there is
 * honoured, accepted because it changes nothing here, or refused by name. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "launcher/options.h"

struct phrase;

/* `values` ends with a NULL, and is empty for a switch or a value that was left out. */
typedef int phrase_fn(void *target, const struct phrase *phrase, char *const *values,
                      struct error *error);

/* A table ends with a zeroed row. A row with help alone is a heading. */
struct phrase {
    const char *names;  /* each with its dashes, between spaces: "-n --ntasks" */
    const char *values; /* NULL, a word for each such as "KEY VALUE", or "[N]" for one attached */
    const char *help;   /* of a refused one, the reason; of an ignored one, NULL */
    phrase_fn *apply;
    const char *detail;   /* for that function */
    const char *variable; /* those that give it a default, between spaces */
};

/* The target of these three begins with a `struct line *`, from line.h. */
phrase_fn phrase_copy;    /* sets the option of Muster's that `detail` names, with the same value */
phrase_fn phrase_set;     /* sets the NAME or NAME=VALUE in `detail` */
phrase_fn phrase_explain; /* --explain */

phrase_fn phrase_ignore;
phrase_fn phrase_refuse;

enum phrase_style {
    /* As getopt_long: -lu, -n4, --name=value and unique abbreviations. */
    PHRASES_GETOPT,
    /* Each option is a word, in full, with one dash or two, and `=` may attach its value. */
    PHRASES_WORDS,
};

struct phrasebook {
    const char *command;
    const char *usage;
    const char *purpose;
    enum phrase_style style;
    const struct phrase *const *tables; /* up to a NULL; the first row with a name counts */
    int error_status;
};

/* In names, `_` and `-` are the same. --help and --version are answered, with OPTIONS_ANSWERED,
 * unless a table has them. */

/* Applies the option that the words begin with, and returns how many it has; 0 if the book has no
 * such option. The words end with a NULL. */
int phrasebook_take(const struct phrasebook *book, char *const *words, void *target,
                    struct error *error);

/* Applies options up to the first other word, or past "--", and returns how many words they have.
 */
int phrasebook_parse(const struct phrasebook *book, char *const *words, void *target,
                     struct error *error);

/* Applies the rows whose variables are set and not empty. Of a switch's, "0" and "no" do not count.
 * A name that begins with `*` has each of the prefixes there in turn, up to a NULL. */
int phrasebook_read_variables(const struct phrasebook *book, const char *const *prefixes,
                              void *target, struct error *error);

/* The exit status for a negative result, which it explains on stderr if it is an error. */
int phrasebook_status(const struct phrasebook *book, int result, const struct error *error);
