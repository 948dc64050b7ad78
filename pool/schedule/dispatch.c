/* Starts what can start: scheduler_decide(). */
#include <math.h>
#include <sys/param.h>

#include "pool/schedule/plan.h"
#include "pool/schedule/quota.h"
#include "pool/schedule/ranking.h"

enum {
    MAX_PLANS = 16
};

/* In seconds: how soon a long queue gets its next pass. */
#define NEXT_PASS 0.01

/* One walk along the queue. */
struct pass {
    struct scheduler *scheduler;
    double now;
    struct queue *started;
    struct queue blocked; /* the lines that were passed and have not been considered for a plan */

    /* One for the first blocked job of each partition, and of each reservation. */
    struct plan {
        struct lease *lease;
        const struct partition *partition;
        const struct lease *reservation;
    } plans[MAX_PLANS];
    int plan_count;
};

static const struct list *open_nodes(const struct pass *pass, struct partition *partition)
{
    struct list *open = &partition->open;

    if (partition->pass != pass->scheduler->pass) {
        partition->pass = pass->scheduler->pass;
        list_release(open);
        for (size_t i = 0; i < partition->nodes.count; i++) {
            struct node *node = partition->nodes.items[i];

            if (node->free_cores && node_usable(node))
                list_add(open, node);
        }
    }
    while (open->count && !((struct node *)open->items[0])->free_cores)
        list_remove_at(open, 0);
    return open;
}

static bool has_plan(const struct pass *pass, const struct search *search)
{
    for (int i = 0; i < pass->plan_count; i++)
        if (pass->plans[i].partition == search->partition &&
            pass->plans[i].reservation == search->view.reservation)
            return true;
    return false;
}

/* Plans are dear, so they are made only when some job is about to pass a blocked one. Returns
 * whether there are new ones. */
static bool protect_blocked(struct pass *pass)
{
    int before = pass->plan_count;

    for (struct line *line; pass->plan_count < MAX_PLANS && (line = queue_pop(&pass->blocked));) {
        struct search search;
        struct lease *plan;

        if (search_init(&search, pass->scheduler, &line->terms, pass->now, &(struct error){0}) ==
                0 &&
            !has_plan(pass, &search) && (plan = plan_make(pass->scheduler, &search)))
            pass->plans[pass->plan_count++] =
                (struct plan){plan, search.partition, search.view.reservation};
        search_release(&search);
    }
    return pass->plan_count > before;
}

static bool find_fit(struct pass *pass, const struct search *search, struct fit *fit)
{
    bool whole = search->partition && search->nodes == &search->partition->nodes;
    const struct list *nodes = whole ? open_nodes(pass, search->partition) : search->nodes;

    if (!search->view.present ||
        !fit_find(fit, search->need, nodes, &search->view, search->preference))
        return false;
    if (!search->job && protect_blocked(pass)) {
        fit_release(fit);
        return find_fit(pass, search, fit);
    }
    return pass->scheduler->backfill || !pass->plan_count;
}

/* Starts one task of the line's first ticket. A job that a limit holds back holds nobody up. */
static bool start(struct pass *pass, struct line *line)
{
    struct scheduler *scheduler = pass->scheduler;
    struct ticket *ticket = line->waiting.items[0];
    struct error error;
    struct search search;
    struct fit fit = {0};
    bool may = search_init(&search, scheduler, &line->terms, pass->now, &error) == 0 &&
               quota_check(&search, &error) == 0;
    bool fits = may && find_fit(pass, &search, &fit);

    if (may && !fits && !search.job)
        queue_push(&pass->blocked, line);
    fits = fits && quota_trim(&search, &fit, &error) == 0;
    if (fits) {
        struct lease *lease = search_take(&search, &fit, LEASE_RUNNING);

        lease->owner = ticket->owner;
        state_begin(scheduler, lease);
        queue_push(pass->started, lease);
        backlog_set_count(&scheduler->backlog, ticket, ticket->count - 1);
        state_changed(scheduler);
    }
    fit_release(&fit);
    search_release(&search);
    return fits;
}

static void start_steps(struct pass *pass)
{
    struct list *stirred = &pass->scheduler->stirred;

    for (size_t i = 0; i < stirred->count; i++) {
        const struct lease *job = stirred->items[i];

        for (size_t k = 0; k < job->lines.count;)
            k += !start(pass, job->lines.items[k]);
    }
    list_release(stirred);
}

/* Goes through SCHEDULER_DEPTH lines from this place, and returns where it stopped. A line whose
 * ticket is used up moves back, so that another takes its place. */
static size_t start_jobs(struct pass *pass, size_t place)
{
    const struct list *lines = &pass->scheduler->backlog.lines;
    struct partition *all = cluster_partition(pass->scheduler->cluster, "");

    for (size_t first = place; place < MIN(first + SCHEDULER_DEPTH, lines->count);) {
        struct line *line = lines->items[place];

        if (!open_nodes(pass, all)->count || (pass->plan_count && !pass->scheduler->backfill))
            return SIZE_MAX;
        if (line->passed == pass->scheduler->pass || !start(pass, line)) {
            line->passed = pass->scheduler->pass;
            place++;
        } else if (ranking_update(pass->scheduler, pass->now)) {
            place = first;
        }
    }
    return place;
}

/* Each pass sees the front of the queue and the next stretch of the rest. Returns whether some of
 * the rest has not been seen since the last change. */
static bool walk(struct pass *pass)
{
    struct scheduler *scheduler = pass->scheduler;
    const struct list *lines = &scheduler->backlog.lines;

    if (start_jobs(pass, 0) >= lines->count)
        return false;
    if (scheduler->cursor < SCHEDULER_DEPTH || scheduler->cursor >= lines->count)
        scheduler->cursor = SCHEDULER_DEPTH;
    size_t from = scheduler->cursor, to = start_jobs(pass, from);

    if (to == SIZE_MAX)
        return false;
    scheduler->cursor = to;
    scheduler->unvisited = MIN(scheduler->unvisited, lines->count - SCHEDULER_DEPTH);
    scheduler->unvisited -= MIN(scheduler->unvisited, to - from);
    return scheduler->unvisited > 0;
}

/* Returns when the next one begins or ends. */
static double expire_reservations(struct scheduler *scheduler, double now)
{
    double next = INFINITY;

    for (size_t i = scheduler->reservations.count; i-- > 0;) {
        struct lease *reservation = scheduler->reservations.items[i];

        if (reservation->end > now) {
            next = MIN(next, reservation->begin > now ? reservation->begin : reservation->end);
        } else {
            state_end(scheduler, reservation);
            state_changed(scheduler);
        }
    }
    return next;
}

double scheduler_decide(struct scheduler *scheduler, double now, struct queue *started)
{
    struct pass pass = {scheduler, now, started};
    double next = expire_reservations(scheduler, now);

    scheduler->pass++;
    start_steps(&pass);
    ranking_update(scheduler, now);
    if (walk(&pass))
        next = MIN(next, now + NEXT_PASS);
    for (int i = 0; i < pass.plan_count; i++)
        state_end(scheduler, pass.plans[i].lease);
    queue_release(&pass.blocked);
    return next;
}
