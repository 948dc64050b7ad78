/* What waits. Tickets that ask for the same stand in one line, so that when its first cannot start,
 * the others cost nothing. */
#pragma once

#include "pool/schedule/lease.h"
#include "pool/schedule/scheduler.h"

/* What identical orders have in common. It owns its members, but for the job and the parties. */
struct terms {
    struct need *need;
    struct lease *job;
    char *partition, *reservation; /* NULL where not given */
    double time_limit;
    struct party *parties[PARTY_KINDS]; /* each may be NULL */
};

struct line {
    struct terms terms;
    struct list waiting; /* its tickets that have a count, by rank */
    int tickets;         /* all of them */
    bool is_surplus;     /* see ranking.c */
    uint64_t passed;     /* the last pass in which it could not start */
};

struct ticket {
    struct line *line;
    void *owner;
    int64_t sequence;
    int priority;
    int count;
    LIST_ENTRY(ticket) link;
};

/* A zeroed struct is empty. */
struct backlog {
    struct list lines; /* of jobs that wait, by their first's rank. A job has those of its steps. */
    struct list by_terms;
    LIST_HEAD(, ticket) tickets;
    int64_t steps;
};

void terms_init(struct terms *terms, const struct order *order, struct parties *parties);
void terms_release(struct terms *terms);

/* The new ticket has a count of 0. */
struct ticket *backlog_add(struct backlog *backlog, const struct order *order,
                           struct parties *parties);
void backlog_set_count(struct backlog *backlog, struct ticket *ticket, int count);
void backlog_remove(struct backlog *backlog, struct ticket *ticket);
void backlog_release(struct backlog *backlog);

/* list_orders, by rank, which only ranking.c may change. Lines must have a ticket that waits. */
int backlog_compare_tickets(const void *a, const void *b);
int backlog_compare_lines(const void *a, const void *b);
