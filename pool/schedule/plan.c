#include "pool/schedule/plan.h"

#include <math.h>
#include <sys/param.h>

#include "pool/schedule/tally.h"

/* When a job that is past its limit is expected to end, in seconds from now. */
#define MOMENT 0.001

/* Later than any time limit. */
#define SOME_DAY 1e18

static void review(const struct search *search, struct tally *tally, struct node *node)
{
    int room = need_room(search->need, node, &search->view);

    tally_count(tally, MAX(node->room - 1, 0), -1);
    tally_count(tally, room, 1);
    node->room = room + 1;
}

/* Since a node was last reviewed, the view may have moved on into a booking. */
static bool confirm(const struct search *search, struct tally *tally)
{
    int least = search->need->demand.least_nodes;

    if (!tally_suffices(tally, search->need, least))
        return false;
    for (size_t i = 0; i < search->nodes->count; i++)
        if (((struct node *)search->nodes->items[i])->room > 1)
            review(search, tally, search->nodes->items[i]);
    return tally_suffices(tally, search->need, least);
}

/* Moves the view from one lease's end to the next until the job fits. Only such an end gives a node
 * more room. `roomy` receives the nodes that have any. */
static bool sweep(const struct list *leases, struct search *search, struct list *roomy)
{
    const struct list *nodes = search->nodes;
    double earliest = search->view.present ? search->now + MOMENT : search->view.from;
    struct tally tally = {0};

    for (size_t i = 0; i < nodes->count; i++)
        if (node_usable(nodes->items[i]))
            review(search, &tally, nodes->items[i]);
    bool found = confirm(search, &tally);

    for (size_t i = 0; !found && i < leases->count; i++) {
        const struct lease *lease = leases->items[i];

        if (lease->end >= SOME_DAY || !search_move(search, MAX(lease->end, earliest)))
            break;
        for (int k = 0; k < lease->count; k++)
            if (lease->shares[k].node->room)
                review(search, &tally, lease->shares[k].node);
        if (i + 1 == leases->count ||
            ((struct lease *)leases->items[i + 1])->end > search->view.from)
            found = confirm(search, &tally);
    }
    for (size_t i = 0; i < nodes->count; i++) {
        struct node *node = nodes->items[i];

        if (node->room > 1)
            list_add(roomy, node);
        node->room = 0;
    }
    return found;
}

/* Takes first what is not free until then anyway, which leaves the most to other jobs. */
static void book(const struct search *search, struct share *share)
{
    struct view meanwhile = {search->now, search->view.from, true, false, search->view.reservation};
    struct stock then, before;

    node_vacancy(share->node, &search->view, &then);
    node_vacancy(share->node, &meanwhile, &before);
    struct units busy = then.units;

    units_drop(&busy, &before.units);
    for (int i = 0; i < UNIT_RESOURCES; i++) {
        struct units mask = need_units(search->need, share->node->kind, i);

        units_fill(&share->stock.units, &busy, &mask, share->stock.amounts[i]);
        units_fill(&share->stock.units, &then.units, &mask, share->stock.amounts[i]);
    }
}

/* Nobody knows which job will end first, so the plan keeps whatever comes free. Where it has to
 * wait for some job in any case, that one will bring a core. */
static void hoard(const struct search *search, struct share *share)
{
    int64_t found[RESOURCES], *wanted = share->stock.amounts;
    bool waits = need_room(search->need, share->node, &search->view) < share->ranks;
    struct stock then;

    node_vacancy(share->node, &search->view, &then);
    need_found(search->need, share->node, &then, found);
    wanted[RESOURCE_CORES] = MIN(wanted[RESOURCE_CORES] - waits, found[RESOURCE_CAP]);
    for (int i = 0; i < UNIT_RESOURCES; i++) {
        struct units mask = need_units(search->need, share->node->kind, i);

        units_fill(&share->stock.units, &then.units, &mask, wanted[i]);
    }
}

struct lease *plan_make(struct scheduler *scheduler, struct search *search)
{
    struct list roomy = {0};
    struct fit fit;
    bool possible = search_idle(search, &fit, FIT_PACKED);

    fit_release(&fit);
    if (!possible)
        return NULL;
    bool known = sweep(&scheduler->leases, search, &roomy);

    if (known) {
        fit_find(&fit, search->need, &roomy, &search->view, FIT_PACKED);
    } else {
        const struct lease *reservation = search->view.reservation;

        /* Jobs in a reservation end with it, and must still see the plan. */
        search->view.from = reservation ? reservation->end - MOMENT : SOME_DAY;
        search->view.until = reservation ? reservation->end : INFINITY;
        search->view.present = false;
        search_idle(search, &fit, FIT_SOONEST);
    }
    struct lease *plan = fit_lease(&fit, LEASE_PLANNED, search->need, &search->view);

    for (int i = 0; i < plan->count; i++) {
        struct share *share = &plan->shares[i];

        need_fill(search->need, share->node, share->ranks, &share->stock);
        (known ? book : hoard)(search, share);
    }
    plan->certain = known;
    state_begin(scheduler, plan);
    fit_release(&fit);
    list_release(&roomy);
    return plan;
}
