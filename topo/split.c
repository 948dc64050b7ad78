/* One domain's units among the ranks that were sent to it. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "topo/table.h"

int split_compare_units(const void *a, const void *b)
{
    const struct unit *one = *(struct unit *const *)a, *other = *(struct unit *const *)b;

    if (one->cost != other->cost)
        return one->cost < other->cost ? -1 : 1;
    return (one > other) - (one < other);
}

/* The caller frees the result. */
static struct unit **by_cost(struct unit *const *units, int count)
{
    struct unit **sorted = xcalloc((size_t)count, sizeof(struct unit *));

    memcpy(sorted, units, (size_t)count * sizeof(struct unit *));
    qsort(sorted, (size_t)count, sizeof(struct unit *), split_compare_units);
    return sorted;
}

static bool is_tiled(const struct domain *domain)
{
    for (int i = 0; i < domain->size; i++)
        if (!domain->units[i]->core->tile || domain->units[i]->core->slow)
            return false;
    return true;
}

/* Ranks of a set width take the cheapest units, side by side. Where there is room, one that ends in
 * the middle of a tile has the rest of it left empty. */
static void pack(const struct domain *domain, const struct piece *pieces, int count)
{
    int needed = 0, odd = 0, borrowers = 0, at = 0;

    for (int i = 0; i < count; i++) {
        borrowers += pieces[i].borrows;
        needed += pieces[i].borrows ? 0 : pieces[i].count;
        odd += !pieces[i].borrows && pieces[i].count % 2;
    }
    if (needed == 0)
        return;
    struct unit **sorted = by_cost(domain->units, domain->size);
    int spare = is_tiled(domain) && needed + odd + borrowers <= domain->size &&
                        sorted[needed + odd - 1]->cost == sorted[0]->cost
                    ? odd
                    : 0;

    for (int i = 0; i < needed + spare; i++)
        sorted[i]->claimed = true;
    for (int i = 0; i < count; i++) {
        const struct unit *last = NULL;

        for (int left = pieces[i].borrows ? 0 : pieces[i].count; left > 0; at++) {
            if (domain->units[at]->claimed) {
                domain->units[at]->owner = pieces[i].rank;
                last = domain->units[at];
                left--;
            }
        }
        if (last && spare && at < domain->size && domain->units[at]->claimed &&
            domain->units[at]->core->tile == last->core->tile) {
            spare--;
            at++;
        }
    }
    for (int i = 0; i < domain->size; i++)
        domain->units[i]->claimed = domain->units[i]->owner >= 0;
    free(sorted);
}

/* What the borrowing ranks have to divide. Until the end, `owner` counts among them alone. */
struct rest {
    struct unit **units;
    int size;
    int ranks;
    int *starts; /* of the lumps, which are whole tiles or cores; one more marks the end */
    int lumps;
};

static void find_lumps(struct rest *rest, bool tiles)
{
    rest->lumps = 0;
    for (int i = 0; i < rest->size; i++) {
        const struct offer_core *core = rest->units[i]->core;

        if (i == 0 || (tiles ? core->tile != rest->units[i - 1]->core->tile
                             : core != rest->units[i - 1]->core))
            rest->starts[rest->lumps++] = i;
    }
    rest->starts[rest->lumps] = rest->size;
}

static bool is_slow(const struct rest *rest, int lump)
{
    return rest->units[rest->starts[lump]]->core->slow;
}

/* Each rank gets a run of the fast lumps and a run of the slow ones. The slow ones' remainder goes
 * to the ranks that the fast ones' remainder missed, so totals differ by one at most. */
static void share_lumps(const struct rest *rest)
{
    int dealt = 0;

    for (int slow = 0; slow <= 1; slow++) {
        int total = 0, lump = 0;

        for (int i = 0; i < rest->lumps; i++)
            total += is_slow(rest, i) == slow;
        for (int rank = 0; rank < rest->ranks; rank++) {
            int turn = (rank + rest->ranks - dealt % rest->ranks) % rest->ranks;

            for (int left = total / rest->ranks + (turn < total % rest->ranks); left > 0; lump++) {
                if (is_slow(rest, lump) != slow)
                    continue;
                for (int i = rest->starts[lump]; i < rest->starts[lump + 1]; i++)
                    rest->units[i]->owner = rank;
                left--;
            }
        }
        dealt += total;
    }
}

/* With more ranks than cores, each core gets one, then the fast ones a second, and so on. */
static void share_threads(const struct rest *rest)
{
    int *guests = xcalloc((size_t)rest->lumps, sizeof *guests);

    for (int left = rest->ranks, round = 0; left > 0; round++)
        for (int i = 0; left > 0 && i < rest->lumps; i++)
            if (is_slow(rest, i) == round % 2 &&
                guests[i] < rest->starts[i + 1] - rest->starts[i]) {
                guests[i]++;
                left--;
            }
    for (int lump = 0, rank = 0; lump < rest->lumps; rank += guests[lump++]) {
        int size = rest->starts[lump + 1] - rest->starts[lump];

        for (int i = 0; i < size; i++)
            rest->units[rest->starts[lump] + i]->owner = rank + i * guests[lump] / size;
    }
    free(guests);
}

/* Each rank claims the cheapest unit of its share. Those that are left with a loaded one then take
 * a better one out of what the others only borrow. */
static void claim(const struct rest *rest)
{
    struct unit **sorted = by_cost(rest->units, rest->size);
    bool *served = xcalloc((size_t)rest->ranks, sizeof *served);

    for (int i = 0; i < rest->size; i++) {
        sorted[i]->claimed = !served[sorted[i]->owner];
        served[sorted[i]->owner] = true;
    }
    for (int low = 0, high = rest->size - 1; low < high;) {
        if (sorted[low]->claimed) {
            low++;
        } else if (sorted[high]->claimed && sorted[low]->load < sorted[high]->load) {
            sorted[low]->owner = sorted[high]->owner;
            sorted[low]->claimed = true;
            sorted[high]->claimed = false;
        } else {
            high--;
        }
    }
    free(served);
    free(sorted);
}

void split_domain(const struct domain *domain, const struct piece *pieces, int count)
{
    struct rest rest = {.units = xcalloc((size_t)domain->size, sizeof(struct unit *)),
                        .starts = xcalloc((size_t)domain->size + 1, sizeof(int))};
    int *ranks = xcalloc((size_t)count, sizeof *ranks);

    pack(domain, pieces, count);
    for (int i = 0; i < count; i++)
        if (pieces[i].borrows)
            ranks[rest.ranks++] = pieces[i].rank;
    for (int i = 0; i < domain->size; i++)
        if (domain->units[i]->owner < 0)
            rest.units[rest.size++] = domain->units[i];
    if (rest.ranks > 0 && rest.size > 0) {
        find_lumps(&rest, is_tiled(domain));
        if (rest.lumps < rest.ranks)
            find_lumps(&rest, false);
        if (rest.lumps < rest.ranks)
            share_threads(&rest);
        else
            share_lumps(&rest);
        claim(&rest);
        for (int i = 0; i < rest.size; i++)
            rest.units[i]->owner = ranks[rest.units[i]->owner];
    }
    free(ranks);
    free(rest.units);
    free(rest.starts);
}
