#include "pool/schedule/ranking.h"

#include <stdlib.h>

enum {
    /* A user's further lines stand behind those of all others, so that nobody fills the front. */
    FRONT_LINES = SCHEDULER_DEPTH / 4
};

/* For each line of a long queue, how much later the next ranking is. */
#define SECONDS_PER_LINE 2e-5

static bool is_wanted(const struct parties *parties)
{
    return !parties->config->ignores_usage &&
           (parties->all[PARTY_USER].count > 1 || parties->config->accounts.count > 0);
}

void ranking_admit(const struct scheduler *scheduler, struct line *line)
{
    struct party *user = line->terms.parties[PARTY_USER];

    line->is_surplus = user && is_wanted(&scheduler->parties) && user->lines++ >= FRONT_LINES;
}

static void weigh(struct scheduler *scheduler, struct party *party, double now)
{
    if (!party || party->ranking == scheduler->ranking)
        return;
    party->ranking = scheduler->ranking;
    party->lines = 0;
    party->standing =
        is_wanted(&scheduler->parties) ? parties_weigh(&scheduler->parties, party, now) : 0;
}

static int compare_slots(const void *a, const void *b)
{
    return backlog_compare_lines(*(void *const *)a, *(void *const *)b);
}

bool ranking_update(struct scheduler *scheduler, double now)
{
    struct list *lines = &scheduler->backlog.lines;
    double age = now - scheduler->ranked;
    bool is_sorted = true;

    /* Once there has been a ranking, standings have to be kept true, if only by resetting them. */
    if (!scheduler->ranking && !is_wanted(&scheduler->parties))
        return false;
    if (lines->count > SCHEDULER_DEPTH && age >= 0 && age < (double)lines->count * SECONDS_PER_LINE)
        return false;
    scheduler->ranking++;
    scheduler->ranked = now;
    for (size_t i = 0; i < lines->count; i++) {
        struct line *line = lines->items[i];

        for (int kind = 0; kind < PARTY_KINDS; kind++)
            weigh(scheduler, line->terms.parties[kind], now);
        ranking_admit(scheduler, line);
        is_sorted &= i == 0 || backlog_compare_lines(lines->items[i - 1], line) < 0;
    }
    if (is_sorted)
        return false;
    qsort(lines->items, lines->count, sizeof *lines->items, compare_slots);
    state_changed(scheduler);
    return true;
}
