#include "pool/schedule/node.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "pool/schedule/lease.h"

struct node *node_create(const char *name, int index)
{
    struct node *node = xcalloc(1, sizeof *node);

    node->name = xstrdup(name);
    node->index = index;
    return node;
}

void node_destroy(struct node *node)
{
    if (!node)
        return;
    free(node->name);
    free(node->down_why);
    free(node->drain_why);
    free(node->relay);
    free(node);
}

int node_compare(const void *a, const void *b)
{
    return ((const struct node *)a)->index - ((const struct node *)b)->index;
}

const struct node *node_machine(const struct node *node)
{
    return node->outer ? node->outer->node : node;
}

bool node_usable(const struct node *node)
{
    return node_machine(node)->up && !node->drain_why;
}

static void count_cores(struct node *node)
{
    if (node->kind)
        node->free_cores = units_count_common(&node->free.units, &node->kind->of[RESOURCE_CORES]);
}

/* The job's share grows by what a step borrows, and shrinks again. */
static void borrow(const struct share *step, int sign)
{
    for (int i = 0; i < RESOURCES; i++) {
        if (step->node->borrows[i]) {
            step->node->outer->stock.amounts[i] += sign * step->stock.amounts[i];
            step->node->outer->node->free.amounts[i] -= sign * step->stock.amounts[i];
        }
    }
}

void node_attach(struct share *share)
{
    struct node *node = share->node;
    bool runs = share->lease->role == LEASE_RUNNING;
    struct shares *shares = runs ? &node->running : &node->booked;

    LIST_INSERT_HEAD(shares, share, link);
    if (runs) {
        stock_take(&node->free, &share->stock);
        borrow(share, 1);
        count_cores(node);
    }
}

void node_detach(struct share *share)
{
    LIST_REMOVE(share, link);
    if (share->lease->role == LEASE_RUNNING) {
        stock_give(&share->node->free, &share->stock);
        borrow(share, -1);
        count_cores(share->node);
    }
}

void node_recount(struct node *node)
{
    node->free = node->total;
    for (struct share *share = LIST_FIRST(&node->running); share; share = LIST_NEXT(share, link)) {
        stock_take(&node->free, &share->stock);
        borrow(share, 1);
    }
    count_cores(node);
}

static void deduct(struct stock *stock, const struct share *share, const struct view *view)
{
    stock_take(stock, &share->stock);
    if (view->cap && strcmp(share->lease->partition, view->partition) == 0)
        stock->amounts[RESOURCE_CAP] -= share->stock.amounts[RESOURCE_CAP];
}

static void vacancy_at(const struct node *node, const struct view *view, double time,
                       struct stock *vacancy)
{
    bool present = view->present && time == view->from;
    bool counted = present && !view->cap && !view->idle;

    *vacancy = counted ? node->free : node->total;
    vacancy->amounts[RESOURCE_CAP] = view->cap ? view->cap : INT_MAX;
    if (view->idle)
        return;
    for (struct share *share = LIST_FIRST(&node->running); share && !counted;
         share = LIST_NEXT(share, link))
        if (present || share->lease->end > time)
            deduct(vacancy, share, view);
    for (struct share *share = LIST_FIRST(&node->booked); share; share = LIST_NEXT(share, link))
        if (share->lease != view->reservation && share->lease->begin <= time &&
            time < share->lease->end)
            deduct(vacancy, share, view);
}

/* Use rises only where a booking begins, so those are the moments to look at. */
void node_vacancy(const struct node *node, const struct view *view, struct stock *vacancy)
{
    vacancy_at(node, view, view->from, vacancy);
    for (int i = 0; !view->idle && i < RESOURCES; i++)
        if (node->borrows[i])
            vacancy->amounts[i] = node_machine(node)->free.amounts[i];
    for (struct share *share = LIST_FIRST(&node->booked); share; share = LIST_NEXT(share, link)) {
        double begin = share->lease->begin;

        if (share->lease == view->reservation) {
            struct units outside = node->kind->of[RESOURCE_CORES];

            units_drop(&outside, &share->stock.units);
            units_drop(&vacancy->units, &outside);
        } else if (!view->idle && view->from < begin && begin < view->until) {
            struct stock later;

            vacancy_at(node, view, begin, &later);
            stock_limit(vacancy, &later);
        }
    }
}
