#include "launcher/farm/agenda.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"
#include "launcher/farm/archive.h"
#include "launcher/farm/logbook.h"

struct agenda {
    struct list *list;
    struct score *score;
    struct archive *archive; /* NULL for a record that the user has named */
    struct logbook *logbook; /* NULL for none */
    bool is_unwritable;
    struct queue again;
};

static int open_record(struct agenda *agenda, const struct agenda_setting *setting,
                       struct error *error)
{
    struct logbook_setting record = {setting->record, setting->record};

    if (!setting->record) {
        agenda->archive = archive_create(setting->file, list_peek(agenda->list));
        record = (struct logbook_setting){archive_path(agenda->archive),
                                          archive_earlier(agenda->archive), !setting->resume};
    }
    if (!setting->resume)
        record.earlier = NULL;
    else if (!record.earlier || access(record.earlier, F_OK) < 0)
        fprintf(stderr, "muster: there is no record of an earlier run%s, so every line runs\n",
                setting->record ? "" : " in this directory");
    return (agenda->logbook = logbook_open(&record, error)) ? 0 : -1;
}

struct agenda *agenda_open(const struct agenda_setting *setting, struct error *error)
{
    struct agenda *agenda = xmalloc(sizeof *agenda);

    *agenda = (struct agenda){list_open(setting->file, error), score_create()};
    if (agenda->list && (!list_peek(agenda->list) || open_record(agenda, setting, error) == 0))
        return agenda;
    if (agenda->list && !setting->record && !setting->resume) {
        fprintf(stderr, "muster: this run cannot be resumed without --record: %s\n", error->text);
        return agenda;
    }
    agenda_close(agenda);
    return NULL;
}

void agenda_close(struct agenda *agenda)
{
    if (!agenda)
        return;
    while (agenda->again.count > 0)
        free(queue_pop(&agenda->again));
    queue_release(&agenda->again);
    logbook_close(agenda->logbook);
    archive_destroy(agenda->archive);
    score_destroy(agenda->score);
    list_close(agenda->list);
    free(agenda);
}

struct list *agenda_list(const struct agenda *agenda)
{
    return agenda->list;
}

struct score *agenda_score(const struct agenda *agenda)
{
    return agenda->score;
}

static void skip_finished(struct agenda *agenda)
{
    for (const struct farm_line *line; agenda->logbook && (line = list_peek(agenda->list)) &&
                                       logbook_has(agenda->logbook, line);) {
        free(list_take(agenda->list));
        score_skip(agenda->score);
    }
}

struct farm_line *agenda_take(struct agenda *agenda)
{
    skip_finished(agenda);
    return agenda->again.count > 0 ? queue_pop(&agenda->again) : list_take(agenda->list);
}

bool agenda_is_empty(struct agenda *agenda)
{
    skip_finished(agenda);
    return agenda->again.count == 0 && list_is_exhausted(agenda->list);
}

void agenda_put_back(struct agenda *agenda, struct farm_line *line)
{
    queue_push(&agenda->again, line);
}

bool agenda_has_record(const struct agenda *agenda)
{
    return agenda->logbook && !agenda->is_unwritable;
}

int agenda_settle(struct agenda *agenda, struct farm_line *line, int status, const char *why,
                  struct error *error)
{
    int result = agenda_has_record(agenda) ? logbook_add(agenda->logbook, line, status, error) : 0;

    agenda->is_unwritable |= result < 0;
    score_add(agenda->score, line, status, why);
    free(line);
    return result;
}

void agenda_retire(const struct agenda *agenda)
{
    if (agenda->archive && agenda->logbook && !logbook_is_displaced(agenda->logbook))
        archive_retire(agenda->archive);
}
