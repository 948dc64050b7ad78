/* All that a farm writes: each job's output in one run, messages between them, and on a terminal a
 * line of progress. A slow reader never blocks the loop. */
#pragma once

#include "launcher/farm/hand.h"

struct printer;

struct printer_owner {
    void *context;
    /* Hands a line back, and lends its report. */
    void (*printed)(void *context, struct farm_line *line, struct frame *report, bool is_whole);
    void (*failed)(void *context, const char *stream, int cause); /* at most once */
    void (*changed)(void *context);                               /* asks for printer_advance() */
};

struct printer *printer_create(struct ev_loop *loop, struct printer_owner owner);
void printer_destroy(struct printer *printer);

/* Takes the line, whose output is in a FARM_ENDED or else with the hand. */
void printer_add(struct printer *printer, struct hand *hand, struct farm_line *line,
                 struct frame *report);
void printer_take_piece(struct printer *printer, struct frame *piece);

/* Queues text for stderr. */
void printer_say(struct printer *printer, const char *text);

/* Whether stderr can show a line that is rewritten, and replaces that line. */
bool printer_has_terminal(const struct printer *printer);
void printer_show(struct printer *printer, const char *text);

/* Gives up on stdout and on the jobs' output, so that messages get past a stalled reader. */
void printer_abandon(struct printer *printer);

/* Writes what it can. Only this calls `printed` and `failed`. */
void printer_advance(struct printer *printer);

/* The jobs and messages that are not written yet. */
size_t printer_backlog(const struct printer *printer);
