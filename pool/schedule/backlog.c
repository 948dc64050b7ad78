#include "pool/schedule/backlog.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static char *copy_name(const char *name)
{
    return name && *name ? xstrdup(name) : NULL;
}

void terms_init(struct terms *terms, const struct order *order, struct parties *parties)
{
    *terms = (struct terms){need_create(order->demand, order->within), order->within};
    if (order->within)
        return;
    terms->partition = copy_name(order->partition);
    terms->reservation = copy_name(order->reservation);
    terms->time_limit = order->time_limit;
    terms->parties[PARTY_USER] = parties_enter(parties, PARTY_USER, order->user);
    if (order->account && parties->config->accounts.count)
        terms->parties[PARTY_ACCOUNT] = parties_enter(parties, PARTY_ACCOUNT, order->account);
}

void terms_release(struct terms *terms)
{
    need_drop(terms->need);
    free(terms->partition);
    free(terms->reservation);
}

static int compare_names(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_terms(const void *a, const void *b)
{
    const struct terms *one = &((const struct line *)a)->terms;
    const struct terms *other = &((const struct line *)b)->terms;
    int order = LIST_COMPARE((uintptr_t)one->job, (uintptr_t)other->job);

    for (int i = 0; !order && i < PARTY_KINDS; i++)
        order = LIST_COMPARE((uintptr_t)one->parties[i], (uintptr_t)other->parties[i]);
    order = order ? order : LIST_COMPARE(one->time_limit, other->time_limit);
    order = order ? order : compare_names(one->partition, other->partition);
    order = order ? order : compare_names(one->reservation, other->reservation);
    return order ? order : need_compare(one->need, other->need);
}

/* Without an account, a user stands among the accounts. */
static double standing_of(const struct line *line, enum party_kind kind)
{
    const struct party *party = line->terms.parties[kind];

    if (!party)
        party = line->terms.parties[PARTY_USER];
    return party ? party->standing : 0;
}

static int compare_standings(const struct line *a, const struct line *b)
{
    int order = a->is_surplus - b->is_surplus;

    for (int kind = PARTY_ACCOUNT; !order && kind >= PARTY_USER; kind--)
        order = LIST_COMPARE(standing_of(a, kind), standing_of(b, kind));
    return order;
}

int backlog_compare_tickets(const void *a, const void *b)
{
    const struct ticket *one = a, *other = b;
    int order = LIST_COMPARE(other->priority, one->priority);

    if (!order && one->line != other->line)
        order = compare_standings(one->line, other->line);
    order = order ? order : LIST_COMPARE(one->sequence, other->sequence);
    return order ? order : LIST_COMPARE((uintptr_t)a, (uintptr_t)b);
}

int backlog_compare_lines(const void *a, const void *b)
{
    return backlog_compare_tickets(((const struct line *)a)->waiting.items[0],
                                   ((const struct line *)b)->waiting.items[0]);
}

struct ticket *backlog_add(struct backlog *backlog, const struct order *order,
                           struct parties *parties)
{
    struct ticket *ticket = xmalloc(sizeof *ticket);
    struct line key = {0};

    terms_init(&key.terms, order, parties);
    struct line *line = list_find(&backlog->by_terms, &key, compare_terms);
    if (line) {
        terms_release(&key.terms);
    } else {
        line = xmalloc(sizeof *line);
        *line = key;
        list_insert(&backlog->by_terms, line, compare_terms);
    }
    line->tickets++;
    *ticket = order->within ? (struct ticket){line, order->owner, backlog->steps++}
                            : (struct ticket){line, order->owner, order->sequence, order->priority};
    LIST_INSERT_HEAD(&backlog->tickets, ticket, link);
    return ticket;
}

void backlog_set_count(struct backlog *backlog, struct ticket *ticket, int count)
{
    struct line *line = ticket->line;
    bool waited = ticket->count > 0;

    ticket->count = count;
    if (waited == (count > 0))
        return;
    struct list *lines = line->terms.job ? &line->terms.job->lines : &backlog->lines;

    if (line->waiting.count)
        list_remove(lines, line, backlog_compare_lines);
    if (waited)
        list_remove(&line->waiting, ticket, backlog_compare_tickets);
    else
        list_insert(&line->waiting, ticket, backlog_compare_tickets);
    if (line->waiting.count)
        list_insert(lines, line, backlog_compare_lines);
}

static void destroy_line(struct line *line)
{
    terms_release(&line->terms);
    list_release(&line->waiting);
    free(line);
}

void backlog_remove(struct backlog *backlog, struct ticket *ticket)
{
    struct line *line = ticket->line;

    backlog_set_count(backlog, ticket, 0);
    LIST_REMOVE(ticket, link);
    free(ticket);
    if (--line->tickets == 0) {
        list_remove(&backlog->by_terms, line, compare_terms);
        destroy_line(line);
    }
}

void backlog_release(struct backlog *backlog)
{
    for (struct ticket *ticket = LIST_FIRST(&backlog->tickets), *next; ticket; ticket = next) {
        next = LIST_NEXT(ticket, link);
        free(ticket);
    }
    for (size_t i = 0; i < backlog->by_terms.count; i++)
        destroy_line(backlog->by_terms.items[i]);
    list_release(&backlog->by_terms);
    list_release(&backlog->lines);
}
