/* POE's flags, and the variables that stand for them. */
#pragma once

#include "launcher/dialect/line.h"
#include "launcher/dialect/phrasebook.h"

/* Plain data. What `muster run` takes as it is goes straight to the line. */
struct poe_settings {
    struct line *line;
    struct strv values; /* NAME=VALUE for the rest, by the flag's name */
    struct strv program;
};

extern const struct phrasebook poe_book;

/* Reads the variables, and then takes POE's flags out of the words, wherever they stand.
 * A negative result is for phrasebook_status(). Release the settings even then. */
int poe_settings_read(struct poe_settings *settings, char *const *words, struct error *error);
void poe_settings_release(struct poe_settings *settings);

/* The value belongs to the settings. NULL if it was not given. */
const char *poe_settings_get(const struct poe_settings *settings, const char *name);

/* Whether it was given with this value, in any case. */
bool poe_settings_is(const struct poe_settings *settings, const char *name, const char *value);
