/* Ranks onto domains: how many units each takes, and from where. */
#include <stdlib.h>

#include "base/memory.h"
#include "topo/table.h"

struct table {
    struct placement *placement;
    const struct offer *offer;
    const struct wish *wish;
    struct unit *units;
    struct unit **sorted; /* by cost */
    int unit_count;
    struct domain *domains;
    int domain_count;
    struct piece *ranks; /* those to be dealt; the domain is -1 until one takes it whole */
    int rank_count;
    struct piece *pieces;
    int piece_count;
    long long demand;
};

static void list_ranks(struct table *table)
{
    const struct wish *wish = table->wish;
    bool even = wish->cpu_bind != WISH_CPU_CORES && wish->cpu_bind != WISH_CPU_THREADS &&
                wish->hint != WISH_HINT_MEMORY_BOUND;

    table->ranks = xcalloc((size_t)table->placement->count, sizeof *table->ranks);
    for (int rank = 0; rank < table->placement->count; rank++) {
        const struct sitter *sitter = &table->placement->sitters[rank];
        int width = sitter->cores > 0 ? sitter->cores : 1;

        if (sitter->pinned)
            continue;
        table->ranks[table->rank_count++] = (struct piece){rank, -1, width, even && !sitter->cores};
        table->demand += width;
    }
}

static void list_units(struct table *table, const int *load)
{
    const struct offer *offer = table->offer;
    bool packed = offer_packs_threads(table->wish), any_width = false;

    for (int i = 0; i < table->rank_count; i++)
        any_width = any_width || table->placement->sitters[table->ranks[i].rank].cores;
    packed = packed && any_width;
    bool threads =
        table->demand > offer->core_count || packed || table->wish->cpu_bind == WISH_CPU_THREADS;

    table->units = xcalloc((size_t)offer->cpu_count, sizeof *table->units);
    table->sorted = xcalloc((size_t)offer->cpu_count, sizeof(struct unit *));
    for (int i = 0; i < offer->core_count; i++) {
        const struct offer_core *core = &offer->cores[i];
        int step = threads ? 1 : core->threads, busiest = 0;

        for (int at = 0; load && at < core->threads; at++)
            if (load[offer->cpus[core->first + at]] > busiest)
                busiest = load[offer->cpus[core->first + at]];
        for (int at = 0; at < core->threads; at += step) {
            struct unit *unit = &table->units[table->unit_count];
            int own = threads && load ? load[offer->cpus[core->first + at]] : busiest;
            int level = (packed ? 0 : at) + (own < busiest ? core->threads : 0);

            *unit = (struct unit){core, core->first + at, step, .load = own, .owner = -1};
            unit->cost = (long long)own * (1 << 20) + level * 2LL + core->slow;
            table->sorted[table->unit_count++] = unit;
        }
    }
    qsort(table->sorted, (size_t)table->unit_count, sizeof(struct unit *), split_compare_units);
}

static bool is_near(const struct table *table, int rank, const struct unit *unit)
{
    hwloc_const_bitmap_t near = table->placement->sitters[rank].near;

    return !near || hwloc_bitmap_isset(near, table->offer->cpus[unit->first]);
}

static void add_unit(const struct table *table, const struct unit *unit, hwloc_bitmap_t *set)
{
    if (!*set)
        *set = xcheck(hwloc_bitmap_alloc());
    for (int i = 0; i < unit->threads; i++)
        hwloc_bitmap_set(*set, table->offer->cpus[unit->first + i]);
}

/* With too few threads, ranks take them in turn: those beside their devices first, but no thread
 * more often than an even spread requires. */
static void deal_in_turn(const struct table *table)
{
    struct sitter *sitters = table->placement->sitters;
    long long *uses = xcalloc((size_t)table->unit_count, sizeof *uses);
    int *first_taker = xcalloc((size_t)table->unit_count, sizeof *first_taker); /* plus one */
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());

    for (int i = 0, at = table->unit_count - 1; i < table->rank_count; i++) {
        int rank = table->ranks[i].rank, left = table->ranks[i].count;

        hwloc_bitmap_zero(cpus);
        for (int step = 0; left > 0 && step < 3 * table->unit_count; step++) {
            int pass = step / table->unit_count;
            const struct unit *unit = table->sorted[at = (at + 1) % table->unit_count];

            if ((pass < 1 && !is_near(table, rank, unit)) ||
                (pass < 2 && uses[at] * table->unit_count >= table->demand) ||
                hwloc_bitmap_isset(cpus, table->offer->cpus[unit->first]))
                continue;
            add_unit(table, unit, &cpus);
            uses[at]++;
            left--;
        }
        if (first_taker[at] && hwloc_bitmap_isequal(cpus, sitters[first_taker[at] - 1].claim)) {
            sitters[rank].twin = first_taker[at] - 1;
        } else {
            sitters[rank].claim = xcheck(hwloc_bitmap_dup(cpus));
            first_taker[at] = rank + 1;
        }
    }
    hwloc_bitmap_free(cpus);
    free(first_taker);
    free(uses);
}

static int find_domain(struct table *table, hwloc_obj_t home, hwloc_obj_t package, bool by_socket)
{
    struct domain fresh = {.home = home, .package = package, .socket = table->domain_count};

    for (int i = table->domain_count - 1; i >= 0; i--) {
        const struct domain *domain = &table->domains[i];

        if (domain->home == home && (!by_socket || domain->package == package))
            return i;
        if (domain->package == package) {
            fresh.socket = i;
            fresh.ordinal++;
        }
    }
    table->domains = xextend(table->domains, (size_t)table->domain_count, sizeof fresh);
    table->domains[table->domain_count] = fresh;
    return table->domain_count++;
}

static bool minds_sockets(const struct wish *wish)
{
    return wish->ranks_per_socket || wish->spread != WISH_BLOCK ||
           wish->cpu_bind == WISH_CPU_SOCKETS;
}

/* Fewer ranks than domains have to straddle them to get even shares. */
static bool cuts_across_domains(const struct table *table)
{
    if (table->rank_count >= table->domain_count || minds_sockets(table->wish) ||
        table->wish->cpu_bind == WISH_CPU_LDOMS)
        return false;
    for (int i = 0; i < table->rank_count; i++)
        if (!table->ranks[i].borrows || table->placement->sitters[table->ranks[i].rank].near)
            return false;
    return true;
}

static void list_domains(struct table *table)
{
    const struct unit *dearest = table->sorted[table->demand - 1];

    for (int i = 0; i < table->unit_count; i++)
        table->units[i].domain =
            find_domain(table, table->units[i].core->home, table->units[i].core->package,
                        minds_sockets(table->wish));
    if (cuts_across_domains(table))
        table->domain_count = 1;
    for (int i = 0; i < table->unit_count; i++) {
        struct unit *unit = &table->units[i];
        struct domain *domain = &table->domains[table->domain_count > 1 ? unit->domain : 0];

        domain->units = xextend(domain->units, (size_t)domain->size, sizeof(struct unit *));
        domain->units[domain->size++] = unit;
        domain->cheap += unit->cost < dearest->cost;
        domain->fair += unit->cost <= dearest->cost;
        domain->idle += unit->load <= dearest->load;
    }
    /* The last round of ranks, which does not reach every domain, is spaced out. */
    for (int i = 0, extra = table->rank_count % table->domain_count; i < extra; i++)
        table->domains[i * table->domain_count / extra].favoured = true;
}

static bool socket_is_full(const struct table *table, const struct domain *domain)
{
    return table->wish->ranks_per_socket &&
           table->domains[domain->socket].ranks >= table->wish->ranks_per_socket;
}

/* Whether a domain suits a whole rank better than another does. */
static bool suits_better(const struct table *table, const struct piece *rank,
                         const struct domain *one, const struct domain *other)
{
    const int merits[] = {
        is_near(table, rank->rank, one->units[0]) - is_near(table, rank->rank, other->units[0]),
        (one->used + rank->count <= one->fair) - (other->used + rank->count <= other->fair),
        (one->used < one->cheap) - (other->used < other->cheap),
        other->used * one->fair - one->used * other->fair,
        one->fair - other->fair,
        one->favoured - other->favoured,
    };

    for (size_t i = 0; i < LENGTH(merits); i++)
        if (merits[i])
            return merits[i] > 0;
    return false;
}

/* The domain in which a rank fits whole, or -1. Past the idle units only to honour a limit. */
static int find_room(const struct table *table, const struct piece *rank, bool idle_only)
{
    int best = -1;

    for (int i = 0; i < table->domain_count; i++) {
        const struct domain *domain = &table->domains[i];

        if (domain->used + rank->count <= (idle_only ? domain->idle : domain->size) &&
            !socket_is_full(table, domain) &&
            (best < 0 || suits_better(table, rank, domain, &table->domains[best])))
            best = i;
    }
    return best;
}

static void add_piece(struct table *table, struct piece piece, int domain, int count)
{
    piece.domain = domain;
    piece.count = count;
    table->pieces[table->piece_count++] = piece;
}

/* The domains in an order that changes sockets at every step. The caller frees the result. */
static int *cyclic_order(const struct table *table)
{
    int *order = xcalloc((size_t)table->domain_count, sizeof *order);

    for (int ordinal = 0, count = 0; count < table->domain_count; ordinal++)
        for (int i = 0; i < table->domain_count; i++)
            if (table->domains[i].ordinal == ordinal)
                order[count++] = i;
    return order;
}

/* Ranks that are alike first reserve room, and are then laid over it in order. */
static void seat_alike(struct table *table, struct piece *ranks, int count, const int *cycle)
{
    int *reserved = xcalloc((size_t)table->domain_count, sizeof *reserved);
    bool block = table->wish->spread == WISH_BLOCK;
    int fitted = 0;

    for (; fitted < count; fitted++) {
        int at = find_room(table, ranks, true);

        if (at < 0 && table->wish->ranks_per_socket)
            at = find_room(table, ranks, false);
        if (at < 0)
            break;
        reserved[at]++;
        table->domains[at].used += ranks->count;
        table->domains[table->domains[at].socket].ranks++;
    }
    for (int i = 0, turn = 0; i < fitted;) {
        int at = block ? turn : cycle[turn % table->domain_count];

        if (reserved[at] > 0) {
            reserved[at]--;
            ranks[i].domain = at;
            add_piece(table, ranks[i], at, ranks[i].count);
            i++;
        }
        turn += !block || reserved[at] == 0;
    }
    free(reserved);
}

static int room_in(const struct domain *domain, int standard)
{
    int limit = standard == 0 ? domain->fair : standard == 1 ? domain->idle : domain->size;

    return limit - domain->used;
}

/* A rank that fits in no domain takes the largest rooms, in one socket if it can. */
static void seat_across(struct table *table, const struct piece *rank)
{
    hwloc_obj_t package = NULL;

    for (int left = rank->count, standard = 0; left > 0;) {
        struct domain *best = NULL;
        long long best_merit = 0;

        for (int i = 0; i < table->domain_count; i++) {
            struct domain *domain = &table->domains[i];
            long long merit = 4 * (package || !socket_is_full(table, domain)) +
                              2 * is_near(table, rank->rank, domain->units[0]) +
                              (domain->package == package);

            merit = merit * (table->unit_count + 1) + room_in(domain, standard);
            if (room_in(domain, standard) > 0 && merit > best_merit) {
                best = domain;
                best_merit = merit;
            }
        }
        if (!best) {
            standard++;
            continue;
        }
        int count = left < room_in(best, standard) ? left : room_in(best, standard);
        add_piece(table, *rank, (int)(best - table->domains), count);
        table->domains[best->socket].ranks += !package;
        package = best->package;
        best->used += count;
        left -= count;
    }
}

static void seat_scattered(struct table *table, const struct piece *rank, const int *cycle,
                           int *turn)
{
    for (int left = rank->count, misses = 0; left > 0;) {
        int at = cycle[*turn];

        *turn = (*turn + 1) % table->domain_count;
        if (room_in(&table->domains[at], misses++ / table->domain_count) <= 0)
            continue;
        add_piece(table, *rank, at, 1);
        table->domains[at].used++;
        misses = 0;
        left--;
    }
}

static int compare_widths(const void *a, const void *b)
{
    const struct piece *one = a, *other = b;

    return one->count != other->count ? other->count - one->count : one->rank - other->rank;
}

static int compare_domains(const void *a, const void *b)
{
    const struct piece *one = a, *other = b;

    return one->domain != other->domain ? one->domain - other->domain : one->rank - other->rank;
}

static bool are_alike(const struct table *table, const struct piece *one, const struct piece *other)
{
    hwloc_const_bitmap_t near = table->placement->sitters[one->rank].near;
    hwloc_const_bitmap_t other_near = table->placement->sitters[other->rank].near;

    return one->count == other->count &&
           (near && other_near ? hwloc_bitmap_isequal(near, other_near) : near == other_near);
}

static void seat_ranks(struct table *table)
{
    struct piece *ranks = table->ranks;
    bool scatter = table->wish->spread == WISH_FCYCLIC;
    int *cycle = cyclic_order(table);

    qsort(ranks, (size_t)table->rank_count, sizeof *ranks, compare_widths);
    for (int first = 0, end = 0; first < table->rank_count; first = end) {
        while (end < table->rank_count && are_alike(table, &ranks[first], &ranks[end]))
            end++;
        if (!scatter || ranks[first].count == 1)
            seat_alike(table, &ranks[first], end - first, cycle);
    }
    for (int i = 0, turn = 0; i < table->rank_count; i++) {
        if (ranks[i].domain < 0 && scatter)
            seat_scattered(table, &ranks[i], cycle, &turn);
        else if (ranks[i].domain < 0)
            seat_across(table, &ranks[i]);
    }
    free(cycle);
}

/* With fewer ranks than domains, an empty one is lent to a rank that borrows: to one beside it, and
 * of those to the one that has least. */
static void lend_empty_domains(const struct table *table)
{
    int *lent = xcalloc((size_t)table->piece_count, sizeof *lent);

    for (int at = 0; at < table->domain_count; at++) {
        const struct domain *empty = &table->domains[at];
        int best = -1, best_merit = 0;

        for (int i = 0; empty->used == 0 && i < table->piece_count; i++) {
            const struct piece *piece = &table->pieces[i];
            bool beside = table->domains[piece->domain].package == empty->package;
            int merit = (beside + 1) * table->domain_count - lent[i];

            if (piece->borrows && is_near(table, piece->rank, empty->units[0]) &&
                (beside || !table->wish->ranks_per_socket) && merit > best_merit) {
                best = i;
                best_merit = merit;
            }
        }
        for (int i = 0; best >= 0 && i < empty->size; i++)
            empty->units[i]->owner = table->pieces[best].rank;
        if (best >= 0)
            lent[best]++;
    }
    free(lent);
}

static void deal_apart(struct table *table)
{
    table->pieces = xcalloc((size_t)table->unit_count, sizeof *table->pieces);
    list_domains(table);
    seat_ranks(table);
    qsort(table->pieces, (size_t)table->piece_count, sizeof *table->pieces, compare_domains);
    for (int first = 0, end = 0; first < table->piece_count; first = end) {
        int domain = table->pieces[first].domain;

        while (end < table->piece_count && table->pieces[end].domain == domain)
            end++;
        split_domain(&table->domains[domain], &table->pieces[first], end - first);
    }
    if (table->rank_count < table->domain_count)
        lend_empty_domains(table);
    for (int i = 0; i < table->unit_count; i++) {
        const struct unit *unit = &table->units[i];

        if (unit->owner < 0)
            continue;
        struct sitter *sitter = &table->placement->sitters[unit->owner];
        add_unit(table, unit, unit->claimed ? &sitter->claim : &sitter->share);
    }
}

static int check_sockets(const struct table *table, struct error *error)
{
    const struct offer *offer = table->offer;
    int each = table->wish->ranks_per_socket, sockets = 0;

    for (int i = 0; i < offer->core_count; i++)
        sockets += i == 0 || offer->cores[i].package != offer->cores[i - 1].package;
    if (each && table->rank_count > (long long)each * sockets)
        return error_set(error,
                         "not enough sockets: %d ranks at --ntasks-per-socket=%d need %d, and the "
                         "job may use %d",
                         table->rank_count, each, (table->rank_count - 1) / each + 1, sockets);
    return 0;
}

int deal_cpus(struct placement *placement, const struct offer *offer, const int *load,
              struct error *error)
{
    struct table table = {.placement = placement, .offer = offer, .wish = placement->wish};

    list_ranks(&table);
    int result = check_sockets(&table, error);
    if (result == 0 && table.rank_count > 0) {
        list_units(&table, load);
        if (table.demand > table.unit_count) {
            placement->oversubscribed = true;
            deal_in_turn(&table);
        } else {
            deal_apart(&table);
        }
    }
    for (int i = 0; i < table.domain_count; i++)
        free(table.domains[i].units);
    free(table.domains);
    free(table.units);
    free(table.sorted);
    free(table.ranks);
    free(table.pieces);
    return result;
}
