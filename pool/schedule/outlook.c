/* What those who wait are told: scheduler_explain() and scheduler_expected_start(). */
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "pool/schedule/plan.h"
#include "pool/schedule/reason.h"

/* A large pool gets fewer answers in full: this many, divided by its nodes. */
enum {
    EFFORT = 100000
};

static struct outlook *outlook_of(struct scheduler *scheduler)
{
    if (!scheduler->outlook)
        scheduler->outlook = xcalloc(1, sizeof *scheduler->outlook);
    return scheduler->outlook;
}

static size_t afford(struct scheduler *scheduler, size_t most)
{
    size_t nodes = cluster_partition(scheduler->cluster, "")->nodes.count;

    return MIN(most, EFFORT / (nodes + 1) + 1);
}

/* `ahead` is the ticket that the resources are kept for, if that is known. */
static struct explanation say_behind(const struct line *line, const struct ticket *ahead)
{
    char *size = reason_size(line->terms.need);
    char *text = ahead ? xasprintf("waiting for %s, kept for job %lld, which is ahead in the queue",
                                   size, (long long)ahead->sequence)
                       : xasprintf("waiting for %s, behind other jobs in the queue", size);

    free(size);
    return (struct explanation){"priority", text};
}

/* The first ticket ahead of a line that could run on one of its nodes. */
static const struct ticket *find_rival(struct scheduler *scheduler, const struct search *own,
                                       size_t place)
{
    const struct ticket *rival = NULL;

    for (size_t i = 0; !rival && i < place; i++) {
        const struct line *line = scheduler->backlog.lines.items[i];
        struct search search;
        struct fit fit = {0};

        if (search_init(&search, scheduler, &line->terms, own->now, &(struct error){0}) == 0 &&
            search.view.reservation == own->view.reservation &&
            search_idle(&search, &fit, FIT_SOONEST))
            for (int k = 0; k < fit.count; k++)
                if (list_find(own->nodes, fit.nodes[k].node, node_compare))
                    rival = line->waiting.items[0];
        fit_release(&fit);
        search_release(&search);
    }
    return rival;
}

static struct explanation explain(struct scheduler *scheduler, const struct line *line,
                                  size_t place, double now)
{
    struct explanation why;
    struct search search;
    struct error error;
    char *lacking = NULL;
    bool is_absent;

    if (search_init(&search, scheduler, &line->terms, now, &error) < 0 ||
        reason_check(&search, &error) < 0)
        why = (struct explanation){"impossible", xasprintf("cannot start: %s", error.text)};
    else if (!search.view.present)
        why = (struct explanation){"reservation", xasprintf("waiting for reservation '%s' to begin",
                                                            line->terms.reservation)};
    else if ((lacking = reason_lacking(&search, &is_absent)))
        why = (struct explanation){is_absent ? "nodes" : "resources",
                                   xasprintf("waiting for %s", lacking)};
    else
        why = say_behind(line, find_rival(scheduler, &search, place));
    free(lacking);
    search_release(&search);
    return why;
}

struct explanation scheduler_explain(struct scheduler *scheduler, const struct ticket *ticket,
                                     double now)
{
    const struct line *line = ticket->line;

    if (line->terms.job || !line->waiting.count)
        return explain(scheduler, line, 0, now);
    size_t place = list_position(&scheduler->backlog.lines, line, backlog_compare_lines);

    if (place >= afford(scheduler, SCHEDULER_DEPTH))
        return say_behind(line, NULL);
    struct explanation *why = &outlook_of(scheduler)->reasons[place];

    if (!why->text)
        *why = explain(scheduler, line, place, now);
    return (struct explanation){why->cause, xstrdup(why->text)};
}

static void list_first(const struct list *lines, size_t most, struct list *tickets)
{
    for (size_t i = 0; i < MIN(most, lines->count); i++) {
        const struct list *waiting = &((const struct line *)lines->items[i])->waiting;

        for (size_t k = 0; k < MIN(most - i, waiting->count); k++)
            list_insert(tickets, waiting->items[k], backlog_compare_tickets);
    }
}

/* Plans the first tasks in the queue, each around those before it. */
static void foresee(struct scheduler *scheduler, struct outlook *outlook, double now)
{
    size_t most = afford(scheduler, SCHEDULER_FORESIGHT), tasks = 0;
    struct list tickets = {0}, plans = {0};

    list_first(&scheduler->backlog.lines, most, &tickets);
    for (size_t i = 0; i < tickets.count && tasks < most; i++) {
        const struct ticket *ticket = tickets.items[i];
        bool certain = true;

        outlook->starts[i].ticket = ticket;
        for (int task = 0; certain && task < ticket->count && tasks < most; task++, tasks++) {
            struct search search;
            struct lease *plan = NULL;

            if (search_init(&search, scheduler, &ticket->line->terms, now, &(struct error){0}) ==
                    0 &&
                (plan = plan_make(scheduler, &search)))
                list_add(&plans, plan);
            certain = plan && plan->certain;
            if (certain && task == 0)
                outlook->starts[i].start = plan->begin;
            search_release(&search);
        }
    }
    for (size_t i = 0; i < plans.count; i++)
        state_end(scheduler, plans.items[i]);
    list_release(&plans);
    list_release(&tickets);
    outlook->foreseen = true;
}

double scheduler_expected_start(struct scheduler *scheduler, const struct ticket *ticket,
                                double now)
{
    struct outlook *outlook = outlook_of(scheduler);

    if (!outlook->foreseen)
        foresee(scheduler, outlook, now);
    for (size_t i = 0; i < SCHEDULER_FORESIGHT; i++)
        if (outlook->starts[i].ticket == ticket && outlook->starts[i].start)
            return MAX(outlook->starts[i].start, now);
    return 0;
}
