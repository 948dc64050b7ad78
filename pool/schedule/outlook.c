/* What those who wait are told: scheduler_explain() and scheduler_expected_start(). */
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "pool/schedule/plan.h"
#include "pool/schedule/quota.h"
#include "pool/schedule/ranking.h"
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
            quota_check(&search, &(struct error){0}) == 0 &&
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

static int check_limits(const struct search *search, struct error *error)
{
    struct fit fit = {0};
    bool fits = search->parties[PARTY_USER] &&
                fit_find(&fit, search->need, search->nodes, &search->view, search->preference);
    int result = fits ? quota_trim(search, &fit, error) : quota_check(search, error);

    fit_release(&fit);
    return result;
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
    else if (check_limits(&search, &error) < 0)
        why = (struct explanation){"limit", xasprintf("waiting at a limit: %s", error.text)};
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

/* Returns when one more task of the ticket would start, or 0, and adds its plan. */
static double plan_task(struct scheduler *scheduler, const struct ticket *ticket, double now,
                        struct list *plans)
{
    struct search search;
    struct error ignored;
    struct lease *plan = NULL;

    if (search_init(&search, scheduler, &ticket->line->terms, now, &ignored) == 0 &&
        quota_check(&search, &ignored) == 0 && (plan = plan_make(scheduler, &search)))
        list_add(plans, plan);
    search_release(&search);
    return plan && plan->certain ? plan->begin : 0;
}

/* Plans the first tasks in the queue, each around those before it. With a `last` ticket it stops
 * short of that one, and returns when it would start. */
static double foresee(struct scheduler *scheduler, struct outlook *outlook,
                      const struct ticket *last, double now)
{
    size_t most = afford(scheduler, SCHEDULER_FORESIGHT), tasks = 0;
    struct list tickets = {0}, plans = {0};

    list_first(&scheduler->backlog.lines, most, &tickets);
    for (size_t i = 0; i < tickets.count && tasks < most && tickets.items[i] != last; i++) {
        const struct ticket *ticket = tickets.items[i];
        double start = plan_task(scheduler, ticket, now, &plans);

        outlook->starts[i].ticket = ticket;
        outlook->starts[i].start = start;
        tasks++;
        for (int task = 1; start && task < ticket->count && tasks < most; task++, tasks++)
            start = plan_task(scheduler, ticket, now, &plans);
    }
    double start = last ? plan_task(scheduler, last, now, &plans) : 0;

    for (size_t i = 0; i < plans.count; i++)
        state_end(scheduler, plans.items[i]);
    list_release(&plans);
    list_release(&tickets);
    outlook->foreseen = true;
    return start;
}

double scheduler_estimate(struct scheduler *scheduler, const struct order *order, double now)
{
    struct ticket *ticket = scheduler_submit(scheduler, order, 1);

    ranking_update(scheduler, now);
    double start = foresee(scheduler, outlook_of(scheduler), ticket, now);

    scheduler_withdraw(scheduler, ticket);
    return start ? MAX(start, now) : 0;
}

double scheduler_expected_start(struct scheduler *scheduler, const struct ticket *ticket,
                                double now)
{
    struct outlook *outlook = outlook_of(scheduler);

    if (!outlook->foreseen)
        foresee(scheduler, outlook, NULL, now);
    for (size_t i = 0; i < SCHEDULER_FORESIGHT; i++)
        if (outlook->starts[i].ticket == ticket && outlook->starts[i].start)
            return MAX(outlook->starts[i].start, now);
    return 0;
}
