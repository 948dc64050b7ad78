/* What a farm has still to run: its list, less what the record has, and lines that come again. */
#pragma once

#include "launcher/farm/list.h"
#include "launcher/farm/score.h"

struct agenda;

struct agenda_setting {
    const char *file;   /* NULL for stdin */
    const char *record; /* NULL for the user's state folder */
    bool resume;
};

/* Blocks until the first line has come. It says on stderr when there is no record to go on from, or
 * when it does without one. */
struct agenda *agenda_open(const struct agenda_setting *setting, struct error *error);
void agenda_close(struct agenda *agenda);

/* These belong to the agenda. */
struct list *agenda_list(const struct agenda *agenda);
struct score *agenda_score(const struct agenda *agenda);

/* The next line to run, for the caller to hand back or free; NULL when there is none now. */
struct farm_line *agenda_take(struct agenda *agenda);
bool agenda_is_empty(struct agenda *agenda);

/* Both take the line: to be run ahead of the rest, or to be counted and recorded. The second fails
 * once if the record cannot be written, which is then given up. */
void agenda_put_back(struct agenda *agenda, struct farm_line *line);
int agenda_settle(struct agenda *agenda, struct farm_line *line, int status, const char *why,
                  struct error *error);

bool agenda_has_record(const struct agenda *agenda);

/* For when every line has succeeded. */
void agenda_retire(const struct agenda *agenda);
